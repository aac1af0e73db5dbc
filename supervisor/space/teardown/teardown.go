// Package teardown runs the command that undoes a space's setup, outside any run.
package teardown

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
)

// limit bounds a teardown, which runs with the space locked.
const limit = 5 * time.Minute

// Run runs script in the folder and environment of where, and stops whatever that leaves running.
// An error has the end of its output, masked.
func Run(ctx context.Context, shellName, script string, where proc.Command, tag proc.Tag) error {
	var output plaintext.Tail
	shell, err := where.Shell(shellName, script)
	if err != nil {
		err = fmt.Errorf("could not start: %w", err)
	} else {
		err = run(ctx, shell, tag, &output)
	}
	if err == nil {
		return nil
	}
	redactor := logs.OwnRedactor()
	said := redactor.Answer(string(output))
	said = strings.TrimSpace(plaintext.Printable(strings.ToValidUTF8(said[max(0, len(said)-1500):], "")))
	if said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return fmt.Errorf("the teardown `%s` %w", plaintext.OneLine(redactor.Answer(script), 200), err)
}

func run(ctx context.Context, shell proc.Command, tag proc.Tag, output *plaintext.Tail) error {
	tree := proc.Tree{RunID: proc.OwnerOf(tag.RunID), Nested: func(proc.Tag) bool { return true }}
	tree.Spared, _ = tree.Scan()

	pipe, err := proc.NewPipe(output, func(error) {})
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer func() { _ = pipe.Finish() }() // Writing to memory cannot fail.
	launcher, err := proc.NewLauncher(shell, proc.Stdio{Out: pipe.W, Err: pipe.W})
	if err == nil {
		err = launcher.Launch()
	}
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	tree.Leader = launcher.Process
	defer tree.Stop()
	select {
	case exit := <-launcher.Exited:
		if exit.Code == nil {
			return errors.New("died of " + exit.Signal)
		} else if *exit.Code != 0 {
			return fmt.Errorf("exited %d", *exit.Code)
		}
		return nil
	case <-time.After(limit):
		return fmt.Errorf("timed out after %v", limit)
	case <-ctx.Done():
		return errors.New("was interrupted")
	}
}
