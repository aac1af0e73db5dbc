package queue

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/supervisor/run"
)

// turnVar, with a repository's hash after it, names the folder of the run whose
// check has that repository's turn and has started us. Checks that it starts
// cannot wait for it, and take turns among themselves.
const turnVar = "DELEGATE_TURN_"

// NamesTurn picks those variables out of an environment.
func NamesTurn(pair string) bool { return strings.HasPrefix(pair, turnVar) }

// TakeCheckTurn waits until no other run of the repository is in its checks, and
// returns the variables that the checks need. The locks are on folders that exist
// anyway, so every runs folder sees them, and nothing is written to the repository.
func TakeCheckTurn(ctx context.Context, own journal.Folder, checkout string) (env []string, release func(), err error) {
	c, ok := git.Locate(checkout)
	if checkout == "" || !ok {
		return nil, func() {}, nil
	}
	name := turnVar + git.Sum(c.CommonDir)[:12]
	folder := filepath.Join(c.CommonDir, "objects")
	holder := journal.Folder(os.Getenv(name))
	if holder != "" && run.Supervised(holder) {
		folder = string(holder)
	}
	env = []string{name + "=" + string(own)}
	lock := flock.New(folder, flock.SetFlag(os.O_RDONLY))
	for {
		taken, err := lock.TryLock()
		if err != nil {
			break
		} else if taken {
			return env, func() { lock.Close() }, nil
		}
		select {
		case <-journal.Released(folder):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	// NFS locks no folders.
	file, err := journal.Acquire(ctx, own.Store().Work("checks-"+git.Sum(folder)[:12]+".lock"))
	if err != nil {
		return nil, nil, err
	}
	return env, file.Release, nil
}
