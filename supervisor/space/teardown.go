package space

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"delegate/journal"
	"delegate/journal/environ"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
	"delegate/supervisor/space/teardown"
)

// TearDown runs the space's teardown, if it has one, and stops whatever that leaves
// running. Once it has passed it is struck from the record. It needs the space's lock.
func (r *Record) TearDown(ctx context.Context) error {
	if r.Teardown == "" {
		return nil
	}
	// What the setup made outlives a folder that was deleted by hand. The checkout
	// would be no place to run instead: a teardown removes things.
	dir := r.Folder()
	for part := range strings.SplitSeq(filepath.ToSlash(r.Path[len(dir):])+"/"+string(r.SetupDir), "/") {
		dir = filepath.Join(dir, part)
		if os.Mkdir(dir, 0o700) == nil {
			defer os.Remove(dir)
		}
	}
	// It is tagged as the run that did the setup, which may have named things after that.
	run := append(slices.Clone(r.Runs), r.Path)[0]
	tag := proc.Tag{RunID: filepath.Base(run), RunsDir: filepath.Dir(run)}
	if err := teardown.Run(ctx, r.Shell, r.Teardown, proc.Command{Env: r.teardownEnv(tag, dir), Dir: dir}, tag); err != nil {
		return err
	}
	r.Teardown = ""
	if journal.Exists(sidecar(r.Path, records)) {
		return r.write(records)
	}
	return r.write(making)
}

func (r *Record) teardownEnv(tag proc.Tag, dir string) []string {
	ours := slices.Concat(r.Env(os.Environ(), dir), tag.Env(), []string{"PWD=" + dir, "DELEGATE_CHECKOUT=" + string(r.Origin)})
	if r.Port != 0 {
		ours = append(ours, "DELEGATE_PORT="+strconv.Itoa(r.Port))
	}
	return environ.With(git.WithoutRepository(os.Environ(), "DELEGATE_PORT"), ours...)
}
