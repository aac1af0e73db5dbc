package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor"
)

func landCommand(flags *pflag.FlagSet) func(*call) error {
	var o supervisor.LandOptions
	flags.BoolVar(&o.All, "all", false, "land all the accepted work of this repository, oldest first")
	flags.BoolVar(&o.Fix, "fix", false, "send a conflict or a failure back to its agent, wait, and land the result")
	flags.BoolVar(&o.Batch, "batch", false, "check many pieces at once, and bisect on a failure")
	flags.StringVarP(&o.Message, "message", "m", "", "the commit message, as `TEXT`, in place of the agent's")
	edit := flags.Bool("edit", false, "edit each commit message first")
	flags.StringArrayVar(&o.Verify, "verify", nil, "also run the shell `CMD` on each commit (repeatable)")
	flags.BoolVar(&o.AllowTestChanges, "allow-test-changes", false, "accept work that failed only the original tests")
	flags.BoolVar(&o.Force, "force", false, "accept work that is not accepted; its checks must still pass")
	flags.StringVar(&o.Branch, "branch", "", "land on the new or existing branch `NAME` (default: the one that the work began on)")
	flags.BoolVar(&o.Push, "push", false, "then push the branch, never by force")
	flags.BoolVar(&o.PR, "pr", false, "open a pull request for each piece, or add to its own, and leave the checkout alone")
	return withService(func(c *call, service *supervisor.Service) error {
		for _, name := range []string{"message", "branch"} {
			if flag := flags.Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
				return contracts.Refusef("--%s is empty; give it a value, or drop it", name)
			}
		}
		if *edit {
			o.Edit = c.editMessage
		}
		o.Tell = func(step string) { c.notify("%s", step) }
		c.catchSignals()
		landed, err := service.Land(c.ctx, c.args, o)
		if errors.Is(err, context.Canceled) {
			err = exit(contracts.ExitInterrupted)
		}
		if landed == nil {
			return err
		}
		c.warn(landed.Warnings)
		// The exit code says what became of the branch, even if nobody is left to read.
		if unshown := show(c, landed, view.Landed); unshown != nil {
			c.notify("warning: %v", unshown)
		}
		return err
	})
}

// editMessage has the user edit a commit message.
func (c *call) editMessage(message string) (string, error) {
	dir, remove, err := git.TempDir()
	if err != nil {
		return "", err
	}
	defer remove()
	path := filepath.Join(dir, "COMMIT_EDITMSG") // Editors know it by that name.
	if err := os.WriteFile(path, []byte(message), 0o600); err != nil {
		return "", err
	}
	if err := c.console().Edit(c.ctx, path); err != nil {
		return "", err
	}
	if message, err = c.readFile("the message in", path, 1<<20); err == nil && strings.TrimSpace(message) == "" {
		err = contracts.Refusef("the message is empty, so nothing landed; land it again to write one")
	}
	return message, err
}
