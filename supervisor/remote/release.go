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
	"delegate/journal/plaintext"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/apply"
)

// releaseBound ends a release on a host that answers and gets nowhere. A teardown may take five minutes.
const releaseBound = 7 * time.Minute

// terms asks a host to release the spaces of runs whose work home has taken.
type terms struct {
	Runs []string `json:"runs"`
	// Unfetched are those among them of which home has no patch, as when it gave them up.
	Unfetched []string `json:"unfetched,omitempty"`
	// Remove takes the runs too, and leaves a space that has any other.
	Remove bool `json:"remove,omitempty"`
	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
}

// released is the host's answer. Kept says, by run, why it and its space stay.
type released struct {
	Spaces []space.Released  `json:"spaces"`
	Kept   map[string]string `json:"kept"`
}

// MarkTaken notes whether the run's cumulative work has been applied, or is not wanted.
func (r *Run) MarkTaken(taken bool) error {
	mark := func(r *Run) error {
		if taken {
			return r.mark(takenFile)
		}
		return errors.Join(removeIfThere(r.Path(takenFile)), journal.Sync(string(r.Folder)))
	}
	earlier, _ := journal.ReadJSON[[]string](r.Path(earlierFile)) // Most runs have none.
	errs := []error{mark(r)}
	for _, id := range earlier {
		if folder, err := r.Store().Find(id); err == nil {
			if other := Open(folder); other != nil && other.Meta.Host == r.Meta.Host && other.Meta.Checkout == r.Meta.Checkout {
				errs = append(errs, mark(other))
			}
		}
	}
	return errors.Join(errs...)
}

// Space returns the host's space of a run that is at home; nil if it had none.
func (r *Run) Space() *contracts.Space {
	stored, err := run.ReadResult(r.Folder)
	if err != nil {
		return nil
	}
	return stored.Space
}

// Holds says what work of a run that is at home would be lost with it, or is empty.
func (r *Run) Holds(ctx context.Context) string {
	if r.Has(takenFile) || !r.Has(sentFile) {
		return ""
	}
	remedy := "; apply it, or drop it with " + releaseCommand(r.Meta.Checkout, contracts.Value(r.Space()).Name)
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

// releaseCommand drops a space from any folder, though its name is known only in its checkout.
func releaseCommand(checkout, name string) string {
	return "`cd " + shellWord(checkout) + " && delegate space release " + shellWord(plaintext.OneLine(name, 100)) + " --force`"
}

// Release removes the run's space on its host. Unless forced, home must have taken its work.
func (r *Run) Release(ctx context.Context, force bool) (space.Released, error) {
	if why := r.Holds(ctx); why != "" && !force {
		return space.Released{}, contracts.Refusef("the space of %s on %s stays, for %s", r.ID(), r.Meta.Host, why)
	}
	got, err := release(ctx, []*Run{r}, terms{Force: force})
	switch why := got.Kept[r.ID()]; {
	case err != nil:
		return space.Released{}, err
	case why != "":
		return space.Released{}, contracts.Refusef("on %s: %s", r.Meta.Host, plaintext.OneLine(why, 1000))
	}
	return append(got.Spaces, space.Released{Space: contracts.Value(r.Space()), Dropped: []string{}})[0], r.MarkTaken(true)
}

// release asks the host that some runs share.
func release(ctx context.Context, runs []*Run, t terms) (released, error) {
	for _, r := range runs {
		if t.Runs = append(t.Runs, r.ID()); !r.Has(journal.GitDir) {
			t.Unfetched = append(t.Unfetched, r.ID())
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(releaseBound, cancel).Stop()
	c, err := dial(ctx, runs[0].address())
	if err != nil {
		return released{}, err
	}
	defer c.close()
	got, err := c.call(request{Op: opRelease, Release: &t}, nil, nil)
	if err == nil && got.Released == nil {
		err = c.fail(errGarbled)
	}
	return contracts.Value(got.Released), err
}

// releaseEach asks all the runs' hosts at once, each in one connection.
func releaseEach(ctx context.Context, runs []*Run, t terms) (spaces []space.Released, keeps map[journal.Folder]string) {
	keeps = map[journal.Folder]string{}
	byHost := map[address][]*Run{}
	for _, r := range runs {
		if keeps[r.Folder] = r.Holds(ctx); keeps[r.Folder] == "" && r.Has(sentFile) {
			byHost[r.address()] = append(byHost[r.address()], r)
		}
	}
	var mu sync.Mutex // guards spaces and keeps
	var all sync.WaitGroup
	for a, runs := range byHost {
		all.Go(func() {
			got, err := release(ctx, runs, t)
			mu.Lock()
			defer mu.Unlock()
			for _, r := range runs {
				if err != nil {
					keeps[r.Folder] = err.Error() + "; if the host is gone for good, remove " + string(r.Folder)
				} else if why := got.Kept[r.ID()]; why != "" {
					keeps[r.Folder] = "on " + a.host + ": " + plaintext.OneLine(why, 1000)
				}
			}
			for _, s := range got.Spaces {
				s.Name = a.host + ":" + plaintext.OneLine(s.Name, 100)
				spaces = append(spaces, s)
			}
		})
	}
	all.Wait()
	slices.SortFunc(spaces, func(a, b space.Released) int { return cmp.Compare(a.Name, b.Name) })
	return spaces, keeps
}
