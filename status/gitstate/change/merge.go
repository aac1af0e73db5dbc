package change

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"

	"delegate/status/gitstate/git"
)

// Merge carries the change from base to theirs over to ours, away from any work
// tree. It reports false on a conflict.
func Merge(ctx context.Context, base, ours, theirs Version) (Version, bool, error) {
	return merge(ctx, base, ours, theirs, giveUp)
}

// MergeMarked is Merge that gives a version after a conflict too: with conflict markers if both sides are text, and else theirs.
func MergeMarked(ctx context.Context, base, ours, theirs Version) (Version, bool, error) {
	if !base.Exists() && ours.Mode.IsFile() && theirs.Mode.IsFile() && ours.Size > 0 && theirs.Size > 0 {
		base = Content(ours.Mode, nil)
	}
	merged, clean, err := merge(ctx, base, ours, theirs, mark)
	if !clean && !merged.Exists() {
		merged = theirs
	}
	return merged, clean, err
}

// onConflict is what becomes of lines that both sides changed.
type onConflict int

const (
	giveUp onConflict = iota
	takeTheirs
	mark
)

// Absorbs reports whether now holds the change between from and to already.
func Absorbs(ctx context.Context, now, from, to Version) bool {
	again, clean, err := Merge(ctx, from, now, to)
	return err == nil && clean && again.Same(now)
}

func merge(ctx context.Context, base, ours, theirs Version, how onConflict) (Version, bool, error) {
	switch {
	case ours.Same(theirs) || base.Same(theirs):
		return ours, true, nil
	case base.Size == 0 && SameLines(ours, theirs):
		return ours, true, nil
	case ours.Same(base) || !theirs.Exists() && SameLines(ours, base):
		return theirs, true, nil
	case !base.Mode.IsFile() || !ours.Mode.IsFile() || !theirs.Mode.IsFile() || base.Sum == "" || ours.Sum == "" || theirs.Sum == "":
		return Version{}, false, nil
	}
	mode := ours.Mode
	if theirs.Mode != base.Mode {
		mode = theirs.Mode
	}
	switch {
	case ours.Sum == theirs.Sum || base.Sum == theirs.Sum:
		ours.Mode = mode
		return ours, true, nil
	case ours.Sum == base.Sum:
		theirs.Mode = mode
		return theirs, true, nil
	case !base.Kept() || !theirs.Kept() || max(base.Size, ours.Size, theirs.Size) > MaxPatched:
		return Version{}, false, nil
	}
	var texts [3][]byte
	for i, v := range []Version{ours, base, theirs} {
		var err error
		if texts[i], err = v.Bytes(); err != nil || isBinary(texts[i]) {
			return Version{}, false, err
		}
	}
	alignEndings(&texts)
	merged, clean, err := mergeLines(ctx, texts, how)
	// Git calls a file unchanged that has both kinds of ending, where a fresh checkout has one.
	if !clean && err == nil && bytes.Equal(WithEndings(texts[0], false), WithEndings(texts[1], false)) {
		return Content(mode, texts[2]), true, nil
	}
	if !clean && how != mark {
		return Version{}, false, err
	}
	return Content(mode, merged), clean, err
}

func mergeLines(ctx context.Context, texts [3][]byte, how onConflict) ([]byte, bool, error) {
	dir, remove, err := git.TempDir()
	if err != nil {
		return nil, false, err
	}
	defer remove()
	run, err := git.Scratch(dir, false)
	run = run.With("merge-file", "--stdout")
	if how == takeTheirs {
		run = run.With("--theirs")
	}
	names := []string{"branch", "base", "work"} // These label the markers.
	for i, name := range names {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), texts[i], 0o600))
	}
	if err != nil {
		return nil, false, err
	}
	var out bytes.Buffer
	_, err = run.Pipe(ctx, nil, &out, names...)
	if conflicts := git.ExitCode(err); conflicts > 0 && conflicts < 128 {
		return out.Bytes(), false, nil
	}
	return out.Bytes(), err == nil, err
}

// AddsMarkers reports whether the file has more conflict markers than it had.
func (c File) AddsMarkers() bool {
	count := func(v Version) (markers int) {
		if !v.Kept() {
			return 0
		}
		text, _ := v.Bytes() // What cannot be read cannot be written either.
		for line := range bytes.Lines(text) {
			if bytes.HasPrefix(line, []byte("<<<<<<< ")) || bytes.HasPrefix(line, []byte(">>>>>>> ")) {
				markers++
			}
		}
		return markers
	}
	after := count(c.After)
	return after > 0 && after > count(c.Before)
}
