package space

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
	"delegate/supervisor/space/include"
)

// MakeOptions says what a planned space is to hold.
type MakeOptions struct {
	contracts.Space        // from Plan
	Dir             string // the working directory in the user's checkout
	Below           string // a folder under Dir to work in instead, which the checkout may lack
	Run             string // the folder of the run that will use it
	// By default the space starts from what the user sees now. Clean leaves it
	// at Base. Start names a store of gitstate.Capture, whose commit replaces Base.
	Clean bool
	Start string
	// Sets are merged into the starting tree, in order and uncommitted.
	Sets []change.Set
	// Remade is as in a Record.
	Remade []string
	// Exclude lists absolute folders that are never copied, such as the runs folder.
	Exclude []string
	// SearchPath is the run's PATH. A virtualenv on it that lies in the checkout comes along.
	SearchPath string
	Port       int // the first of the run's ports
	// scratch is true for a space that no work comes from.
	scratch bool
}

// Made is a space that Make has returned. Call Ready or Discard, and keep the
// value until then: it holds the lock that tells a slow maker from a dead one.
type Made struct {
	// Space differs from the plan when another run made the named space first.
	contracts.Space
	Dir string // the run's working directory
	// Fresh is false for a space that existed, which needs no setup.
	Fresh bool
	// Warnings names, in sentences, what could not be copied into it, or taken back.
	Warnings []string

	record Record
	held   *journal.Lock
}

// Make makes the space, or joins it if it exists, waiting for another maker of
// the same name. On an error, or when ctx ends, nothing is left behind.
func Make(ctx context.Context, o MakeOptions) (*Made, error) {
	c, ok := git.Locate(o.Dir)
	if !ok {
		return nil, fmt.Errorf("%q is no longer in a git repository", o.Dir)
	}
	dir, err := sameFolder(c, o.Dir, o.Path)
	if err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, o.Below)
	held, err := lockSpace(ctx, o.Path)
	if err != nil {
		return nil, err
	}
	m := &Made{Dir: dir, held: held}
	if m.record, err = Open(o.Path); err == nil {
		if err = m.record.checkOrigin(c); err == nil {
			m.Warnings, err = m.record.join(ctx, o.Run)
		}
	} else if errors.Is(err, ErrNoSpace) {
		err = m.build(ctx, c, o)
	}
	if err == nil {
		// An empty or ignored folder is in no commit and no change set.
		err = apply.Within(o.Path, func(root *os.Root) error { return root.MkdirAll("."+strings.TrimPrefix(dir, o.Path), 0o777) })
	}
	if err != nil {
		return nil, errors.Join(err, m.Discard())
	}
	m.Space = m.record.Space
	if !m.Fresh {
		held.Release()
	}
	return m, nil
}

// Record returns the space's record, which for a fresh one is not yet stored as ready.
func (m *Made) Record() Record { return m.record }

// SetCommands stores a fresh space's setup, and the command that undoes it. Call it
// just before the setup: from then on the teardown runs however the space goes.
func (m *Made) SetCommands(setup, teardown string) error {
	if setup+teardown == "" {
		return nil
	}
	m.record.Setup, m.record.Teardown = setup, teardown
	m.record.SetupDir = git.Name(strings.TrimPrefix(m.Dir[len(m.record.Path):], "/"))
	return m.record.write(making)
}

// TearDown runs the teardown of a space that is about to be discarded, once.
func (m *Made) TearDown(ctx context.Context) error {
	if err := m.record.TearDown(ctx); err != nil {
		m.record.Teardown = ""
		return errors.Join(err, m.record.write(making))
	}
	return nil
}

// Ready keeps a fresh space, and lets other runs join it.
func (m *Made) Ready() error {
	if !m.Fresh || !m.held.Held() {
		return nil
	}
	// A record that is both ready and unready counts as ready.
	if err := m.record.write(records); err != nil {
		return err
	}
	os.Remove(sidecar(m.record.Path, making))
	m.held.Release()
	return nil
}

// Discard removes a fresh space that is not ready, and otherwise does nothing,
// so it can be deferred.
func (m *Made) Discard() error {
	defer m.held.Release()
	if !m.Fresh || !m.held.Held() {
		return nil
	}
	return removeUnready(context.Background(), m.record.Path)
}

