package gitstate

import (
	"context"
	"os/exec"
	"strings"
	"sync"
)

type restKey struct{}

// AtRest returns a context for snapshots that are taken together, of a tree that
// nothing writes to any more. They share one `git status`, which in a fresh
// checkout reads every file.
func AtRest(ctx context.Context) context.Context {
	return context.WithValue(ctx, restKey{}, &sync.Map{})
}

// outputAtRest is output, but under AtRest the same command runs only once.
func outputAtRest(ctx context.Context, cmd *exec.Cmd) (stdout, stderr string, err error) {
	asked, ok := ctx.Value(restKey{}).(*sync.Map)
	if !ok {
		return output(ctx, cmd)
	}
	type reply struct{ stdout, stderr string }
	ask, _ := asked.LoadOrStore(cmd.Dir+"\x00"+strings.Join(cmd.Args, "\x00"), sync.OnceValues(func() (r reply, err error) {
		r.stdout, r.stderr, err = output(ctx, cmd)
		return r, err
	}))
	r, err := ask.(func() (reply, error))()
	return r.stdout, r.stderr, err
}
