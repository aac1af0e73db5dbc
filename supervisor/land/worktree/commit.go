package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
	"delegate/supervisor/space/apply"
)

// Commit is one that the tree has made. No branch holds it yet.
type Commit struct{ ID, Tree, Subject string }

// Commit commits what has been staged on parent, as the user would. Their hooks may rewrite it, or refuse it with a *contracts.LeftOut.
func (t *Tree) Commit(ctx context.Context, parent, message string, c Checks) (Commit, error) {
	failpoint.At("land_staged")
	hooked := t.user.mayHaveHooks()
	if hooked { // They may need what the setup installs.
		tree, err := t.Git(ctx, "write-tree")
		if err == nil {
			err = t.prepare(ctx, tree, c)
		}
		if err != nil {
			return Commit{}, err
		}
		t.unsettle()
	}
	if err := t.commit(ctx, message, c); err != nil {
		return Commit{}, err
	}
	failpoint.At("land_committed")
	out, err := t.Git(ctx, "log", "-1", "--no-show-signature", "--format=%H%n%T%n%P%n%s", "HEAD", "--")
	if err != nil {
		return Commit{}, err
	}
	fields := strings.SplitN(out, "\n", 4)
	if len(fields) != 4 || fields[2] != parent {
		return Commit{}, &contracts.LeftOut{Reason: contracts.LandRefused, Detail: "your hooks did not leave one commit on top of the " +
			"branch; bring the work over with `delegate apply`, and commit it yourself"}
	}
	if !hooked {
		t.settle(fields[0])
	} else if _, differs := t.Git(ctx, "diff-tree", "--quiet", parent, fields[0], "--"); differs == nil {
		return Commit{}, &contracts.LeftOut{Reason: contracts.LandHook, Detail: "your hooks took all of its changes out of the commit"}
	}
	return Commit{ID: fields[0], Tree: fields[1], Subject: fields[3]}, nil
}

// Stage writes and adds exactly the files of set, which is a change to the commit of the last Reset.
func (t *Tree) Stage(ctx context.Context, set change.Set) error {
	t.notes.Head = ""
	if len(t.notes.Raw) > maxRaw {
		if err := t.checkOutRaw(ctx); err != nil {
			return err
		}
	}
	t.notes.Raw = append(t.notes.Raw, set.Names()...)
	if err := t.write(ctx, set); err != nil {
		return err
	}
	var removed, written, tracked strings.Builder
	for _, f := range set.Changes {
		if f.After.Exists() {
			written.WriteString(string(f.Path) + "\x00")
		} else {
			removed.WriteString(string(f.Path) + "\x00")
		}
		if f.Before.Exists() && journal.Exists(filepath.Join(t.GitDir, "info", "sparse-checkout")) {
			tracked.WriteString(string(f.Path) + "\x00")
		}
	}
	for _, step := range [][2]string{
		{"--no-skip-worktree", tracked.String()}, {"--force-remove", removed.String()}, {"--add", written.String()},
	} {
		if step[1] == "" {
			continue
		}
		// Under core.ignoreStat git would not see what a check does to these files.
		update := git.In(t.Root).With("-c", "core.ignoreStat=false", "update-index", "-z")
		if _, err := update.Feed(ctx, step[1], step[0], "--stdin"); err != nil {
			return err
		}
	}
	return nil
}

// write clears the untracked files away only if they are in its way.
func (t *Tree) write(ctx context.Context, set change.Set) error {
	if apply.WriteFiles(ctx, t.Root, set.Changes) == nil {
		return nil
	}
	t.notes.Prepared, t.swept = prepared{}, false
	if err := t.sweep(ctx); err != nil {
		return err
	}
	return apply.WriteFiles(ctx, t.Root, set.Changes)
}

// commit runs git in our own process group and not in a run, since signing may ask for a passphrase.
func (t *Tree) commit(ctx context.Context, message string, c Checks) error {
	bound := contracts.Value(c.VerifyTimeout).Duration()
	if bound == 0 {
		bound = 10 * time.Minute
	}
	bounded, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	run := git.AsUser(t.Root).WithEnv(t.record.Env(os.Environ(), t.Root)...)
	run = run.WithEnv(t.Tag()).With(t.user.identity()...)
	run = run.With("-c", "core.hooksPath="+t.user.hooks(t.Root), "-c", "core.fsmonitor=", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
	_, err := run.Feed(bounded, message, "commit", "--quiet", "--cleanup=whitespace", "--untracked-files=no", "--file=-")
	if err == nil {
		return nil
	}
	if bounded.Err() != nil {
		t.stopHooks()
		os.Remove(filepath.Join(t.GitDir, "index.lock"))
	}
	redactor := logs.NewRedactor(logs.Secrets(os.Environ()))
	said := redactor.Answer(err.Error())
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case bounded.Err() != nil:
		return &contracts.LeftOut{Reason: contracts.LandRefused, Detail: fmt.Sprintf("`git commit` and its hooks took over %v", bound)}
	case git.ExitCode(err) == 1 && t.user.mayHaveHooks():
		output := plaintext.Printable(redactor.Answer(git.Said(err)))
		return &contracts.LeftOut{Reason: contracts.LandHook, Detail: "a hook refused the commit: " + strings.TrimPrefix(said, "git: "),
			Output: strings.ToValidUTF8(output[max(0, len(output)-maxOutput):], "")}
	}
	return &contracts.LeftOut{Reason: contracts.LandRefused, Detail: "it could not be committed: " + said}
}

// hooksID tags `git commit` and all that it starts.
func (t *Tree) hooksID() string { return "land-" + git.Sum(t.path)[:12] }

// Tag is the variable of a process that Open stops after a kill.
func (t *Tree) Tag() string { return proc.RunIDVar + "=" + t.hooksID() }

func (t *Tree) stopHooks() {
	proc.Tree{RunID: t.hooksID(), Nested: func(proc.Tag) bool { return true }}.Stop()
}
