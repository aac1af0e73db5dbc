// Package shared tells what a run in a space did to the stash, refs, config and hooks that the space shares
// with the user's checkout. Git's trace of the run's commands tells that from what the user did meanwhile.
package shared

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

const sharedSchema = "delegate-task.shared.v1"

// state is what a linked worktree has in common with the user's checkout.
type state struct {
	Schema string `json:"schema"`
	// Own is the ref that the worktree had checked out, and Log the length of its HEAD's reflog.
	Own    string              `json:"own"`
	Log    int                 `json:"log"`
	Refs   map[string]string   `json:"refs"`
	Stash  []string            `json:"stash"` // a commit and its message
	Config map[string][]string `json:"config"`
	Hooks  map[string][]byte   `json:"hooks"`
}

// readState starts no process unless withGit.
func readState(ctx context.Context, c git.Checkout, withGit bool) (s state, err error) {
	s = state{
		Schema: sharedSchema, Own: strings.TrimPrefix(git.ReadSmall(c.GitDir+"/HEAD"), "ref: "),
		Log:  len(git.ReadSmall(c.GitDir + "/logs/HEAD")),
		Refs: map[string]string{}, Config: map[string][]string{}, Hooks: map[string][]byte{},
	}
	hooks, _ := os.ReadDir(c.CommonDir + "/hooks")
	for _, hook := range hooks {
		if name := hook.Name(); !strings.HasSuffix(name, ".sample") {
			s.Hooks[name] = []byte(git.ReadSmall(git.Real(c.CommonDir, "hooks/"+name)) + "\n")
		}
	}
	if !withGit {
		return s, nil
	}
	refs, err := c.Git(ctx, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags", "refs/stash")
	for line := range strings.Lines(refs) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		s.Refs[name] = id
	}
	if _, stashed := s.Refs["refs/stash"]; stashed && err == nil {
		var list string
		list, err = c.Git(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--")
		s.Stash = strings.FieldsFunc(list, func(r rune) bool { return r == '\n' })
		delete(s.Refs, "refs/stash")
	}
	if err != nil {
		return s, err
	}
	settings, err := git.In(c.Root).Settings(ctx, "--local")
	for _, setting := range settings {
		s.Config[setting.Key] = append(s.Config[setting.Key], setting.Value)
	}
	return s, err
}

// Record records in file the stash, branches, tags, config and hooks that the worktree shares.
func Record(ctx context.Context, c git.Checkout, file string) error {
	s, err := readState(ctx, c, true)
	if err != nil {
		return err
	}
	return journal.Replace(file, s)
}

// Compare returns what the traced commands have done to what Record recorded.
// What was stashed on the space's branch is the space's own.
// Nothing tells who wrote a hook, so those give warnings, and their old text goes in the folder keep.
func Compare(
	ctx context.Context, c git.Checkout, file, branch string, trace Trace, keep string,
) (changes []contracts.SharedChange, warnings []string, err error) {
	was, err := journal.ReadJSON[state](file)
	if err != nil {
		return nil, nil, err
	}
	is, err := readState(ctx, c, len(trace) > 0)
	if err != nil {
		return nil, nil, err
	}
	word := plaintext.ShellWord
	add := func(what string, restore ...string) {
		changes = append(changes, contracts.SharedChange{What: what, Restore: strings.Join(restore, "; ")})
	}
	dropped, unknown := was.droppedStash(is, branch, trace)
	for _, entry := range slices.Backward(dropped) {
		id, message, _ := strings.Cut(entry, " ")
		add(fmt.Sprintf("dropped the stash %q", plaintext.Cut(message, 80)), "git stash store -m "+word(message)+" "+id)
	}
	if unknown {
		add("took an entry that was stashed while it ran, in place of its own; `git stash store ID` restores it from this list",
			listLostStashes)
	}
	log := git.ReadSmall(c.GitDir + "/logs/HEAD")
	log = log[min(was.Log, len(log)):] + "\n"
	for _, ref := range slices.Sorted(maps.Keys(was.Refs)) {
		if len(trace) == 0 || is.Refs[ref] == was.Refs[ref] || ref == was.Own {
			continue
		}
		if trace.moves(ref, c.Root) || movedWhileOn(c, ref, was.Refs[ref], log, trace) {
			verb := "moved "
			if is.Refs[ref] == "" {
				verb = "deleted "
			}
			add(verb+ref, "git update-ref "+word(ref)+" "+was.Refs[ref])
		}
	}
	for _, key := range changedKeys(was.Config, is.Config) {
		// The settings of its own branch, or of a new one, are nobody else's.
		branch, ofBranch := strings.CutPrefix(key[:max(0, strings.LastIndexByte(key, '.'))], "branch.")
		if ref := "refs/heads/" + branch; ofBranch && (ref == was.Own || was.Refs[ref] == "") || !trace.sets(key) {
			continue
		}
		var restore []string
		if len(is.Config[key]) > 0 {
			restore = []string{"git config --unset-all " + word(key)}
		}
		for _, value := range was.Config[key] {
			restore = append(restore, "git config --add "+word(key)+" "+word(value))
		}
		add("changed "+key+" in git's config", restore...)
	}
	if net, _ := trace.stashed(); net > 0 && len(is.Stash) > 0 && !slices.Contains(was.Stash, is.Stash[0]) {
		warnings = append(warnings, "it left an entry on your stash, whose content is in no patch; `git stash list` shows it")
	}
	for _, name := range changedKeys(was.Hooks, is.Hooks) {
		hook, old := filepath.Join(c.CommonDir, "hooks", name), filepath.Join(keep, name)
		restore := "rm " + word(hook)
		if was.Hooks[name] != nil {
			if err := disk.MakePrivate(keep); err != nil {
				return nil, nil, err
			}
			if err := os.WriteFile(old, was.Hooks[name], 0o700); err != nil {
				return nil, nil, err
			}
			restore = "cp " + word(old) + " " + word(hook)
		}
		warnings = append(warnings, "your git hook "+name+" changed while it ran; if that was not you, `"+restore+"` takes it back")
	}
	return changes, warnings, nil
}

const listLostStashes = `git fsck --unreachable | awk '$2 == "commit" {print $3}' | git log --stdin --no-walk --merges --oneline`

// droppedStash returns the user's entries that the run took off the stash. unknown is
// true when it took one that was made after s was recorded.
func (s state) droppedStash(now state, branch string, trace Trace) (dropped []string, unknown bool) {
	onBranch := regexp.MustCompile(`^\S+ (WIP on|On) ` + regexp.QuoteMeta(branch) + `: `).MatchString
	gone := slices.DeleteFunc(slices.Clone(s.Stash), func(entry string) bool { return slices.Contains(now.Stash, entry) })
	dropped = slices.DeleteFunc(slices.Clone(gone), onBranch)
	ownGone, ownNew := len(gone)-len(dropped), 0
	for _, entry := range now.Stash {
		if onBranch(entry) && !slices.Contains(s.Stash, entry) {
			ownNew++
		}
	}
	// More of its own are left than its commands account for, so a pop took someone else's.
	net, _ := trace.stashed()
	mistook := ownNew > 0 && ownNew-ownGone > net && slices.ContainsFunc(trace, (*traced).pops)
	if !mistook && !trace.dropsStash(ownGone) {
		return nil, false
	}
	return dropped, mistook && len(dropped) == 0
}

// movedWhileOn reports whether the worktree moved a branch from old while it had it checked
// out, going by log, the new part of its HEAD's reflog.
func movedWhileOn(c git.Checkout, ref, old, log string, trace Trace) bool {
	name, isBranch := strings.CutPrefix(ref, "refs/heads/")
	if !isBranch {
		return false
	}
	var refLog []byte
	if f, err := git.OpenRegular(c.CommonDir + "/logs/" + ref); err == nil {
		defer f.Close()
		refLog, _ = io.ReadAll(f)
	}
	visited := false
	for line := range strings.Lines(log) {
		switch {
		case strings.Contains(line, "\tcheckout: moving from "):
			visited = strings.HasSuffix(line, " to "+name+"\n")
		case strings.HasSuffix(line, "returning to "+ref+"\n"):
			visited = true
			if !strings.Contains(line, " "+old+" ") {
				return true
			}
		case !visited:
		case refLog == nil && slices.ContainsFunc(trace, func(t *traced) bool { return t.is("branch") && t.has("mM", "--move") }):
			return true
		case bytes.Contains(refLog, []byte(line)): // Git logs a move of the checked-out branch in both places alike.
			return true
		}
	}
	return false
}

// changedKeys returns, sorted, the keys whose values differ.
func changedKeys[T comparable](was, is map[string][]T) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return slices.Equal(was[key], is[key]) })
}
