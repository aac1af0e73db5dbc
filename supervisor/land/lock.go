package land

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"delegate/journal"
	"delegate/status/gitstate/git"
)

// The files of a repository's git folder. They are there so that landings take turns whichever runs folder they use.
const (
	lockFile = "delegate-land.lock"
	moveFile = "delegate-land.json"
)

func lockPath(c git.Checkout) string { return filepath.Join(c.CommonDir, lockFile) }

// lock takes the landing lock of every repository of the jobs, and of each that a killed landing ties to one of them.
// All landings take locks in one order, and let go of all to take a further one, so no two wait for each other.
func (l *landing) lock(ctx context.Context) (held []git.Checkout, release func(), err error) {
	held = []git.Checkout{l.here}
	for _, j := range l.jobs {
		held = append(append(held, j.Checkout), j.besideAt...)
	}
	for held = distinct(held); ; {
		release, err := l.lockEach(ctx, held)
		if err != nil {
			return nil, nil, err
		}
		all, err := tiedTo(held)
		if err == nil && len(all) == len(held) {
			return held, release, nil
		}
		if release(); err != nil {
			return nil, nil, err
		}
		held = all
	}
}

func (l *landing) lockEach(ctx context.Context, repos []git.Checkout) (release func(), err error) {
	var locks []*journal.Lock
	release = func() {
		for _, lock := range locks {
			lock.Release()
		}
	}
	for _, c := range repos {
		if waits := journal.Held(lockPath(c)); waits && c.CommonDir == l.here.CommonDir {
			l.tell("waiting for another landing in this repository")
		} else if waits {
			l.tell("waiting for another landing in %s", git.Printable(c.Root))
		}
		lock, err := journal.Acquire(ctx, lockPath(c))
		if err != nil {
			release()
			return nil, err
		}
		locks = append(locks, lock)
	}
	return release, nil
}

// tiedTo returns the repositories with those that their notes name.
func tiedTo(repos []git.Checkout) ([]git.Checkout, error) {
	all := slices.Clone(repos)
	for _, c := range repos {
		if m, err := readPending(c); err != nil {
			return nil, err
		} else if m != nil {
			all = append(all, m.with...)
		}
	}
	return distinct(all), nil
}

// distinct keeps the first checkout of each repository, in the order of the locks.
func distinct(checkouts []git.Checkout) []git.Checkout {
	slices.SortStableFunc(checkouts, func(a, b git.Checkout) int { return strings.Compare(a.CommonDir, b.CommonDir) })
	return slices.CompactFunc(checkouts, func(a, b git.Checkout) bool { return a.CommonDir == b.CommonDir })
}
