package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"delegate/contracts"
)

// Resolve returns the commit that each revision names, or "" for one that names none.
func (c Checkout) Resolve(ctx context.Context, revisions ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, ProbeLimit)
	defer cancel()
	var request strings.Builder
	for _, revision := range revisions {
		request.WriteString(Printable(revision) + "^{commit}\n")
	}
	cmd := c.Cmd(ctx, false, "cat-file", "--batch-check=%(objectname)")
	cmd.Stdin = strings.NewReader(request.String())
	out, _, err := Output(ctx, cmd)
	if failed := (*gitError)(nil); errors.As(NeedsGit(err), &failed) {
		return nil, contracts.Refusef("cannot look up %q in %s (%v); check that `git status` works there", revisions[0], Printable(c.Root), err)
	} else if err != nil {
		return nil, NeedsGit(err)
	}
	commits := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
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

// Lacks reports whether a commit is missing from the history of HEAD.
func (c Checkout) Lacks(ctx context.Context, commit string) bool {
	_, err := c.Git(ctx, "merge-base", "--is-ancestor", commit, "HEAD")
	return err != nil
}

// Ignores reports whether git is known to ignore a path of the checkout.
func (c Checkout) Ignores(ctx context.Context, path string) bool {
	ctx, cancel := context.WithTimeout(ctx, ProbeLimit)
	defer cancel()
	path, err := RealPath(path)
	if err == nil {
		_, err = c.Git(ctx, "check-ignore", "-q", "--", path)
	}
	return err == nil
}

func Malformed(command, record string) error {
	return fmt.Errorf("git %s printed something unexpected: %.80q", command, record)
}

func SplitNames(out string) (names []Name) {
	for name := range strings.SplitSeq(out, "\x00") {
		if name != "" {
			names = append(names, Name(name))
		}
	}
	return names
}
