package space

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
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
	held, err := lockSpace(ctx, FolderAbove(o.Path, c.Root, o.Repos))
	if err != nil {
		return nil, err
	}
	m := &Made{Dir: dir, held: held}
	if m.record, err = Open(o.Path); err == nil {
		if err = m.record.checkOrigin(c); err == nil && !SameRepos(m.record.Repos, o.Repos) {
			err = m.record.errOtherRepos()
		} else if err == nil {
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
func (m *Made) SetCommands(shell, setup, teardown string) error {
	if setup+teardown == "" {
		return nil
	}
	m.record.Shell, m.record.Setup, m.record.Teardown = shell, setup, teardown
	m.record.SetupDir = git.Name(strings.TrimPrefix(filepath.ToSlash(m.Dir[len(m.record.Path):]), "/"))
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
	m.record.Between = m.record.Above().List()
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
