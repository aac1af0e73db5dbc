package land

import (
	"cmp"
	"context"
	"errors"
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
func remoteOf(u *worktree.User, name string, prefix git.Name) (string, error) {
	own := "branch." + name
	upstream := u.Setting(own + ".remote")
	if upstream == "." {
		upstream = ""
	}
	remote := cmp.Or(u.Setting(own+".pushremote"), u.Setting("remote.pushdefault"), upstream, "origin")
	if u.Setting("remote."+remote+".url")+u.Setting("remote."+remote+".pushurl") == "" {
		return "", contracts.Refusef("there is no remote %q to push %s to%s, so nothing was committed; "+
			"add it with `git remote add`, or drop --push", remote, name, in(prefix))
	}
	return remote, nil
}

// push pushes each branch that has one of the pieces.
func (l *landing) push(ctx context.Context) error {
	if len(l.jobs) == 0 {
		l.warn("there is no work to land, so nothing was pushed; `git push` pushes what has landed before")
	}
	pushed := map[[2]string]bool{}
	for _, j := range l.jobs {
		if j.result.Commit == nil || l.To != nil {
			continue
		}
		// As in the move, the first repository comes last.
		for _, r := range slices.Backward(j.result.Commits()) {
			if err := l.pushBranch(ctx, git.Name(r.Prefix), j.Checkout.Root, r.Branch, pushed); err != nil {
				return err
			}
		}
	}
	return nil
}

// pushBranch pushes a branch of the repository at prefix from root, unless pushed has it.
func (l *landing) pushBranch(ctx context.Context, prefix git.Name, root, name string, pushed map[[2]string]bool) error {
	c, there := git.At(prefix.From(root))
	if !there {
		return contracts.Refusef("%q is no longer a git repository, so %s was not pushed", prefix.From(root), name)
	} else if pushed[[2]string{c.CommonDir, name}] {
		return nil
	}
	user, err := l.userOf(ctx, c)
	if err != nil {
		return err
	}
	remote, err := remoteOf(user, name, prefix)
	if err != nil {
		return err
	}
	l.tell("pushing %s to %s%s", name, remote, in(prefix))
	if err := Push(ctx, c, remote, branch.Ref(name), name); err != nil {
		return contracts.Errorf[contracts.Rejected]("the work is on %s%s, but the push to %s failed (%v); "+
			"mend that, or pull, then run `git push`", name, in(prefix), remote, err)
	}
	pushed[[2]string{c.CommonDir, name}] = true
	l.report.Pushed = append(l.report.Pushed, remote+"/"+name+in(prefix))
	return nil
}

// Push puts a commit on a remote's branch, with the user's hooks and credentials, and never by force.
func Push(ctx context.Context, c git.Checkout, remote, commit, name string) error {
	ctx, cancel := context.WithTimeout(ctx, pushLimit)
	defer cancel()
	// A mirror's every push is forced.
	run := git.AsUser(c.Root).With("-c", "remote."+remote+".mirror=false")
	if _, err := run.Git(ctx, "push", "--quiet", "--", remote, commit+":"+branch.Ref(name)); err != nil {
		return errors.New(logs.OwnRedactor().Answer(err.Error()))
	}
	return nil
}
