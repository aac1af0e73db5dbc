package finished

import (
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/land"
)

// MayLand has the objections of `apply`.
func (w *Work) MayLand(ctx context.Context, p *land.Piece, o land.Options) error {
	refuse := func(why, flag string) error {
		return contracts.Errorf[contracts.Rejected]("%s %s; read it with `delegate review %[1]s`, or land it as it is with %[3]s",
			p.ShortID, why, flag)
	}
	if same, err := w.cameFrom(ctx, p.Checkout, true); err != nil {
		return err
	} else if !same {
		return contracts.Refusef("%s is no longer the repository that %s came from; `delegate apply --cwd` takes it elsewhere",
			w.Origin, p.ShortID)
	}
	objections, _ := w.againstOtherRuns(ctx, w.Runs(), ApplyOptions{AllowTestChanges: o.AllowTestChanges})
	if paths := w.unclaimed(); len(paths) > 0 {
		objections = append(objections, "worked in your checkout, and its agent does not name "+plaintext.Some(paths)+
			", so those changes may be yours")
	}
	switch onlyTests := w.FailedOnlyOriginalTests(); {
	case o.Branch == "" && o.To == nil && p.NeedsBranch() != nil:
		return p.NeedsBranch()
	case o.Force:
	case p.Discarded:
		return refuse("has been discarded", "--force")
	case onlyTests && !o.AllowTestChanges:
		return refuse("passes its checks only with its changes to the tests", "--allow-test-changes")
	case w.Shortfall != "" && !onlyTests:
		return refuse("is not accepted: "+strings.TrimSuffix(w.Shortfall, "."), "--force")
	case len(objections) > 0:
		return refuse(strings.Join(objections, ", and "), "--force")
	}
	return nil
}

// unclaimed returns the paths of the work that the user may have changed while an agent was in their checkout.
func (w *Work) unclaimed() (paths []string) {
	for _, r := range w.Runs() {
		if r.Space == nil {
			paths = append(paths, status.Unclaimed(r, disk.RealPath)...)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(w.Set.Paths(), func(path string) bool {
		_, found := slices.BinarySearch(paths, path)
		return !found
	})
}

// DescribeChecks gives a piece its own checks. Those of a flow's tasks were each for one stage of the work.
func (w *Work) DescribeChecks(p *land.Piece) (err error) {
	if w.FlowHandle == nil || w.Item != nil || w.Flow.VerifyRunID != nil {
		if err := p.CheckAsRun(w.Store, w.Runs()); err != nil || w.FlowHandle == nil {
			return err
		}
	}
	spec := contracts.Task{Layer: w.FlowHandle.Meta.Plan.Layer}
	if w.Item != nil {
		spec, err = w.FlowHandle.ItemSpec(w.Item.Name)
	}
	spec.Setup, spec.Teardown = plan.SetupOf(&w.FlowHandle.Meta.Plan, spec)
	p.CheckAsPlanned(w.FlowHandle.Meta, spec.Layer)
	return err
}
