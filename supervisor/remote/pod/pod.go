// Package pod is all that delegate runs in a Kubernetes pod: pid 1 of a run and of a
// reader, the readiness probe, and the way into a home for the protocol's server.
package pod

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
	"delegate/supervisor/remote/pod/layout"
	"delegate/supervisor/remote/serve"
)

// Main takes the role that args name.
func Main(args []string) error {
	s := state(os.Getenv(layout.StateVar))
	named := len(args) > 1 && len(args[1]) < 100 && args[1] != "" && plaintext.Alphanumeric(args[1], "-")
	switch {
	case len(args) == 0 || !filepath.IsAbs(string(s)):
	case args[0] == layout.Ready && len(args) == 1:
		return s.ready()
	case args[0] == layout.Read && len(args) == 1:
		return s.read(becomeInit())
	case args[0] == layout.Serve && len(args) == 2 && named:
		return s.serve(s.home(args[1]))
	case args[0] == layout.Run && len(args) == 4 && named:
		keep, err := strconv.ParseFloat(args[3], 64)
		if _, ok := journal.ParseID(args[2]); !ok || err != nil || !(keep >= 0) {
			break
		}
		const century = 100 * 365 * 24 * 3600
		code, err := s.home(args[1]).attend(becomeInit(), args[2], time.Duration(min(keep, century)*float64(time.Second)))
		if err == nil {
			os.Exit(code)
		}
		return err
	}
	return proc.ErrInternal
}

// becomeInit reaps if we are pid 1, and returns a context that ends when the pod is told to.
func becomeInit() context.Context {
	signals := proc.BecomeInit()
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
	}()
	return ctx
}

// serve speaks the protocol for one home, and keeps the pod from ending meanwhile.
func (s state) serve(h home) error {
	serving := s.readerLock()
	if !journal.Exists(string(serving)) {
		serving = h.servingLock()
	}
	if err := h.enter(); err != nil {
		return err
	}
	leave, err := serving.enter()
	if err != nil {
		return err
	}
	defer leave()
	return serve.With(func(ctx context.Context) error { return s.tidy(ctx, h) })
}
