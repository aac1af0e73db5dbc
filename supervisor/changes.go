package supervisor

import (
	"cmp"
	"context"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
)

// Patch is work as it is shown for review.
type Patch struct {
	change.Set
	// Warnings say what it lacks, and how it differs from what `apply` would bring.
	Warnings []string
}

// DiffOptions are the flags of `diff`.
type DiffOptions struct {
	// Cumulative asks for exactly what `apply` would bring, as a flow always gives.
	Cumulative bool
	// Attempt asks for one run's change alone, whatever has become of it.
	Attempt bool
	// Tests leaves out all but the test side.
	Tests bool
}

// Changes returns what a finished run or flow changed.
func (d *Service) Changes(ctx context.Context, id string, o DiffOptions) (p Patch, err error) {
	find := d.work
	if o.Attempt && o.Cumulative {
		return p, contracts.Refusef("--attempt shows one run's change, and --cumulative all of the work; drop one")
	} else if o.Attempt {
		find = d.attempt
	}
	w, err := find(ctx, id)
	switch {
	case err != nil:
	case o.Attempt:
		p.Set, err = w.run.Changes(ctx, false)
	case o.Cumulative || w.Flow != nil:
		err = w.load(ctx)
	default:
		p.Set, err = w.steeredChanges(ctx)
	}
	if err != nil {
		return p, err
	}
	var held []git.Name
	if checkout, ok := git.Locate(w.origin); ok && !o.Attempt && (w.set != nil || w.load(ctx) == nil) {
		// A patch can be read without its repository.
		held, _ = w.destroyed(ctx, checkout)
	}
	if o.Cumulative || w.Flow != nil {
		p.Set = w.set.Without(held)
	} else if w.set != nil && w.set.Without(held).Digest() != p.Digest() {
		p.Warnings = append(p.Warnings, "this is one run's change; `delegate diff "+id+" --cumulative` shows what `apply` would bring")
	}
	if len(held) > 0 {
		p.Warnings = append(p.Warnings, heldWarning(held))
	}
	if o.Tests {
		p.Set = w.testSide(p.Set)
	}
	for _, path := range p.Omitted() {
		p.Warnings = append(p.Warnings, path+" changed, and is left out of the patch: it is over 64 MiB or could not be read")
	}
	return p, nil
}

// work is a finished run or flow, as something to apply.
type work struct {
	*Outcome
	service *Service
	id      string
	// One of run and flow is set.
	run  run.Handle
	flow *flow.Flow
	// item is set if the work is one of that flow's items.
	item *contracts.ItemReport
	// origin is the checkout that it came from. base is the commit that it started from, unless it worked in place.
	origin, base string
	// set is all of its work, once load has been called.
	set *change.Set
}

func (d *Service) work(ctx context.Context, id string) (*work, error) {
	return d.exactWork(ctx, d.Latest(id))
}

func (d *Service) exactWork(ctx context.Context, id string) (w *work, err error) {
	w = &work{service: d, id: id}
	if w.Outcome, err = d.Collect(ctx, id, 0); err != nil {
		return nil, err
	}
	if journal.IsFlow(id) {
		if w.flow, err = d.Flow(id); err == nil {
			w.origin, w.base = w.flow.Meta.Checkout, w.flow.Meta.Base
		}
		if err == nil && w.flow.ItemID() != "" {
			w.item = &w.Flow.Items[0]
			w.base = w.item.Base
		}
		return w, err
	}
	w.origin, w.base = contracts.Value(w.Run.Checkout), contracts.Value(w.Run.Space).Base
	w.run, err = d.open(id)
	return w, err
}

// testSide keeps the paths that any of the work's runs found on the test side.
func (w *work) testSide(set change.Set) change.Set {
	tests := map[string]bool{}
	for _, file := range contracts.Value(w.item).Changes {
		tests[file.Path], tests[file.From] = file.Test, file.Test
	}
	for _, r := range w.runs() {
		proof := contracts.Value(r.Proof)
		for _, path := range slices.Concat(proof.ChangedTests, proof.DeletedTests) {
			tests[path] = true
		}
		for _, file := range r.Changes {
			if file.Test {
				tests[file.Path], tests[file.From] = true, true
			}
		}
	}
	return set.Only(func(c change.File) bool { return tests[c.Path.Reported()] })
}

func (w *work) load(ctx context.Context) (err error) {
	var set change.Set
	switch {
	case w.item != nil && w.item.RunID != nil:
		// The item may have gone on since it was judged.
		set, err = w.flow.AttemptChanges(ctx, *w.item.RunID)
	case w.item != nil:
	case w.flow != nil:
		set, err = w.flow.Changes(ctx)
	case w.Run.Space == nil:
		set, err = w.steeredChanges(ctx)
	default:
		set, err = w.run.Changes(ctx, true)
	}
	if err == nil {
		w.set = &set
	}
	return err
}

// destroyed names the paths at which the work deletes or reverts what the user had not committed when it began.
func (w *work) destroyed(ctx context.Context, checkout git.Checkout) ([]git.Name, error) {
	if w.base == "" || len(w.set.Changes) == 0 {
		return nil, nil
	}
	commits, err := checkout.Resolve(ctx, cmp.Or(w.set.Upstream, w.base), "HEAD")
	if err != nil || cmp.Or(commits...) == "" {
		return nil, err
	}
	return gitstate.Destroyed(ctx, checkout, *w.set, cmp.Or(commits...))
}

func heldWarning(held []git.Name) string {
	return "the work deletes or reverts what you had not committed in " + git.Some(held...) +
		"; `apply` leaves that as you have it, unless you add --force"
}
