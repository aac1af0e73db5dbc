// Package space makes and removes the git worktrees in which runs work.
// It knows a run only as a folder's name.
//
// A space's life: Plan, at once and with nothing made; Make, then Ready or
// Discard; Leave after each run, and Join before each later one; Release.
package space

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/between"
	"delegate/supervisor/space/include"
	"delegate/supervisor/space/worktree"
)

// The record of a space with several repositories has a later version, since earlier releases would remove only one.
const (
	recordSchema  = "delegate-task.space.v1"
	severalSchema = "delegate-task.space.v2"
)

// Record is what is stored about a space. Its names are prefixed, as in a change set.
type Record struct {
	Schema string `json:"schema"`
	contracts.Space
	// Origin is the root of the checkout that the space was made from.
	Origin     git.Name  `json:"origin"`
	Repository git.Name  `json:"repository"` // its common git folder
	Created    time.Time `json:"created"`
	// Repositories has the common git folder of each of Repos that the space has begun to make.
	Repositories []git.Name `json:"repositories,omitempty"`
	// Between is what lay between its repositories when it became ready, and what checks have left there.
	Between between.Listing `json:"between,omitempty"`
	// Runs holds the folders of the runs that used the space, in the order of their
	// ends, and Active those for which Leave has not been called.
	Runs     []string `json:"runs"`
	Active   []string `json:"unsettled,omitempty"`
	Retained bool     `json:"retained"`
	// Remade has the ids of the runs whose work the space was made again with, for a person to edit. They may go on in it.
	Remade []string `json:"remade,omitempty"`
	// Applied is the digest of the change set that was applied last.
	Applied string `json:"applied,omitempty"`
	// Unpatched says what changed between runs, and is in no patch.
	Unpatched []string `json:"what,omitempty"`
	// Included names the ignored files and folders that were copied from the checkout.
	Included []git.Name `json:"included,omitempty"`
	// Exposed names those of them that the space's own rules do not ignore.
	Exposed []git.Name `json:"exposed,omitempty"`
	// Followed names, sorted, the files that its starting tree and its earlier runs
	// wrote. They stay measured whatever ignores them, or later edits would be lost.
	Followed []git.Name `json:"followed,omitempty"`
	// Setup is kept for the scratch spaces of later runs.
	Setup string `json:"setup,omitempty"`
	// Teardown is the shell command that undoes the setup, and Port the first of the space's ports.
	Teardown string `json:"teardown,omitempty"`
	Port     int    `json:"port,omitempty"`
	// Shell runs both, if the usual one does not.
	Shell string `json:"shell,omitempty"`
	// SetupDir is the folder of the space in which the setup and the teardown run.
	SetupDir git.Name `json:"setup_dir,omitempty"`
}

// HasRun reports whether the run with this id has used the space.
func (r Record) HasRun(id string) bool {
	return slices.Contains(r.Remade, id) || slices.ContainsFunc(r.Runs, func(folder string) bool { return filepath.Base(folder) == id })
}

// Holds reports whether set, the space's cumulative change, is work that has
// not been recorded as applied.
func (r Record) Holds(set change.Set) bool {
	return len(set.Paths()) > 0 && set.Digest() != r.Applied
}

// Unmeasured returns the absolute paths in the space that must enter no patch,
// though git sees them.
func (r Record) Unmeasured() (paths []string) {
	for _, name := range r.Exposed {
		paths = append(paths, filepath.Join(r.Path, string(name)))
	}
	return paths
}

// Scope says what is measured in the space.
func (r Record) Scope() gitstate.Scope {
	scope := gitstate.Scope{Exclude: r.Unmeasured(), Follow: r.Followed, Spelled: true}
	for _, repo := range r.Repos {
		scope.Beside = append(scope.Beside, git.Name(repo.Prefix))
	}
	return scope
}

// repoFolder is the folder of one repository's spaces. Beside the worktrees stand
// these folders, which no space can be named.
type repoFolder string

const (
	records   = ".records"
	making    = ".making" // the records of spaces that are not ready
	baselines = ".marks"  // each space's state when its last run ended
	locks     = ".locks"
)

func repoFolderOf(c git.Checkout) (repoFolder, error) {
	state, err := stateDir()
	return repoFolder(filepath.Join(state, "spaces", worktree.Label(c.CommonDir))), err
}

// folderOf returns the folder of the space at path, which with several repositories lies above it.
func folderOf(path string) string {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if journal.Exists(filepath.Join(filepath.Dir(dir), locks)) {
			return dir
		}
	}
	return path
}

// sidecar returns a space's entry in one of the repoFolder's folders.
func sidecar(path, folder string) string {
	path = folderOf(path)
	name := filepath.Base(path)
	if folder == records || folder == making {
		name += ".json"
	}
	return filepath.Join(filepath.Dir(path), folder, name)
}

// lockSpace guards a space's record. Its maker holds it until Ready or Discard,
// so an unready record whose lock is free was abandoned.
func lockSpace(ctx context.Context, path string) (*journal.Lock, error) {
	return lock(ctx, sidecar(path, locks))
}

// lockRepository is held briefly: git fails when it meets another git's
// half-written worktree entry. It is taken after a space's lock, never before.
func (r Record) lockRepository(ctx context.Context, t Tree) (*journal.Lock, error) {
	spaces := filepath.Dir(filepath.Dir(r.Folder()))
	return lock(ctx, filepath.Join(spaces, worktree.Label(t.Repository), locks, ".repository"))
}

