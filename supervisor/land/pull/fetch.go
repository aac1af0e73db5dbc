package pull

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/status/gitstate/git"
	"delegate/supervisor/forge"
	"delegate/supervisor/land/branch"
)

const (
	fetchLimit = 10 * time.Minute
	// exitUsage is git's exit code for a flag that it does not know.
	exitUsage = 129
)

// fetch returns the tip of a remote's branch, or nothing if there is no such branch. It brings the objects, and moves no ref.
func (d *destination) fetch(ctx context.Context, remote forge.Remote, name string) (tip string, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	run := git.AsUser(d.checkout.Root)
	listed, err := run.Git(ctx, "ls-remote", "--", remote.Address, branch.Ref(name))
	for line := range strings.Lines(listed) {
		if commit, ref, _ := strings.Cut(strings.TrimSpace(line), "\t"); ref == branch.Ref(name) {
			tip = commit
		}
	}
	if err == nil && tip != "" && !d.has(ctx, tip) {
		rest := []string{"--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=", "--", remote.Address, branch.Ref(name)}
		// A `git pull` of the user's may be about to read FETCH_HEAD. Git has had the flag since 2.29.
		if _, err = run.Git(ctx, slices.Concat([]string{"fetch", "--no-write-fetch-head"}, rest)...); git.ExitCode(err) == exitUsage {
			_, err = run.Git(ctx, slices.Concat([]string{"fetch"}, rest)...)
		}
		if err == nil && !d.has(ctx, tip) {
			err = errors.New("it was rewritten meanwhile")
		}
	}
	if err != nil {
		said := logs.OwnRedactor().Log(err.Error())
		return "", contracts.Errorf[contracts.OutOfReach]("%s of %s cannot be fetched (%s); mend that, and land again",
			name, remote.Name, said)
	}
	return tip, nil
}

func (d *destination) has(ctx context.Context, commit string) bool {
	found, _ := d.checkout.Commit(ctx, commit)
	return found != ""
}
