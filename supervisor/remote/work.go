package remote

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/apply"
)

// Changes returns what the finished run changed. Its journal names the host's
// folders, so the host has joined the changes of the earlier runs in its space.
func (r *Run) Changes(ctx context.Context, cumulative bool) (change.Set, error) {
	if cumulative && r.Has(wire.CumulativeDir) {
		return change.Load(r.Path(wire.CumulativeDir))
	}
	if _, err := change.Load(r.Path(journal.GitDir)); errors.Is(err, change.ErrUnmeasured) {
		if err := r.unanswered(); err != nil {
			return change.Set{}, err
		}
	}
	return local.Compose(ctx, []string{string(r.Folder)})
}

// unanswered is an error if the run was sent, and had to be ended without word from its host. It may have changed anything.
func (r *Run) unanswered() error {
	facts := run.Facts(r.Folder)
	switch why := cmp.Or(facts.Cancel, facts.CutOff, facts.Stop); {
	case !r.finished() || !r.Has(sentFile) || facts.Supervisor != nil || why == nil:
		return nil
	case r.inCluster():
		return contracts.Refusef("%s has no patch here: %s", r.ID(), why.Detail)
	}
	return contracts.Refusef("%s has no patch here: it was given up without an answer from its host, where any work of it remains", r.ID())
}

func (r *Run) Worktree() *contracts.Space { return nil }

func (r *Run) Disown() error { return r.SetApplied(context.Background(), true) }

// SetApplied also covers the earlier runs whose work is in this one's cumulative patch.
func (r *Run) SetApplied(_ context.Context, applied bool) error {
	errs := []error{r.setTaken(applied)}
	earlier, _ := journal.ReadJSON[[]string](r.Path(wire.EarlierFile)) // Most runs have none.
	for _, id := range earlier {
		folder, err := r.Store().Find(id)
		if err != nil {
			continue
		}
		if other := Open(folder); other != nil && other.Meta.Host == r.Meta.Host && other.Meta.Checkout == r.Meta.Checkout {
			errs = append(errs, other.setTaken(applied))
		}
	}
	return errors.Join(errs...)
}

func (r *Run) Applied(context.Context, change.Set) bool { return r.Has(takenFile) }

func (r *Run) setTaken(taken bool) error {
	if taken {
		return r.touch(takenFile)
	}
	if err := disk.RemoveAll(r.Path(takenFile)); err != nil {
		return err
	}
	return journal.Sync(string(r.Folder))
}

func (r *Run) Keeps() string {
	switch {
	case r.offline && r.heldThere():
		return "it is on another host"
	case !r.finished():
		return "its result is still on " + r.Meta.Host + "; `delegate collect " + r.ID() + "` fetches it"
	case r.Has(sentFile):
		return "" // Release judges it.
	}
	return local.Damage(r.Folder)
}

// heldThere reports whether the host may have something of the run that stays until we ask.
// One that is reached by ssh removes a freed run by itself.
func (r *Run) heldThere() bool {
	if r.inCluster() {
		return r.hasJob() || r.onClaim() && !r.Has(removedFile)
	}
	return r.Has(sentFile) && !r.Has(freedFile)
}

// Space returns the host's space of a finished run, or else the zero Space.
func (r *Run) Space() contracts.Space {
	stored, err := run.ReadResult(r.Folder)
	if err != nil {
		return contracts.Space{}
	}
	return contracts.Value(stored.Space)
}

// unsavedWork says what would be lost with a finished run, or is empty.
func (r *Run) unsavedWork(ctx context.Context) string {
	if r.Has(takenFile) || !r.Has(sentFile) {
		return ""
	}
	remedy := "; apply it, or drop it with " + wire.DropCommand(r.Meta.Checkout, r.Space().Name)
	set, err := r.Changes(ctx, true)
	if err != nil && !r.Has(journal.GitDir) || err == nil && len(set.Paths()) == 0 {
		// There is nothing here to lose, and the host guards what it has.
		return ""
	} else if err != nil {
		return "it holds work that cannot be read (" + err.Error() + ")" + remedy
	}
	// The user may have brought it over some other way.
	if due, err := apply.Apply(ctx, r.ID(), set, r.Meta.Checkout, true); err != nil || len(due.Changed) > 0 {
		return "it holds unapplied work" + remedy
	}
	return ""
}

