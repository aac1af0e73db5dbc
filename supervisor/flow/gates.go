package flow

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
)

// Gates returns the gates that await an answer, or with all the answered ones too.
func (f *Flow) Gates(ctx context.Context, all bool) ([]contracts.Gate, error) {
	gates := []contracts.Gate{}
	err := f.Sync(ctx)
	for _, t := range f.tasks {
		for _, g := range t.gates {
			if all || g.open() && f.terminal == nil {
				gates = append(gates, g.Gate)
			}
		}
	}
	return gates, err
}

// OpenGate holds a task that has not started.
func (f *Flow) OpenGate(ctx context.Context, name string, q contracts.Question) (opened *contracts.Gate, err error) {
	err = f.coordinate(ctx, "open a gate", func() error {
		t, err := f.findTask(name)
		if err != nil {
			return err
		}
		if err := cmp.Or(f.mustBeUnfinished("open a gate"), checkText("--question", q.Question, true), checkMessage("", "", q.Options)); err != nil {
			return err
		}
		if t.latest() != nil || t.completed() {
			return contracts.Refusef("%s has started already, and a gate only holds a task that has not", name)
		}
		q.Options = append([]string{}, q.Options...)
		e := f.openGate(t, q, gateByHand)
		opened = e.Gate
		return f.commit(*e)
	})
	return opened, err
}

// ResolveGate answers a gate, or with reject fails its task. Repeating the same
// decision is harmless.
func ResolveGate(ctx context.Context, store journal.Store, id, resolution string, reject bool) (*contracts.Gate, error) {
	f, err := findOwner(store, id, "gate", "`delegate gate list FLOW_ID` shows a flow's gates", func(f *Flow) (bool, error) { return f.gate(id) != nil, nil })
	if err != nil {
		return nil, err
	}
	g := f.gate(id)
	return &g.Gate, f.coordinate(ctx, "resolve a gate", func() (err error) {
		if err := checkText("--resolution", resolution, !reject); err != nil {
			return err
		}
		if !reject {
			if resolution, err = pickOption(g.Options, resolution); err != nil {
				return err
			}
		}
		switch {
		case !g.open() && g.Rejected == reject && contracts.Value(g.Resolution) == resolution:
			return nil
		case g.Rejected && (f.scheduled() || f.mustBeUnfinished("") != nil):
			return contracts.Refusef("%s has been rejected already; %s asks again", id, f.command("retry", g.Task))
		case g.Rejected:
			return contracts.Refusef("%s has been rejected already; `delegate task update %s %s --state pending` asks again", id, f.ID(), g.Task)
		case !g.open():
			return contracts.Refusef("%s has been answered already, with %q", id, plaintext.Cut(*g.Resolution, 200))
		case f.byName[g.Task] == nil || !slices.Contains(f.byName[g.Task].gates, g):
			return contracts.Refusef("%s belongs to a task that was abandoned by a reset", id)
		}
		if err := f.mustBeUnfinished("resolve a gate"); err != nil {
			return err
		}
		return f.commit(contracts.FlowEntry{Step: contracts.GateResolved, Gate: &contracts.Gate{GateID: id, Task: g.Task, Resolution: contracts.OrNull(resolution), Rejected: reject}})
	})
}

// pickOption returns the option that an answer means, or with no options the answer.
func pickOption(options []string, answer string) (string, error) {
	if len(options) == 0 || slices.Contains(options, answer) {
		return answer, nil
	}
	if i := slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(option, strings.TrimSpace(answer)) }); i >= 0 {
		return options[i], nil
	}
	return "", contracts.Refusef("%q is not one of the options; answer with one of: %s", plaintext.Cut(answer, 80), plaintext.OneLine(strings.Join(options, ", "), 400))
}
