package land

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/land/worktree"
)

// pushLimit leaves time for a pre-push hook that runs the tests.
const pushLimit = 30 * time.Minute

// remoteOf returns the remote that `git push` would use for a branch.
func remoteOf(u *worktree.User, name string) (string, error) {
	own := "branch." + name
	upstream := u.Setting(own + ".remote")
	if upstream == "." {
		upstream = ""
	}
	remote := cmp.Or(u.Setting(own+".pushremote"), u.Setting("remote.pushdefault"), upstream, "origin")
	if u.Setting("remote."+remote+".url")+u.Setting("remote."+remote+".pushurl") == "" {
		return "", contracts.Refusef("there is no remote %q to push %s to, so nothing was committed; "+
			"add it with `git remote add`, or drop --push", remote, name)
	}
	return remote, nil
}

// push pushes each branch that has one of the pieces.
func (l *landing) push(ctx context.Context) error {
	if len(l.jobs) == 0 {
		l.warn("there is no work to land, so nothing was pushed; `git push` pushes what has landed before")
	}
	for _, j := range l.jobs {
		if j.result.Commit == nil || l.To != nil {
			continue
		}
		name := j.result.Branch
		remote, err := remoteOf(l.user, name)
		if err != nil {
			return err
		} else if slices.Contains(l.report.Pushed, remote+"/"+name) {
			continue
		}
		l.tell("pushing %s to %s", name, remote)
		if err := Push(ctx, l.user.Checkout, remote, branch.Ref(name), name); err != nil {
			return contracts.Errorf[contracts.Rejected]("the work is on %s, but the push to %s failed (%v); "+
				"mend that, or pull, then run `git push`", name, remote, err)
		}
		l.report.Pushed = append(l.report.Pushed, remote+"/"+name)
	}
	return nil
}

// Push puts a commit on a remote's branch, with the user's hooks and credentials, and never by force.
func Push(ctx context.Context, c git.Checkout, remote, commit, name string) error {
	ctx, cancel := context.WithTimeout(ctx, pushLimit)
	defer cancel()
	// A mirror's every push is forced.
	run := git.AsUser(c.Root).With("-c", "remote."+remote+".mirror=false")
	if _, err := run.Git(ctx, "push", "--quiet", "--", remote, commit+":"+branch.Ref(name)); err != nil {
		return errors.New(logs.NewRedactor(logs.Secrets(os.Environ())).Answer(err.Error()))
	}
	return nil
}
