package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/pod/layout"
)

// Shared history has a store for each repository, which only grows: git never collects garbage there.
// It goes whole, once no borrower is left.

// borrowersDir, in a store's git folder, has a file for each folder of mirrors that borrows from it.
const borrowersDir = "delegate-borrowers"

func historyDir() string { return os.Getenv(layout.HistoryVar) }

// openShared counts mirrors as a borrower before anything is said of what the store has.
func openShared(ctx context.Context, mirrors string, tree *contracts.RemoteTree) (store git.Checkout, _ error) {
	history := historyDir()
	// Whoever sweeps may have the claim at another path.
	way, err := filepath.Rel(history, mirrors)
	if err != nil {
		return store, contracts.Refusef("%s is %q; give an absolute path", layout.HistoryVar, history)
	}
	if err := errors.Join(disk.MakePrivate(history), disk.MakePrivate(mirrors)); err != nil {
		return store, err
	}
	err = journal.WithLock(ctx, filepath.Join(history, storesLock), func() (err error) {
		if store, err = openIn(ctx, history, tree); err != nil {
			return err
		}
		note := filepath.Join(store.GitDir, borrowersDir, git.Sum(way))
		if journal.Exists(note) {
			return nil
		} else if err := disk.MakePrivate(filepath.Dir(note)); err != nil {
			return err
		}
		return journal.WriteDurably(note, []byte(way))
	})
	return store, err
}

// SweepHistory removes the stores whose borrowers are all gone. Its caller must see every home.
func SweepHistory(ctx context.Context, history string) error {
	return sweep(ctx, history, func(root string) bool { return !borrowed(history, root) })
}

// borrowed is true in any doubt.
func borrowed(history, root string) bool {
	dir := filepath.Join(root, ".git", borrowersDir)
	notes, err := os.ReadDir(dir)
	return err != nil || slices.ContainsFunc(notes, func(note fs.DirEntry) bool {
		if len(note.Name()) != 64 { // A kill left it half written.
			return false
		}
		_, err := os.Stat(filepath.Join(history, git.ReadSmall(filepath.Join(dir, note.Name()))))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// turnWait bounds the wait for another sender, whose connection may hang.
const turnWait = 2 * time.Minute

// turn is held by a server whose client has been told what shared history lacks. It has one client.
var turn *journal.Lock

// inTurn calls look, and if something is lacking calls it again once no other client is sending to the store.
// So of many pods that start together, one is sent the history.
func inTurn(ctx context.Context, store git.Checkout, look func() (complete bool, err error)) error {
	EndTurn()
	if complete, err := look(); complete || err != nil || historyDir() == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, turnWait)
	defer cancel()
	turn, _ = journal.Acquire(ctx, filepath.Join(store.GitDir, "delegate-sending.lock")) // Without it, history is only sent twice.
	complete, err := look()
	if complete || err != nil {
		EndTurn()
	}
	return err
}

// EndTurn says that the client has sent what it was going to.
func EndTurn() {
	if turn != nil {
		turn.Release()
		turn = nil
	}
}
