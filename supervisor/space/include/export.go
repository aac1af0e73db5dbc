package include

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

// Picked is a file, link or folder at or below Top, which git ignores.
type Picked struct{ Name, Top git.Name }

// Pick lists the ignored files that the checkout's .worktreeinclude names, and none of those that come along unasked.
func Pick(ctx context.Context, c git.Checkout, exclude []string) (picked []Picked, err error) {
	patterns, err := readPatterns(c.Root)
	if err != nil || len(patterns) == 0 {
		return nil, err
	}
	in := &Plan{from: c}
	for _, folder := range exclude {
		in.exclude = append(in.exclude, disk.RealPath(folder))
	}
	if in.ignored, err = gitstate.Ignored(ctx, c, exclude); err != nil {
		return nil, err
	}
	all, err := in.list(ctx, []git.Name{""})
	if err != nil {
		return nil, err
	}
	scratch, remove, err := git.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	matched, err := match(ctx, c, patterns, all, scratch)
	for _, e := range all {
		if matched[e.path()] {
			picked = append(picked, Picked{e.name, e.top})
		}
	}
	return picked, err
}

// Roots are the roots of a space's checkouts on one machine. On the way to another, a mark stands for each.
type Roots []string

func mark(i int) string { return fmt.Sprintf("/delegate-checkout-%02d", i) }

// HoldsPaths reports whether a file is one in which a space has its own path in place of the checkout's.
func HoldsPaths(name git.Name, size int64) bool { return namesPaths(name) && size <= maxRelocated }

// MarkText puts the marks in the text of such a file.
func (roots Roots) MarkText(text string) string {
	if strings.ContainsRune(text, 0) {
		return text
	}
	for i, root := range roots {
		text = (&Plan{from: git.Checkout{Root: root}, space: mark(i)}).relocate(text, false)
	}
	return text
}

// MarkLink puts a mark in a link's target.
func (roots Roots) MarkLink(target string) string {
	for i, root := range roots {
		if inside, ok := nameIn(root, target); ok {
			return path.Join(mark(i), string(inside))
		}
	}
	return target
}

// Unmark puts the roots in place of their marks.
func (roots Roots) Unmark(text string) string {
	if strings.ContainsRune(text, 0) {
		return text
	}
	for i, root := range roots {
		text = strings.ReplaceAll(text, mark(i), filepath.ToSlash(root))
	}
	return text
}
