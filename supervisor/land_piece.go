package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/land"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// LandingPiece returns the latest version of a run's, a flow's or an item's work, as it would land. Its Refusal says why it may not.
func (d *Service) LandingPiece(ctx context.Context, id string, o LandOptions) (*land.Piece, error) {
	found, err := d.Pieces(ctx, id)
	if err != nil {
		return nil, err
	}
	listed := found[0]
	p := &land.Piece{
		ID: listed.ID, ShortID: listed.ShortID, Version: listed.Version(), Branch: contracts.Value(listed.Branch),
		Message: contracts.Value(listed.Message), Title: listed.Title, Summary: listed.Summary, Issue: listed.Issue,
		Discarded: listed.State == contracts.ItemDiscarded, Report: listed.ItemReport,
	}
	var there bool
	if p.Checkout, there = git.At(contracts.Value(listed.Checkout)); !there || listed.Checkout == nil {
		return nil, contracts.Refusef("%s did not come from a git repository, or that is gone; `delegate diff %[1]s` shows any patch",
			p.ShortID)
	}
	if !listed.Ended {
		p.Refusal = contracts.Errorf[contracts.Pending]("%s is still under way; `delegate wait %[1]s` waits for it", p.ShortID)
		return p, nil
	}
	w, err := d.listedWork(ctx, listed)
	if err != nil {
		return nil, err
	}
	// Once a space is gone, only its runs say which was the last.
	if w.run != nil {
		if later := w.laterRuns(); len(later) > 0 {
			return d.LandingPiece(ctx, later[len(later)-1].ID(), o)
		}
	}
	if len(listed.Paths) == 0 {
		p.Refusal = contracts.Errorf[contracts.Rejected]("%s has changed nothing, so there is nothing to land; "+
			"`delegate collect %[1]s` says what it did", p.ShortID)
		return p, nil
	}
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	p.Patch = *w.set
	if listed.Isolated {
		p.Base = w.base
	}
	if listed.State != contracts.ItemLanded {
		p.Refusal = w.mayLand(ctx, listed, p, o)
	}
	if w.item == nil {
		p.Describe(contracts.Value(w.Flow).Objective, w.runs())
	}
	return p, w.describeChecks(p)
}

// listedWork is work that does not wait for an item's spaces to go, since its landing may be what they wait for.
func (d *Service) listedWork(ctx context.Context, listed *Piece) (w *work, err error) {
	if listed.Name == "" {
		return d.work(ctx, listed.ID)
	}
	w = &work{service: d, id: listed.ID, item: &listed.ItemReport, origin: *listed.Checkout, base: listed.Base}
	w.Outcome = &Outcome{Flow: &contracts.Flow{}}
	if !listed.Accepted {
		w.Shortfall = cmp.Or(contracts.Value(listed.Detail), "it is "+string(listed.State))
	}
	w.flow, err = d.Flow(listed.ID)
	return w, err
}

