package land

import (
	"context"
	"errors"
	"os"

	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
)

// GuardCommand is the hidden command that runs Guard.
const GuardCommand = "__land_guard"

// startGuard starts a process that clears up at once if we are killed: a hook would
// run on, and the user's index would stay locked. Without it the next landing does that.
func (l *landing) startGuard(held []git.Checkout) (dismiss func()) {
	if len(l.jobs) == 0 {
		return func() {}
	}
	args := []string{GuardCommand, string(l.store)}
	for _, c := range held {
		args = append(args, c.Root)
	}
	child, err := proc.Spawn(args, nil, nil)
	if err != nil {
		return func() {}
	}
	return child.Dismiss
}

// Guard waits until the landing that started it has died, and then is a landing of no pieces in each of its repositories.
func Guard(worksOf func(journal.Store) Works) (err error) {
	if err := proc.AwaitParent(); err != nil || len(os.Args) < 4 {
		return err
	}
	failpoint.At("land_guard_woke")
	store := journal.Store(os.Args[2])
	for _, root := range os.Args[3:] {
		if c, there := git.At(root); there {
			_, failed := Land(context.Background(), store, worksOf(store), c, nil, Options{})
			err = errors.Join(err, failed)
		}
	}
	return err
}