// WithRepository calls do under that lock, for the repository with this common git folder.
func WithRepository(ctx context.Context, commonDir string, do func() error) error {
	spaces, err := repoFolderOf(git.Checkout{CommonDir: commonDir})
	if err != nil {
		return err
	}
	held, err := lock(ctx, filepath.Join(string(spaces), locks, ".repository"))
	if err != nil {
		return err
	}
	defer held.Release()
	return do()
}

// PathOf returns the folder that a checkout's space of this name has, or would have.
func PathOf(c git.Checkout, name string) (string, error) {
	spaces, err := repoFolderOf(c)
	return filepath.Join(string(spaces), name), cmp.Or(err, checkName(name))
}

func readRecord(path, folder string) (r Record, err error) {
	file := sidecar(path, folder)
	data, err := disk.ReadFile(file)
	if err != nil {
		return r, err
	}
	if json.Unmarshal(data, &r) != nil || !r.sound() {
		return Record{}, contracts.Refusef("%s is damaged, or was written by a newer delegate; upgrade, "+
			"or remove it and the worktree by hand", file)
	}
	// What gets removed is where the record lies, whatever it says.
	path = folderOf(path)
	// A disk that ignores case finds the space by any spelling, and git knows only one.
	if strings.EqualFold(r.Name, filepath.Base(path)) {
		path = filepath.Join(filepath.Dir(path), r.Name)
	}
	r.Name, r.Path = filepath.Base(path), filepath.Join(path, firstBelow(string(r.Origin), r.Repos))
	return r, nil
}

func (r Record) sound() bool {
	bad := func(repo contracts.Repo) bool { return !git.Name(repo.Prefix).IsPrefix() }
	return (r.Schema == recordSchema || r.Schema == severalSchema) && !slices.ContainsFunc(r.Repos, bad)
}

func (r Record) write(folder string) error {
	file := sidecar(r.Path, folder)
	if err := disk.MakePrivate(filepath.Dir(file)); err != nil {
		return err
	}
	return journal.WriteJSON(file, r)
}

// ErrNoSpace is matched by the refusal for a space that does not exist.
var ErrNoSpace = errors.New("no such space")

type noSpace struct{ error }

func (e noSpace) Unwrap() []error { return []error{e.error, ErrNoSpace} }

// Open returns the record of the ready space at path.
func Open(path string) (Record, error) {
	r, err := readRecord(path, records)
	if errors.Is(err, fs.ErrNotExist) {
		name := filepath.Base(folderOf(path))
		err = noSpace{contracts.Refusef("there is no space %q (it may have been released); see `delegate space list`", name)}
	}
	return r, err
}

// RecordPath is the file that Open reads.
func RecordPath(path string) string { return sidecar(path, records) }

// withRecord calls use with the space locked.
func withRecord(ctx context.Context, path string, use func(*Record) error) error {
	// Do not wait for the setup of a space that is not there yet.
	if _, err := Open(path); err != nil {
		return err
	}
	held, err := lockSpace(ctx, path)
	if err != nil {
		return err
	}
	defer held.Release()
	r, err := Open(path)
	if err != nil {
		return err
	}
	return use(&r)
}

// update changes the record of the space at path, under its lock.
func update(ctx context.Context, path string, edit func(*Record)) error {
	return withRecord(ctx, path, func(r *Record) error {
		edit(r)
		return r.write(records)
	})
}

// Retain sets whether the space is kept from pruning.
func Retain(ctx context.Context, path string, retained bool) error {
	return update(ctx, path, func(r *Record) { r.Retained = retained })
}

// RecordApplied notes that set, the space's cumulative change, has been applied; an empty one, that nothing is.
// For a space that is gone it does nothing.
func RecordApplied(ctx context.Context, path string, set change.Set) error {
	return unlessGone(update(ctx, path, func(r *Record) { r.Applied = set.Digest() }))
}

func unlessGone(err error) error {
	if errors.Is(err, ErrNoSpace) {
		return nil
	}
	return err
}

// stateDir resolves links, so that a planned path equals the one that git reports.
func stateDir() (string, error) {
	dir, err := journal.StateDir()
	return disk.RealPath(dir), err
}

func lock(ctx context.Context, path string) (*journal.Lock, error) {
	if err := disk.MakePrivate(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return journal.Acquire(ctx, path)
}

// Env returns the variables that a command in the space's folder dir needs in place of those in env.
func (r Record) Env(env []string, dir string) []string {
	return include.Space{Path: r.Path, Origin: string(r.Origin), Repos: r.Repos}.Env(env, dir)
}

// CheckoutLeak says how a check with this environment could test the checkout's code in
// place of the space's, and what to do about it. It is "" if no way is found.
func (r Record) CheckoutLeak(ctx context.Context, env []string) string {
	s := include.Space{Path: r.Path, Origin: string(r.Origin), Repos: r.Repos}
	if leak := cmp.Or(s.PythonLeak(env), r.damage()); leak != "" {
		return leak
	}
	return cmp.Or(s.FolderLeak(ctx), s.DependencyLeak(ctx, r.Above().Entries()))
}

// follows reports whether a file is followed, or a folder holds one that is.
func (r Record) follows(n git.Name, folder bool) bool {
	if folder {
		n += "/"
	}
	i, found := slices.BinarySearch(r.Followed, n)
	return found || folder && i < len(r.Followed) && strings.HasPrefix(string(r.Followed[i]), string(n))
}
