package land

import (
	"cmp"
	"context"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

// next is the command to type for a job that was left out.
func (l *landing) next(j *job, left *contracts.LeftOut) string {
	switch {
	case !left.Fixable():
		return "delegate land " + j.ShortID + l.flags(j, l.Branch)
	case j.Sessionless:
		return "delegate review " + j.ShortID
	}
	return "delegate land " + j.ShortID + " --fix" + l.flags(j, l.Branch)
}

// flags repeats where a job was to go and on what terms. Without them it would land on another branch, or with fewer checks.
func (l *landing) flags(j *job, branch string) (flags string) {
	if l.PR {
		flags += " --pr"
	}
	if branch != "" {
		flags += " --branch " + plaintext.ShellWord(branch)
	}
	if l.Force && j.result.Fixes == 0 {
		flags += " --force"
	}
	if l.AllowTestChanges {
		flags += " --allow-test-changes"
	}
	for _, check := range l.Verify {
		flags += " --verify " + plaintext.ShellWord(check)
	}
	return flags
}

// Elsewhere proposes a branch for work that has none of its own: the one that is checked out, or else a new one.
func Elsewhere(ctx context.Context, c git.Checkout, shortID string) string {
	return cmp.Or(c.Branch(ctx), "work-"+shortID)
}
