package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

// Entry is what a commit or an index has at a path. The zero value is nothing.
type Entry struct {
	Mode change.Mode `json:"mode,omitempty"`
	ID   string      `json:"id,omitempty"`
}

// Edit is how a path's entry changes.
type Edit struct {
	Path   git.Name `json:"path"`
	Before Entry    `json:"before,omitzero"`
	After  Entry    `json:"after,omitzero"`
}

// Edits compares two commits or trees.
func Edits(ctx context.Context, c git.Checkout, from, to string) (edits []Edit, err error) {
	out, err := c.Git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--")
	entry := func(mode, id string) Entry {
		if gitindex.ParseMode(mode) == 0 {
			return Entry{}
		}
		return Entry{gitindex.ParseMode(mode), id}
	}
	for records := git.SplitNames(out); len(records) > 1; records = records[2:] {
		f := strings.Fields(strings.TrimPrefix(string(records[0]), ":"))
		if len(f) != 5 {
			return nil, git.Malformed("diff-tree", string(records[0]))
		}
		edits = append(edits, Edit{records[1], entry(f[0], f[2]), entry(f[1], f[3])})
	}
	return edits, err
}

// Contents returns edits, less those of submodules, as a change to the files that c would have.
func Contents(ctx context.Context, c git.Checkout, edits []Edit) (set change.Set, err error) {
	pack, err := change.NewTempPack()
	if err != nil {
		return set, err
	}
	var before, after []tracked
	add := func(files []tracked, path git.Name, e Entry) []tracked {
		if e.Mode == 0 || e.Mode == change.Gitlink {
			return files
		}
		return append(files, tracked{Path: path, ID: e.ID, Mode: e.Mode})
	}
	for _, e := range edits {
		before, after = add(before, e.Path, e.Before), add(after, e.Path, e.After)
	}
	d := &delta{base: &baseline{Root: git.Name(c.Root)}, pack: pack, limit: math.MaxInt64}
	parts := []git.Part{{GitDir: git.Name(c.GitDir)}}
	was, is := d.fetch(ctx, parts, before), d.fetch(ctx, parts, after)
	if len(d.gaps) > 0 {
		return set, fmt.Errorf("%s; check the repository with `git fsck`", d.gaps[0])
	}
	for _, e := range edits {
		if f := (change.File{Path: e.Path, Before: was[e.Path], After: is[e.Path]}); !f.Undone() {
			set.Changes = append(set.Changes, f)
		}
	}
	slices.SortFunc(set.Changes, func(a, b change.File) int { return cmp.Compare(a.Path, b.Path) })
	return set, errors.Join(pack.Flush(), ctx.Err())
}
