// Package run is what a run is to its callers, wherever it executes. Every run
// has a folder on this machine, in which its backend leaves the result.
package run

import (
	"context"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/supervisor/space"
)

// Backend is one kind of place where runs execute.
type Backend interface {
	// Takes reports whether the request is for this backend.
	Takes(store journal.Store, req *contracts.Request) bool
	// Start creates a run and returns at once. After a refusal nothing is stored.
	// A flow's attempt is started under the flow's lock, so it must not connect
	// to anything: that is left to Launch, or to whoever next asks after the run.
	Start(ctx context.Context, store journal.Store, req contracts.Request, a Assignment) (*contracts.Started, error)
	// Open returns nil and no error if the run is another backend's.
	Open(folder journal.Folder) (Handle, error)
	// Release frees what other machines hold for those of the finished runs that
	// are this backend's. It returns the spaces, and why any run must stay.
	Release(ctx context.Context, runs []journal.Folder, terms Terms) ([]space.Released, map[journal.Folder]string)
	// ReleaseNamed removes the space of that name on another machine, which the
	// last such of the runs had. If none did, the error is space.ErrNoSpace.
	ReleaseNamed(ctx context.Context, runs []journal.Folder, name string, force bool) (space.Released, error)
	// Admit returns a host's entry with all filled in that the user's settings could later change. With check
	// it also refuses a host on which no run could start. It creates nothing.
	Admit(ctx context.Context, name string, via host.Entry, check bool) (host.Entry, error)
	// Examine says whether a host is fit for runs. via is the config's entry for it, if any.
	Examine(ctx context.Context, name string, via *host.Entry) (printed.Doctor, error)
}

// Terms say what a Release removes: by default the spaces whose work is safe.
type Terms struct {
	// Runs removes the runs' files too.
	Runs bool
	// Force removes a space whatever it holds.
	Force  bool
	DryRun bool
	// Quick leaves alone the runs that only a new pod could reach, with the reason PutOff.
	Quick bool
	// Offline only judges the work. It is for runs that their offline handles do not keep.
	Offline bool
}

// PutOff is why a quick Release has left a run. Many are best released together.
const PutOff = "it is in a cluster"

// Handle is one run. It is for one goroutine at a time.
type Handle interface {
	Execution
	Work
	ID() string
	// Metadata is what the run was started with.
	Metadata() *contracts.Meta
	// Offline returns a handle whose Status, Refresh, Await and Collect connect to nothing.
	Offline() Handle
}

// Execution is a run up to its result.
type Execution interface {
	// Launch finishes the Start of a flow's attempt, given what that returned.
	Launch(ctx context.Context, started *contracts.Started) (*contracts.Started, error)
	// Look returns the run's row in a list. It connects to nothing and changes nothing.
	Look() contracts.Listed
	// Status reports how the run stands now.
	Status(ctx context.Context) (*contracts.Report, error)
	// Refresh brings the logs in the run's folder up to date.
	Refresh(ctx context.Context) error
	// Await returns once the run has a result, or with ctx's error.
	Await(ctx context.Context) error
	// Follow is Await for one who reads the logs as they grow.
	Follow(ctx context.Context) error
	// Collect returns the result, and recovers a lost run. With wait it first waits
	// for as long as ctx lasts. With no result the error is Pending or OutOfReach.
	Collect(ctx context.Context, wait bool) (*status.Stored, error)
	// Cancel stops the run and returns once it has a result.
	Cancel(ctx context.Context) error
	// GiveUp writes a result for a run whose machine does not answer a Cancel.
	GiveUp() error
}

// Work is what a run leaves behind.
type Work interface {
	// Changes returns what the finished run changed; with cumulative, together
	// with the earlier runs of its space.
	Changes(ctx context.Context, cumulative bool) (change.Set, error)
	// Worktree returns the run's space if that is on this machine, or else nil.
	Worktree() *contracts.Space
	// ReleaseSpace removes that space, which must not be nil, if its runs and the options allow it.
	ReleaseSpace(ctx context.Context, o space.ReleaseOptions) (space.Released, error)
	// SetApplied notes whether the cumulative changes are in the user's tree.
	SetApplied(ctx context.Context, applied bool) error
	// Applied reports whether set, its cumulative change, has been noted as applied or as not wanted.
	Applied(ctx context.Context, set change.Set) bool
	// Disown notes that a flow's patch has the work, or that it is not wanted, so
	// that Release may take it.
	Disown() error
	// Keeps says why the run must outlive a prune, or is empty.
	Keeps() string
}
