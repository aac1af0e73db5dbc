package space

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/journal"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
	"delegate/supervisor/space/include"
)

// teardownLimit bounds a teardown, which runs with the space locked.
const teardownLimit = 5 * time.Minute

// TearDown runs the space's teardown, if it has one, and stops whatever that leaves
// running. Once it has passed it is struck from the record. It needs the space's lock.
func (r *Record) TearDown(ctx context.Context) error {
	if r.Teardown == "" {
		return nil
	}
	// What the setup made outlives a folder that was deleted by hand. The checkout
	// would be no place to run instead: a teardown removes things.
	dir := r.Folder()
	for part := range strings.SplitSeq(r.Path[len(dir):]+"/"+string(r.SetupDir), "/") {
		dir = filepath.Join(dir, part)
		if os.Mkdir(dir, 0o700) == nil {
			defer os.Remove(dir)
		}
	}
	var output plaintext.Tail
	if err := r.runTeardown(ctx, dir, &output); err != nil {
		redactor := logs.NewRedactor(logs.Secrets(os.Environ()))
		said := redactor.Answer(string(output))
		said = strings.TrimSpace(plaintext.Printable(strings.ToValidUTF8(said[max(0, len(said)-1500):], "")))
		if said != "" {
			err = fmt.Errorf("%w: %s", err, said)
		}
		return fmt.Errorf("the teardown `%s` %w", plaintext.OneLine(redactor.Answer(r.Teardown), 200), err)
	}
	r.Teardown = ""
	if journal.Exists(sidecar(r.Path, records)) {
		return r.write(records)
	}
	return r.write(making)
}

func (r *Record) runTeardown(ctx context.Context, dir string, output *plaintext.Tail) (err error) {
	// It is tagged as the run that did the setup, which may have named things after that.
	run := append(slices.Clone(r.Runs), r.Path)[0]
	tag := proc.Tag{RunID: filepath.Base(run), RunsDir: filepath.Dir(run)}
	tree := proc.Tree{RunID: proc.OwnerOf(tag.RunID), Nested: func(proc.Tag) bool { return true }}
	tree.Spared, _ = tree.Scan()

	pipe, err := proc.NewPipe(output, func(error) {})
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer func() { _ = pipe.Finish() }() // Writing to memory cannot fail.
	launcher, err := proc.NewLauncher(proc.Stdio{Out: pipe.W, Err: pipe.W})
	if err == nil {
		err = launcher.Launch(proc.Command{Env: r.teardownEnv(tag, dir), Dir: dir}.Shell(r.Teardown))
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
	case <-time.After(teardownLimit):
		return fmt.Errorf("timed out after %v", teardownLimit)
	case <-ctx.Done():
		return errors.New("was interrupted")
	}
}

func (r *Record) teardownEnv(tag proc.Tag, dir string) []string {
	ours := slices.Concat(r.Env(os.Environ(), dir), tag.Env(), []string{"PWD=" + dir, "DELEGATE_CHECKOUT=" + string(r.Origin)})
	if r.Port != 0 {
		ours = append(ours, "DELEGATE_PORT="+strconv.Itoa(r.Port))
	}
	// Git's variables, as a hook has them, would turn its git on the user's checkout.
	unset := []string{"DELEGATE_PORT", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
	return append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(unset, name) || include.Getenv(ours, name) != ""
	}), ours...)
}
