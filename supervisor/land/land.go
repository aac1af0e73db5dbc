package land

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/land/worktree"
	"delegate/supervisor/space"
)

// Options are the flags of `land`.
type Options struct {
	All, Fix, Batch, Push, PR bool
	Force, AllowTestChanges   bool
	// Message replaces the piece's commit message. Edit, if set, is given each message and returns the one to use.
	Message string
	Edit    func(message string) (string, error)
	// Verify has further checks.
	Verify []string
	// Branch is the branch to land on, if not the one that the work began on.
	Branch string
	// Version, if set, refuses any other version of the piece.
	Version string
	// To, if set, takes the commits in place of a branch of this repository.
	To Destination
	// Tell, if set, is told of each slow step.
	Tell func(string)
}

// Destination is where commits go. A piece that goes to any but a local branch is not marked as landed.
type Destination interface {
	// Tip returns the commit to put a piece on. It may replace the piece's Patch.
	Tip(ctx context.Context, p *Piece) (string, error)
	// Branch names, after Tip, the branch that a commit with this subject would go to.
	Branch(p *Piece, subject string) string
	// Move goes from that tip to the piece's checked commit. ErrMoved has it go again, and a *contracts.LeftOut leaves it out.
	// It is also called, with Already, if the tip has the work.
	Move(ctx context.Context, p *Piece, tip string, landing *contracts.Landing) error
}

// ErrMoved means that a tip is no longer where it was.
var ErrMoved = branch.ErrMoved

// Works is what landing needs of the runs and flows that pieces come from.
type Works interface {
	// Piece returns the latest version of the work behind any of its ids.
	Piece(ctx context.Context, id string, o Options) (*Piece, error)
	// Stands returns an error if the piece has been reworked or discarded since.
	Stands(ctx context.Context, p *Piece) error
	// Release notes that a version has landed, and frees its space. It may be repeated.
	Release(ctx context.Context, landing contracts.Landing) (warnings []string)
	// SendBack has the work's author go on with it, and returns the id to Await.
	SendBack(ctx context.Context, id string, again contracts.Again) (string, error)
	Await(ctx context.Context, id string) error
}

// job is a piece on its way.
type job struct {
	*Piece
	// message is what is committed, and edited is true once the user has had their say in it.
	message string
	edited  bool
	// result is final once it has a Commit or a LeftOut.
	result contracts.Landing
	// takenOff has the commits of an earlier landing of this version that their branches no longer have.
	// For work in several repositories, done has the others, also those of a landing that was cut short.
	takenOff map[git.Name]contracts.LandedRepo
	done     []contracts.LandedRepo
	// tries counts the times that the tip moved under it.
	tries int
}

func (j *job) open() bool { return j.result.Commit == nil && j.result.LeftOut == nil }

// doneIn returns the commit with which the job has landed in one repository, or "".
func (j *job) doneIn(prefix git.Name) string {
	if i := slices.IndexFunc(j.done, func(r contracts.LandedRepo) bool { return r.Prefix == string(prefix) }); i >= 0 {
		return j.done[i].Commit
	}
	return ""
}

// landing is one use of the command.
type landing struct {
	Options
	store journal.Store
	works Works
	// here is a repository that all of the pieces have, and users the checkouts in which any is committed, by their roots.
	here   git.Checkout
	users  map[string]*worktree.User
	jobs   []*job
	report *contracts.Landed
	// tree is open while the locks are held, for pieces of the repositories that treeFor names.
	tree    *worktree.Tree
	treeFor string
}

// Land lands pieces that each have c's repository, in order. If any is left out it returns both the report and an error.
func Land(ctx context.Context, store journal.Store, works Works, c git.Checkout, pieces []*Piece, o Options) (*contracts.Landed, error) {
	report := &contracts.Landed{Pieces: []contracts.Landing{}, Pushed: []string{}, Warnings: []string{}}
	l := &landing{Options: o, store: store, works: works, here: c, users: map[string]*worktree.User{}, report: report}
	if err := l.admit(ctx, pieces); err != nil {
		return nil, err
	}
	err := l.drain(ctx)
	for _, j := range l.jobs {
		if err == nil && o.Fix {
			err = l.fix(ctx, j)
		}
	}
	if err == nil && o.Push {
		err = l.push(ctx)
	}
	left := 0
	for _, j := range l.jobs {
		if j.result.LeftOut != nil {
			left++
		}
		if !j.open() {
			report.Pieces = append(report.Pieces, j.result)
		}
	}
	if err != nil && len(report.Pieces) == 0 {
		return nil, err
	} else if err == nil && left > 0 {
		err = contracts.Errorf[contracts.Rejected]("%d of %d did not land; `delegate todo` shows what to do", left, len(l.jobs))
	}
	return report, err
}

// drain takes its turn, finishes what a killed landing left, and lands or leaves out every open job.
func (l *landing) drain(ctx context.Context) error {
	held, release, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	defer l.startGuard(held)()
	defer l.closeTree(ctx)
	if err := l.recover(ctx, held); err != nil {
		return err
	}
	l.skipLanded(ctx)
	for {
		group := l.nextGroup()
		if len(group) == 0 {
			return nil
		}
		if err := l.attempt(ctx, group); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
}

// nextGroup returns the first open job, and under Batch the later ones that can be checked with it.
func (l *landing) nextGroup() (group []*job) {
	for _, j := range l.jobs {
		switch {
		case !j.open():
		case len(group) == 0:
			group = append(group, j)
		case l.Batch && l.To == nil && l.route(j) == l.route(group[0]):
			group = append(group, j)
		}
	}
	return group
}

// openTree opens the tree for a job's repositories, unless that is the open one.
func (l *landing) openTree(ctx context.Context, j *job) error {
	wanted := strings.Join(append(space.RepoValues(j.Checkout.Root, j.Beside), j.Checkout.Root), "\x00")
	if l.tree != nil && l.treeFor == wanted {
		return nil
	}
	l.closeTree(ctx)
	tree, err := worktree.Open(ctx, j.Checkout, j.Beside, lockPath(j.Checkout), l.store)
	l.tree, l.treeFor = tree, wanted
	return err
}

func (l *landing) closeTree(ctx context.Context) {
	if l.tree != nil {
		l.tree.Close(ctx)
		l.warn(l.tree.Warnings...)
	}
	l.tree = nil
}

func (l *landing) tell(format string, args ...any) {
	if l.Tell != nil {
		l.Tell(fmt.Sprintf(format, args...))
	}
}

func (l *landing) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(l.report.Warnings, warning) {
			l.report.Warnings = append(l.report.Warnings, warning)
		}
	}
}
