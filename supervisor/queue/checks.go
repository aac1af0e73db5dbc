package queue

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/run"
)

// turnVar, with a repository's hash after it, names the folder of the run whose
// check has that repository's turn and has started us. Checks that it starts
// cannot wait for it, and take turns among themselves.
const turnVar = "DELEGATE_TURN_"

// NamesTurn picks those variables out of an environment.
func NamesTurn(pair string) bool { return strings.HasPrefix(pair, turnVar) }

// TakeCheckTurn waits until no other run of the repository, or of those beside it, is in its checks, and
// returns the variables that the checks need. The locks are on folders that exist
// anyway, so every runs folder sees them, and nothing is written to the repository.
func TakeCheckTurn(ctx context.Context, own journal.Folder, checkout string, beside ...contracts.Repo,
) (env []string, release func(), err error) {
	var folders []string
	for _, repo := range (contracts.Space{Repos: beside}).All() {
		c, ok := git.Locate(repo.From(checkout))
		if checkout == "" || !ok {
			continue
		}
		name := turnVar + git.Sum(c.CommonDir)[:12]
		folder := filepath.Join(c.CommonDir, "objects")
		if holder := journal.Folder(os.Getenv(name)); holder != "" && run.Supervised(holder) {
			folder = string(holder)
		}
		env, folders = append(env, name+"="+string(own)), append(folders, folder)
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)
	for {
		release, busy, err := lockAll(ctx, own.Store(), folders)
		if err == nil && busy == "" {
			return env, release, nil
		}
		// Holding one turn while waiting for another would hold up runs that need only the first.
		release()
		if err != nil {
			return nil, nil, err
		}
		select {
		case <-journal.Released(busy):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// turnLock is on the folder itself, or where the system locks none, on a file that all the user's runs folders share.
func turnLock(folder string) *flock.Flock {
	state, err := journal.StateDir()
	if disk.LocksFolders || err != nil || disk.MakePrivate(filepath.Join(state, "turns")) != nil {
		return flock.New(folder, flock.SetFlag(os.O_RDONLY))
	}
	if _, isRun := journal.ParseID(filepath.Base(folder)); isRun {
		return flock.New(filepath.Join(folder, "turn.lock")) // It goes with the run.
	}
	return flock.New(filepath.Join(state, "turns", git.Sum(folder)[:12]+".lock"))
}

// lockAll stops at the first folder that is busy. release lets go of those before it.
func lockAll(ctx context.Context, store journal.Store, folders []string) (release func(), busy string, err error) {
	var held []func()
	release = func() {
		for _, letGo := range held {
			letGo()
		}
	}
	for _, folder := range folders {
		lock := turnLock(folder)
		if taken, err := lock.TryLock(); taken {
			held = append(held, func() { lock.Close() })
			continue
		} else if err == nil {
			return release, lock.Path(), nil
		}
		// NFS locks no folders.
		file, err := journal.Acquire(ctx, store.Work("checks-"+git.Sum(folder)[:12]+".lock"))
		if err != nil {
			return release, "", err
		}
		held = append(held, file.Release)
	}
	return release, "", nil
}
