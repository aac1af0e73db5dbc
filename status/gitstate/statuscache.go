package gitstate

import (
	"context"
	"strings"
	"sync"

	"delegate/status/gitstate/git"
)

// StatusCache lets snapshots that are taken together, of a tree that nothing writes to any more, share
// one `git status`, which in a fresh checkout reads every file. A nil one shares nothing.
type StatusCache struct{ calls sync.Map }

type statusOutput struct{ stdout, stderr string }

func (c *StatusCache) status(ctx context.Context, run git.Runner) (statusOutput, error) {
	call := sync.OnceValues(func() (statusOutput, error) {
		var out strings.Builder
		warnings, err := run.Pipe(ctx, nil, &out, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
			"--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty", "--renames")
		return statusOutput{out.String(), warnings}, err
	})
	if c == nil {
		return call()
	}
	first, _ := c.calls.LoadOrStore(run.String(), call)
	return first.(func() (statusOutput, error))()
}