// ReleaseSpace does nothing: Backend.Release frees a space on a host.
func (r *Run) ReleaseSpace(context.Context, space.ReleaseOptions) (space.Released, error) {
	return space.Released{}, nil
}

// DropSpace removes the run's space on its host, as a user asks. Unless forced, its work must have been taken.
func (r *Run) DropSpace(ctx context.Context, force bool) (space.Released, error) {
	if why := r.unsavedWork(ctx); why != "" && !force {
		return space.Released{}, contracts.Refusef("the space of %s on %s stays, for %s", r.ID(), r.Meta.Host, why)
	}
	got, err := r.link().release(ctx, []*Run{r}, run.Terms{Force: force})
	if err != nil {
		return space.Released{}, err
	}
	if why := got.Kept[r.ID()]; why != "" {
		return space.Released{}, contracts.Refusef("on %s: %s", r.Meta.Host, plaintext.OneLine(why, 1000))
	}
	if len(got.Spaces) == 0 {
		return space.Released{Space: r.Space(), Dropped: []string{}}, r.Disown() // It had gone already.
	}
	return got.Spaces[0], r.Disown()
}

// Release asks all the runs' hosts at once, each in one connection.
func (Backend) Release(ctx context.Context, folders []journal.Folder, t run.Terms) ([]space.Released, map[journal.Folder]string) {
	keeps := map[journal.Folder]string{}
	byHost := map[link][]*Run{}
	for _, folder := range folders {
		if !folder.Has(sentFile) && !folder.Has(podFile) && !journal.Exists(folder.Store().Work(jobsDir, folder.ID())) {
			continue
		}
		if r := Open(folder); r != nil {
			keeps[folder] = r.unsavedWork(ctx)
			if keeps[folder] == "" && !t.Offline {
				l := r.link()
				byHost[l] = append(byHost[l], r)
			}
		}
	}
	var spaces []space.Released
	var mu sync.Mutex // guards spaces and keeps
	var all sync.WaitGroup
	for l, runs := range byHost {
		all.Go(func() {
			got, err := l.release(ctx, runs, t)
			host := runs[0].Meta.Host
			mu.Lock()
			defer mu.Unlock()
			for _, r := range runs {
				if err != nil {
					keeps[r.Folder] = err.Error() + "; if the host is gone for good, remove " + string(r.Folder)
				} else if why := got.Kept[r.ID()]; why == run.PutOff {
					keeps[r.Folder] = why
				} else if why != "" {
					keeps[r.Folder] = "on " + host + ": " + plaintext.OneLine(why, 1000)
				}
			}
			for _, s := range got.Spaces {
				s.Name = host + ":" + plaintext.OneLine(s.Name, 100)
				spaces = append(spaces, s)
			}
		})
	}
	all.Wait()
	slices.SortFunc(spaces, func(a, b space.Released) int { return cmp.Compare(a.Name, b.Name) })
	return spaces, keeps
}

// releaseTimeout ends a release on a host that answers and gets nowhere. A teardown may take five minutes.
const releaseTimeout = 7 * time.Minute

// askRelease asks the host that some runs share.
func askRelease(ctx context.Context, runs []*Run, t run.Terms, dial func(context.Context) (*conn.Conn, error)) (wire.Released, error) {
	req := &wire.Release{Remove: t.Runs, Force: t.Force, DryRun: t.DryRun}
	for _, r := range runs {
		req.Runs = append(req.Runs, r.ID())
		if !r.Has(journal.GitDir) {
			req.Unfetched = append(req.Unfetched, r.ID())
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(releaseTimeout, cancel).Stop()
	c, err := dial(ctx)
	if err != nil {
		return wire.Released{}, err
	}
	defer c.Close()
	got, err := c.Call(wire.Request{Op: wire.OpRelease, Release: req}, nil, nil)
	if err == nil && got.Released == nil {
		err = c.Fail(wire.ErrGarbled)
	}
	return contracts.Value(got.Released), err
}
