package program

import (
	"context"
	"fmt"
	"os"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/environ"
)

// The oldest git that has every option we give it.
const leastGitMajor, leastGitMinor = 2, 25

// CheckGit refuses a git that is too old. One that passes is remembered, so it
// costs a process once a day. One that is missing or broken is reported where it is used.
func CheckGit(ctx context.Context, store journal.Store) error {
	path, err := environ.Installed("git")
	if err != nil {
		return nil
	}
	if _, passed := CachedVersion(store, []string{path}); passed {
		return nil
	}
	version, err := AskVersion(ctx, []string{path}, os.Environ())
	if err != nil {
		return ctx.Err()
	}
	if err := CheckGitVersion(path, version); err != nil {
		return err
	}
	RememberVersion(store, []string{path}, version)
	return nil
}

// CheckGitVersion passes a version that it cannot read.
func CheckGitVersion(path, version string) error {
	var major, minor int
	read, _ := fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	if read == 2 && (major < leastGitMajor || major == leastGitMajor && minor < leastGitMinor) {
		return contracts.Refusef("%s is %s, and delegate needs %d.%d or later; put a newer git first on PATH",
			path, version, leastGitMajor, leastGitMinor)
	}
	return nil
}