func (m *Made) build(ctx context.Context, c git.Checkout, o MakeOptions) error {
	var start gitstate.Start
	var err error
	if o.Start != "" {
		if start, err = gitstate.LoadStart(o.Start); err != nil {
			return err
		}
		o.Base = start.Commit
	}
	if err := removeUnready(ctx, o.Path); err != nil {
		return err
	}
	_ = repoFolder(filepath.Dir(o.Path)).sweep(ctx) // A failure to remove another space does not stop this one.
	if journal.Exists(o.Path) {
		return fmt.Errorf("%q exists but is no space; move it away, or choose another name", o.Path)
	}
	m.record = Record{
		Schema: recordSchema, Space: o.Space, Origin: git.Name(c.Root), Repository: git.Name(c.CommonDir),
		Created: time.Now().UTC(), Runs: []string{o.Run}, Active: []string{o.Run}, Port: o.Port, Remade: o.Remade,
	}
	// The user's tree is read while git checks out.
	var ignored *include.Plan
	var made git.Checkout
	store := o.Start
	defer os.RemoveAll(sidecar(o.Path, baselines))
	group, groupCtx := errgroup.WithContext(ctx)
	if o.Start == "" && !o.Clean {
		store = filepath.Join(sidecar(o.Path, baselines), "start")
		group.Go(func() (err error) {
			start, err = gitstate.CaptureWithSubmodules(groupCtx, c.Root, o.Base, store, o.Exclude)
			return err
		})
	}
	group.Go(func() (err error) {
		dir := filepath.Join(disk.RealPath(o.Dir), o.Below)
		ignored, err = include.Read(groupCtx, c, o.Path, dir, o.SearchPath, filepath.Join(sidecar(o.Path, baselines), "match"), o.Exclude)
		return err
	})
	group.Go(func() (err error) { made, err = m.checkOut(groupCtx, c); return err })
	if err := group.Wait(); err != nil {
		return err
	}
	if !o.scratch {
		if err := gitstate.SaveListing(filepath.Join(o.Run, journal.StartFile), start.Set); err != nil {
			return err
		}
	}
	if err := restore(ctx, made, start); err != nil {
		return err
	}
	unfilled, err := fillSubmodules(ctx, c, made, store, c.CommonDir)
	if err != nil {
		return err
	}
	m.Warnings = slices.Concat(start.Set.Gaps, unfilled)
	if err := apply.MergeInto(ctx, o.Path, o.Sets...); err != nil {
		return err
	}
	m.record.follow(append([]change.Set{start.Set}, o.Sets...)...)
	err = ignored.Copy(ctx, made, o.Clean || o.Start != "")
	m.record.Included, m.record.Exposed = ignored.Copied, ignored.Exposed
	m.Warnings = append(m.Warnings, ignored.Warnings...)
	return err
}

func (m *Made) checkOut(ctx context.Context, c git.Checkout) (made git.Checkout, err error) {
	if err := m.register(ctx, c); err != nil {
		return made, err
	}
	made, ok := git.Locate(m.record.Path)
	if !ok || made.Root != m.record.Path {
		return made, fmt.Errorf("git made no worktree at %q", m.record.Path)
	}
	if err := errors.Join(pinWorkTree(made), copyKeys(c, made.GitDir)); err != nil {
		return made, err
	}
	_, err = made.Git(ctx, checkOutHead...)
	return made, err
}

// register writes the record before git makes anything, and only once the branch
// is known to be free: whatever an unready record names is ours to remove.
func (m *Made) register(ctx context.Context, c git.Checkout) error {
	r := m.record
	held, err := lockRepository(ctx, r.Path)
	if err != nil {
		return err
	}
	defer held.Release()
	head := []string{"--detach"}
	if r.Branch != "" {
		commits, err := c.Resolve(ctx, blockingRefs(r.Branch)...)
		if err == nil {
			err = checkFree(r.Branch, commits)
		}
		if err != nil {
			return err
		}
		head = []string{"--no-track", "-b", r.Branch}
	}
	m.Fresh = true
	if err := r.write(making); err != nil {
		return err
	}
	_, err = git.In(c.Root).With("worktree", "add", "--quiet", "--no-checkout").With(head...).Git(ctx, r.Path, r.Base)
	return err
}
