package gitstate

import (
	"context"
	"os/exec"
	"strings"
	"sync"

	"delegate/status/gitstate/git"
)

// StatusCache lets snapshots that are taken together, of a tree that nothing writes to any more, share
// one `git status`, which in a fresh checkout reads every file. A nil one shares nothing.
type StatusCache struct{ calls sync.Map }

func (c *StatusCache) output(ctx context.Context, cmd *exec.Cmd) (stdout, stderr string, err error) {
	if c == nil {
		return git.Output(ctx, cmd)
	}
	type reply struct{ stdout, stderr string }
	ask, _ := c.calls.LoadOrStore(cmd.Dir+"\x00"+strings.Join(cmd.Args, "\x00"), sync.OnceValues(func() (r reply, err error) {
		r.stdout, r.stderr, err = git.Output(ctx, cmd)
		return r, err
	}))
	r, err := ask.(func() (reply, error))()
	return r.stdout, r.stderr, err
}
