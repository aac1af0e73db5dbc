package gitstate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

// StatusCache lets snapshots that are taken together, of a tree that nothing writes to between them, share
// one `git status`, which looks at every file. A nil one shares nothing.
type StatusCache struct{ calls sync.Map }

// reading is what git says of one part. A snapshot that has it from a cache must not change it.
type reading struct {
	statusReport
	index []tracked
	gaps  []string
}

func (s scan) readPart(ctx context.Context, p git.Part) (reading, error) {
	run, err := p.Open(ctx, s.root, slices.Contains(s.known, p.GitDir))
	if err != nil && !errors.Is(err, git.ErrMissing) {
		return reading{}, err
	}
	call := sync.OnceValues(func() (reading, error) { return s.read(ctx, run, p.Checkout(s.root)) })
	if s.cache == nil {
		return call()
	}
	first, _ := s.cache.calls.LoadOrStore(run.String(), call)
	return first.(func() (reading, error))()
}

func (s scan) read(ctx context.Context, run git.Runner, c git.Checkout) (r reading, err error) {
	index := sync.OnceValue(func() gitindex.Index { return gitindex.Read(c.GitDir) })
	var listErr error
	var listing sync.WaitGroup
	listing.Go(func() { r.index, listErr = index().Files(ctx, run) })
	status, done := run, func() {}
	if s.ours {
		status, done = index().SpareReading(run, c.Root)
	}
	var out strings.Builder
	warnings, err := status.Pipe(ctx, nil, &out, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty", "--renames")
	done()
	if err == nil {
		r.statusReport, err = parseStatus(out.String())
	}
	listing.Wait()
	if err = cmp.Or(err, listErr); errors.Is(err, git.ErrMissing) {
		r.statusReport, r.index, err = statusInProcess(ctx, c)
		r.gaps = append(r.gaps, "git is not installed, and the built-in reader can miss changes")
	}
	// git succeeds even when it could not look everywhere.
	for line := range strings.Lines(warnings) {
		if strings.Contains(line, "could not open directory") || strings.HasPrefix(line, "error: ") ||
			!strings.HasPrefix(line, "warning: ") && strings.HasSuffix(line, ": Permission denied\n") {
			r.gaps = append(r.gaps, "git could not look everywhere: "+git.Printable(strings.TrimSpace(line)))
		}
	}
	return r, err
}