// mayLand has the objections of `apply`.
func (w *work) mayLand(ctx context.Context, listed *Piece, p *land.Piece, o LandOptions) error {
	refuse := func(why, flag string) error {
		return contracts.Errorf[contracts.Rejected]("%s %s; read it with `delegate review %[1]s`, or land it as it is with %[3]s",
			p.ShortID, why, flag)
	}
	if err := w.service.CheckEdits(ctx, p.ID); err != nil {
		return err
	}
	if same, err := w.cameFrom(ctx, p.Checkout, true); err != nil {
		return err
	} else if !same {
		return contracts.Refusef("%s is no longer the repository that %s came from; `delegate apply --cwd` takes it elsewhere",
			w.origin, p.ShortID)
	}
	objections, _ := w.againstOtherRuns(ctx, w.runs(), ApplyOptions{AllowTestChanges: o.AllowTestChanges})
	switch onlyTests := w.failedOnlyOriginalTests(); {
	case p.Branch == "" && o.Branch == "" && o.To == nil:
		return contracts.Refusef("%s began on no branch, or before branches were recorded; name the one to land on with --branch",
			p.ShortID)
	case o.Force:
	case listed.State == contracts.ItemDiscarded:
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

// describeChecks gives a piece its own checks. Those of a flow's tasks were each for one stage of the work.
func (w *work) describeChecks(p *land.Piece) (err error) {
	if w.flow == nil || w.item != nil || w.Flow.VerifyRunID != nil {
		if err := p.CheckAsRun(w.service.store, w.runs()); err != nil || w.flow == nil {
			return err
		}
	}
	spec := contracts.Task{Layer: w.flow.Meta.Plan.Layer}
	if w.item != nil {
		spec, err = w.flow.ItemSpec(w.item.Name)
	}
	spec.Setup, spec.Teardown = plan.SetupOf(&w.flow.Meta.Plan, spec)
	p.CheckAsPlanned(w.flow.Meta, spec.Layer)
	return err
}

// works is the Service as a land.Works.
type works struct{ *Service }

func (d works) Piece(ctx context.Context, id string, o LandOptions) (*land.Piece, error) {
	return d.LandingPiece(ctx, id, o)
}

func (d works) Stands(ctx context.Context, p *land.Piece) error {
	found, err := d.Pieces(ctx, p.ID)
	if err != nil {
		return err
	}
	if now := found[0]; !now.Ended || now.Version() != p.Version || now.State == contracts.ItemDiscarded && !p.Discarded {
		return errors.New("it was reworked or discarded while it was being checked")
	}
	return d.CheckEdits(ctx, p.ID)
}

func (d works) SendBack(ctx context.Context, id string, again contracts.Again) (string, error) {
	started, err := d.Continue(ctx, id, again)
	return contracts.Value(started).FlowID, err
}

func (d works) Await(ctx context.Context, id string) error {
	_, err := d.Collect(ctx, id, Forever)
	return cmp.Or(ctx.Err(), err)
}

func (d works) Release(ctx context.Context, landing contracts.Landing) (warnings []string) {
	if err := d.release(ctx, landing); err != nil {
		return []string{landing.ShortID + " has landed, but " + err.Error()}
	}
	return nil
}

// MarkLanded records that a version has landed by some other way, and frees its space.
func (d *Service) MarkLanded(ctx context.Context, landing contracts.Landing) error {
	if err := land.Write(d.store, landing); err != nil {
		return err
	}
	return d.release(ctx, landing)
}

func (d *Service) release(ctx context.Context, landing contracts.Landing) error {
	found, err := d.Pieces(ctx, landing.ID)
	if err != nil {
		return err
	}
	listed := found[0]
	if listed.ID != landing.ID || listed.Name == "" && listed.Version() != landing.Version {
		return errors.New("its space stays, for it has later work")
	}
	if err := d.noteLanded(ctx, listed, landing); err != nil {
		return err
	}
	for _, h := range run.InSpaces(d.store, listed.Runs) {
		_, kept := h.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: listed.Name != "", KeepRetained: true})
		if !errors.Is(kept, space.ErrNoSpace) {
			err = errors.Join(err, kept)
		}
	}
	if !journal.IsFlow(listed.ID) {
		// What a host cannot free now, `prune` does.
		run.Release(ctx, []journal.Folder{d.store.Folder(listed.ID)}, run.Terms{})
	}
	return err
}

func (d *Service) noteLanded(ctx context.Context, listed *Piece, landing contracts.Landing) error {
	if !journal.IsFlow(listed.ID) {
		h, err := d.open(listed.ID)
		if err != nil {
			return err
		}
		return errors.Join(h.SetApplied(ctx, true), h.Disown())
	}
	noted := func(it contracts.ItemReport) bool { return it.ID == listed.ID && it.State == contracts.ItemLanded }
	f, err := d.Flow(listed.ID)
	switch {
	case err != nil:
		return err
	case listed.Name == "":
		return f.SetApplied(ctx, true)
	case slices.ContainsFunc(f.Items(), noted):
		return nil
	}
	return f.SetTaken(ctx, listed.Name, landing.Version, contracts.ItemLanded, *landing.Commit)
}
