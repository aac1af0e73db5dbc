package fold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// WithoutRun returns what a task whose needs are met comes to with no attempt, or nil if it is to have one.
func (h *History) WithoutRun(t *Task) *contracts.Decision {
	switch {
	// A person has told it something.
	case len(t.Since(nil, 0)) > 0:
	case h.nothingChanged(t):
		return skipped("nothing that it needs changed anything")
	case t.When != nil && h.byName[t.When.Task] != nil:
		return h.unmetCondition(t.When)
	}
	return nil
}

func skipped(why string) *contracts.Decision {
	return &contracts.Decision{State: contracts.TaskCompleted, Skipped: true, Detail: why}
}

// nothingChanged reports whether t is only for a change, and all that it needs has measurably made none.
func (h *History) nothingChanged(t *Task) bool {
	reviewsItem := t.item != nil && t.Reviews != ""
	if !t.SkipIfUnchanged && !reviewsItem || t.Unmet > 0 {
		return false
	}
	return !slices.ContainsFunc(h.Ancestors(t, nil), func(earlier *Task) bool {
		won := h.Winner(earlier)
		return won != nil && (!won.Result.Measured || len(won.Result.Paths) > 0)
	})
}

// unmetCondition is nil if the comparison holds. One that cannot be made blocks, for it is not known to be false.
func (h *History) unmetCondition(w *contracts.When) *contracts.Decision {
	need := h.byName[w.Task]
	written := plaintext.OneLine(fmt.Sprintf("`%s.%s %s %s`", w.Task, w.Field, w.Op, w.Value), 200)
	won := h.Winner(need)
	switch {
	case !need.Completed():
		d := Blocked(contracts.Dependency, written+" needs the output of "+w.Task+", which did not complete")
		d.Collateral = true
		return &d
	case won == nil:
		return skipped(written + " is about a task that was skipped")
	}
	got, want := gjson.GetBytes(won.Result.Output, w.Field), gjson.Parse(w.Value)
	sameType := got.Type == want.Type || got.IsBool() && want.IsBool()
	againstNull := (w.Op == "==" || w.Op == "!=") && (got.Type == gjson.Null || want.Type == gjson.Null)
	if !got.Exists() || !sameType && !againstNull {
		found := plaintext.OneLine(cmp.Or(got.Raw, "missing"), 100)
		return new(Blocked(contracts.InvalidHandoff, written+" cannot be decided, since that field is "+found))
	}
	order := cmp.Or(cmp.Compare(got.Type, want.Type), cmp.Compare(got.Num, want.Num), cmp.Compare(got.Str, want.Str))
	if map[string]bool{"==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[w.Op] {
		return nil
	}
	return skipped(written + " does not hold, since that field is " + plaintext.OneLine(got.Raw, 100))
}
