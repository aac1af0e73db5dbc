package change

import (
	"context"
	"slices"
	"sync"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// Modes translates between the modes of a change and those of a work tree that may lack executable bits or links.
// It asks git only once it matters.
type Modes func() git.Traits

// ModesOf serves the checkout at root.
func ModesOf(ctx context.Context, root string) Modes {
	return sync.OnceValue(func() git.Traits { return git.TraitsOf(ctx, root) })
}

// standsFor reports whether a file of the mode onDisk may be one of that mode to git.
func (m Modes) standsFor(onDisk, mode Mode) bool {
	return onDisk == mode || onDisk.IsFile() && (mode.IsFile() && m().NoModes || mode == Symlink && m().NoLinks)
}

// Read gives now, which is on disk at c's path, the mode of the version of c that it is, or else has come from.
func (m Modes) Read(now Version, c File) Version {
	versions := slices.Concat([]Version{c.After, c.Before}, c.Earlier)
	versions = slices.DeleteFunc(versions, func(v Version) bool { return v.Sum != now.Sum })
	for _, v := range append(versions, c.Before, c.After) {
		if m.standsFor(now.Mode, v.Mode) {
			now.Mode = v.Mode
			break
		}
	}
	return now
}

// Written gives result, which c makes of now, the mode that it is to have on disk.
func (m Modes) Written(result, now Version, c File) Version {
	chmods := c.Before.Mode.IsFile() && c.After.Mode.IsFile() && c.Before.Mode != c.After.Mode
	switch {
	case result.Mode == Symlink && m().NoLinks, result.Mode == Executable && !disk.HasModes:
		result.Mode = Regular
	case !result.Mode.IsFile() || !now.Mode.IsFile():
	case chmods && disk.HasModes:
		result.Mode = c.After.Mode
	case result.Mode != now.Mode && m().NoModes:
		result.Mode = now.Mode
	}
	return result
}

// Unseen reports whether c gives a file a mode that `git add` would not find in the work tree.
func (m Modes) Unseen(c File) bool {
	switch was, is := c.Before.Mode, c.After.Mode; {
	case is == 0 || is == was || is == Regular && was == 0:
		return false
	case is == Symlink || was == Symlink:
		return m().NoLinks || is == Executable && m().NoModes
	}
	return m().NoModes
}

// Unwatched is the mode of a file that has m in the index, where git does not look at it. Zero leaves that to the disk.
func (m Mode) Unwatched() Mode {
	if disk.HasModes {
		return 0
	}
	return m
}
