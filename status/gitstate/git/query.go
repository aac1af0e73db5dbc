package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
)

// Resolve returns the commit that each revision names, or "" for one that names none.
func (c Checkout) Resolve(ctx context.Context, revisions ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, ProbeLimit)
	defer cancel()
	var request strings.Builder
	for _, revision := range revisions {
		request.WriteString(Printable(revision) + "^{commit}\n")
	}
	out, err := In(c.Root).Feed(ctx, request.String(), "cat-file", "--batch-check=%(objectname)")
	if _, failed := errors.AsType[*gitError](err); failed {
		return nil, contracts.Refusef("cannot look up %q in %s (%v); check that `git status` works there",
			revisions[0], Printable(c.Root), err)
	} else if err != nil {
		return nil, err
	}
	commits := strings.Split(out, "\n")
	if len(commits) != len(revisions) {
		return nil, Malformed("cat-file", out)
	}
	for i, commit := range commits {
		if !IsObjectID(commit) {
			commits[i] = ""
		}
	}
	return commits, nil
}

// Commit is Resolve for one revision.
func (c Checkout) Commit(ctx context.Context, revision string) (string, error) {
	commits, err := c.Resolve(ctx, revision)
	return cmp.Or(commits...), err
}

// Branch returns the name of the branch that is checked out, or "" if none is.
func (c Checkout) Branch(ctx context.Context) string {
	ref := strings.TrimPrefix(ReadSmall(filepath.Join(c.GitDir, "HEAD")), "ref: ")
	if ref == "refs/heads/.invalid" { // A reftable has the real one.
		ref, _ = c.Git(ctx, "symbolic-ref", "--quiet", "HEAD")
	}
	if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return name
	}
	return ""
}

// BranchFor returns the branch that work from base is for: base, if that names one, and else the one that is checked out.
func (c Checkout) BranchFor(ctx context.Context, base string) string {
	if base != "" && !IsObjectID(base) && !strings.HasPrefix(base, "-") {
		ref, _ := c.Git(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", base)
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			return name
		}
	}
	return c.Branch(ctx)
}

// Contains reports whether commit is tip, or in its history.
func (c Checkout) Contains(ctx context.Context, tip, commit string) bool {
	if tip == "" || tip == commit {
		return tip != ""
	}
	_, err := c.Git(ctx, "merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

// Ignores reports whether git is known to ignore a path of the checkout.
func (c Checkout) Ignores(ctx context.Context, path string) bool {
	ctx, cancel := context.WithTimeout(ctx, ProbeLimit)
	defer cancel()
	_, err := c.Git(ctx, "check-ignore", "-q", "--", disk.RealPath(path))
	return err == nil
}

// Malformed is the error for output that cannot be parsed.
func Malformed(command, record string) error {
	return fmt.Errorf("git %s printed something unexpected: %.80q", command, record)
}

// SplitNames reads the paths that git prints under -z.
func SplitNames(out string) (names []Name) {
	for name := range strings.SplitSeq(out, "\x00") {
		if name != "" {
			names = append(names, Name(name))
		}
	}
	return names
}
