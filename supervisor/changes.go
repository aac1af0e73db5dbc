package supervisor

import (
	"cmp"
	"context"
	"math"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/finished"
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
	find := d.latestWork
	if o.Attempt && o.Cumulative {
		return p, contracts.Refusef("--attempt shows one run's change, and --cumulative all of the work; drop one")
	} else if o.Attempt {
		find = d.attempt
	}
	w, err := find(ctx, id)
	switch {
	case err != nil:
	case o.Attempt:
		p.Set, err = w.RunHandle.Changes(ctx, false)
	case o.Cumulative || w.Flow != nil:
		err = w.Load(ctx)
	default:
		p.Set, err = w.SteeredChanges(ctx)
	}
	if err != nil {
		return p, err
	}
	var held []git.Name
	if checkout, ok := git.Locate(w.Origin); ok && !o.Attempt && (w.Set != nil || w.Load(ctx) == nil) {
		// A patch can be read without its repository.
		held, _ = w.Destroyed(ctx, checkout)
	}
	if o.Cumulative || w.Flow != nil {
		p.Set = w.Set.Without(held)
	} else if w.Set != nil && w.Set.Without(held).Digest() != p.Digest() {
		p.Warnings = append(p.Warnings, "this is one run's change; `delegate diff "+id+" --cumulative` shows what `apply` would bring")
	}
	if len(held) > 0 {
		p.Warnings = append(p.Warnings, finished.HeldWarning(held))
	}
	if w.Set != nil {
		if _, left := w.Writable(); len(left) > 0 {
			p.Warnings = append(p.Warnings, finished.ReadOnlyWarning(left))
		}
	}
	if o.Tests {
		p.Set = w.TestSide(p.Set)
	}
	p.Warnings = append(p.Warnings, omissions(p.Set)...)
	return p, nil
}

func omissions(set change.Set) (warnings []string) {
	for _, path := range set.Omitted() {
		warnings = append(warnings, path+" changed, and is left out of the patch: it is over 64 MiB or could not be read")
	}
	return warnings
}

// Text gives the patch as it is printed, or with stat its summary. With most above
// zero it keeps only so many bytes, and cut says whether there were more.
func (p Patch) Text(ctx context.Context, id string, stat bool, most int) (_ contracts.Patch, cut bool, err error) {
	write := p.WritePatch
	if stat {
		write = p.WriteStat
	}
	text := plaintext.Head{Limit: cmp.Or(most, math.MaxInt)}
	if err := write(ctx, &text); err != nil && !text.Full {
		return contracts.Patch{}, false, err
	}
	return contracts.Patch{
		ID: id, Paths: p.Paths(), Omitted: append([]string{}, p.Omitted()...), Gaps: append([]string{}, p.Gaps...),
		Warnings: append([]string{}, p.Warnings...), Text: text.String(),
	}, text.Full, nil
}
