package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/proc"
	"delegate/supervisor/space/apply"
)

// Commit is a repository's commit. For one that the tree has not made, Tree may be its ID.
type Commit struct{ ID, Tree, Subject string }

func treesOf(commits []Commit) (trees []string) {
	for _, commit := range commits {
		trees = append(trees, commit.Tree)
	}
	return trees
}

// Draft is a commit to be made of what has been staged in the repository at the place Repo.
type Draft struct {
	Repo    int
	User    *User
	Message string
	// Branch is the one that the commit is for.
	Branch string
}

// Commit makes the commits, as the user would, and returns parents with them in their places.
// Their hooks see all that is staged. They may rewrite a commit, or refuse it with a *contracts.LeftOut.
func (t *Tree) Commit(ctx context.Context, parents []Commit, drafts []Draft, c Checks) ([]Commit, error) {
	failpoint.At("land_staged")
	hooked := slices.ContainsFunc(drafts, func(d Draft) bool { return d.User.mayHaveHooks() })
	if hooked {
		if err := t.prepareForHooks(ctx, treesOf(parents), drafts, c); err != nil {
			return nil, err
		}
	}
	commits := slices.Clone(parents)
	for _, d := range drafts {
		r := t.Repos()[d.Repo]
		err := t.commit(ctx, r, d, parents[d.Repo].ID, c)
		if err == nil {
			failpoint.At("land_committed")
			commits[d.Repo], err = r.committed(ctx, parents[d.Repo].ID, hooked)
		}
		if err != nil {
			return nil, branch.Within(r.prefix, err)
		}
	}
	return commits, nil
}

// prepareForHooks runs the setup, since hooks may need what it installs.
func (t *Tree) prepareForHooks(ctx context.Context, trees []string, drafts []Draft, c Checks) (err error) {
	for _, d := range drafts {
		if trees[d.Repo], err = t.Repos()[d.Repo].Git(ctx, "write-tree"); err != nil {
			return err
		}
	}
	defer t.markTouched()
	return t.prepare(ctx, trees, c)
}

// committed returns the commit that has just been made on parent.
func (r *Repo) committed(ctx context.Context, parent string, hooked bool) (Commit, error) {
	out, err := r.Git(ctx, "log", "-1", "--no-show-signature", "--format=%H%n%T%n%P%n%s", "HEAD", "--")
	if err != nil {
		return Commit{}, err
	}
	fields := strings.SplitN(out, "\n", 4)
	if len(fields) != 4 || fields[2] != parent {
		return Commit{}, &contracts.LeftOut{Reason: contracts.LandRefused, Detail: "your hooks did not leave one commit on top of the " +
			"branch; bring the work over with `delegate apply`, and commit it yourself"}
	}
	if !hooked {
		r.markAt(fields[0])
	} else if _, differs := r.Git(ctx, "diff-tree", "--quiet", parent, fields[0], "--"); differs == nil {
		return Commit{}, &contracts.LeftOut{Reason: contracts.LandHook, Detail: "your hooks took all of its changes out of the commit"}
	}
	return Commit{ID: fields[0], Tree: fields[1], Subject: fields[3]}, nil
}

// Stage writes and adds exactly the files of set, which is a change to r's commit of the last Reset.
func (t *Tree) Stage(ctx context.Context, r *Repo, set change.Set) error {
	r.Head = ""
	if len(r.Raw) > maxRaw {
		if err := r.checkOutRaw(ctx); err != nil {
			return err
		}
		t.swept = false
	}
	r.Raw = append(r.Raw, set.Names()...)
	if err := t.write(ctx, r, set); err != nil {
		return err
	}
	var removed, written, tracked strings.Builder
	for _, f := range set.Changes {
		if f.After.Exists() {
			written.WriteString(string(f.Path) + "\x00")
		}
		// Without links on disk, git keeps the index's word for whether a file is one.
		if !f.After.Exists() || f.Before.Mode == change.Symlink && f.After.Mode != change.Symlink {
			removed.WriteString(string(f.Path) + "\x00")
		}
		if f.Before.Exists() && journal.Exists(filepath.Join(r.GitDir, "info", "sparse-checkout")) {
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
		update := git.In(r.Root).With("-c", "core.ignoreStat=false", "update-index", "-z")
		if _, err := update.Feed(ctx, step[1], step[0], "--stdin"); err != nil {
			return err
		}
	}
	return r.stageModes(ctx, set.Only(change.ModesOf(ctx, r.Root).Unseen))
}

// stageModes gives staged files the modes that git cannot see on disk.
func (r *Repo) stageModes(ctx context.Context, set change.Set) error {
	var entries strings.Builder
	for _, f := range set.Changes {
		// On a disk where all is executable, that says nothing of a new file.
		if info, _ := os.Stat(filepath.Join(r.CommonDir, "HEAD")); change.ModeOf(info) == f.After.Mode && !f.Before.Exists() {
			continue
		}
		ask, target := []string{"rev-parse", ":0:" + string(f.Path)}, []byte(nil)
		var err error
		if f.After.Mode == change.Symlink {
			ask = []string{"hash-object", "-w", "--no-filters", "--stdin"}
			target, err = f.After.Bytes()
		}
		id, unknown := git.In(r.Root).Feed(ctx, string(target), ask...)
		if err := errors.Join(err, unknown); err != nil {
			return err
		}
		fmt.Fprintf(&entries, "%o %s\t%s\x00", f.After.Mode, id, f.Path)
	}
	if entries.Len() == 0 {
		return nil
	}
	_, err := git.In(r.Root).Feed(ctx, entries.String(), "update-index", "-z", "--index-info")
	return err
}

// write clears the untracked files away only if they are in its way.
func (t *Tree) write(ctx context.Context, r *Repo, set change.Set) error {
	if apply.WriteFiles(ctx, r.Root, set.Changes) == nil {
		return nil
	}
	t.notes.Prepared, t.swept = prepared{}, false
	if err := t.sweep(ctx); err != nil {
		return err
	}
	return apply.WriteFiles(ctx, r.Root, set.Changes)
}

// commit runs git in our own process group and not in a run, since signing may ask for a passphrase.
func (t *Tree) commit(ctx context.Context, r *Repo, d Draft, parent string, c Checks) error {
	bound := contracts.Value(c.VerifyTimeout).Duration()
	if bound == 0 {
		bound = 10 * time.Minute
	}
	bounded, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	run := git.AsUser(r.Root).WithEnv(t.record.Env(os.Environ(), r.Root)...)
	run = run.WithEnv(proc.RunIDVar + "=" + t.hooksID()).With(d.User.identity()...)
	run, err := r.withHooks(ctx, run.With("-c", "core.fsmonitor=", "-c", "gc.auto=0", "-c", "maintenance.auto=false"), d, parent)
	defer os.RemoveAll(r.view())
	if err != nil {
		t.Warnings = append(t.Warnings, "your hooks ran on a detached HEAD, and not on "+d.Branch+": "+plaintext.OneLine(err.Error(), 200))
	}
	_, err = run.Feed(bounded, d.Message, "commit", "--quiet", "--cleanup=whitespace", "--untracked-files=no", "--file=-")
	if err == nil {
		return nil
	}
	if bounded.Err() != nil {
		t.stopHooks()
		os.Remove(filepath.Join(r.GitDir, "index.lock"))
	}
	redactor := logs.OwnRedactor()
	said := redactor.Answer(err.Error())
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case bounded.Err() != nil:
		return &contracts.LeftOut{Reason: contracts.LandRefused, Detail: fmt.Sprintf("`git commit` and its hooks took over %v", bound)}
	case git.ExitCode(err) == 1 && d.User.mayHaveHooks():
		output := plaintext.Printable(redactor.Answer(git.Said(err)))
		return &contracts.LeftOut{Reason: contracts.LandHook, Detail: "a hook refused the commit: " + strings.TrimPrefix(said, "git: "),
			Output: strings.ToValidUTF8(output[max(0, len(output)-maxOutput):], "")}
	}
	return &contracts.LeftOut{Reason: contracts.LandRefused, Detail: "it could not be committed: " + said}
}

// hooksID tags `git commit` and all that it starts.
func (t *Tree) hooksID() string { return "land-" + git.Sum(t.path)[:12] }

func (t *Tree) stopHooks() {
	proc.Tree{RunID: t.hooksID(), Nested: func(proc.Tag) bool { return true }}.Stop()
}
