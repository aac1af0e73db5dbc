package walk

import (
	"context"
	"fmt"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor"
)

// action is what a key does. do reports whether the piece has been dealt with.
type action struct {
	key   byte
	label string
	do    func(context.Context, *supervisor.Review) (done bool, err error)
	// Without a terminal, words and command say how to do the same.
	words, command string
}

func (w *Walk) actions(r *supervisor.Review) (all []action) {
	id := r.ShortID
	landed := r.State == contracts.ItemLanded
	// Work that is not accepted has another key, so that habit does not land it.
	switch {
	case !r.Landable() || landed:
	case r.Accepted && r.State != contracts.ItemDiscarded:
		all = append(all, action{'l', "land", w.land(supervisor.LandOptions{}), "to land it", "land " + id})
	case contracts.Value(r.Reason) == string(contracts.ByOriginalTests):
		do := w.land(supervisor.LandOptions{AllowTestChanges: true})
		all = append(all, action{'L', "land anyway", do, "to accept its tests", "land " + id + " --allow-test-changes"})
	default:
		do := w.land(supervisor.LandOptions{Force: true})
		all = append(all, action{'L', "land anyway", do, "to land it anyway", "land " + id + " --force"})
	}
	if r.Isolated {
		label := "comment"
		if unsent, err := r.Unsent(); len(unsent) > 0 || err != nil {
			label = "comment (unsent)"
		}
		all = append(all, action{'c', label, w.comment, "to send it back", "work --resume " + id + ` "TEXT"`})
	}
	if r.Isolated && !landed {
		all = append(all, action{'s', "shell", w.edit, "to edit it", "shell " + id})
	}
	if !landed {
		all = append(all, action{'d', "discard", w.discard, "to give it up", "discard " + id})
	}
	return append(all,
		action{key: 'v', label: "view", do: w.show},
		action{key: 'n', label: "next", do: func(context.Context, *supervisor.Review) (bool, error) { return true, nil }},
		action{key: 'q', label: "quit", do: func(context.Context, *supervisor.Review) (bool, error) { return true, errQuit }},
	)
}

func (w *Walk) show(ctx context.Context, r *supervisor.Review) (bool, error) {
	if err := w.Console.Page(ctx, "\n"+view.Review(w.Style, r)); err != nil {
		return false, err
	}
	if err := r.SetSeen(); err != nil {
		w.warn("warning: that you have seen this version could not be noted: " + err.Error())
	}
	return false, nil
}

// land lands exactly the version that was shown.
func (w *Walk) land(o supervisor.LandOptions) func(context.Context, *supervisor.Review) (bool, error) {
	return func(ctx context.Context, r *supervisor.Review) (bool, error) {
		o.Version, o.Tell = r.Version(), w.warn
		report, err := w.Service.Land(ctx, []string{r.ID}, o)
		if report == nil {
			return false, err
		}
		for _, warning := range report.Warnings {
			w.warn("warning: " + warning)
		}
		fmt.Fprint(w.Console.Out, view.Landed(w.Style, report))
		if report.Pieces[0].LeftOut != nil {
			return false, nil
		}
		return true, err
	}
}

func (w *Walk) comment(ctx context.Context, r *supervisor.Review) (bool, error) {
	draft, err := r.Draft(r.ShortID+"  "+r.Title, r.Version(), r.Files)
	if err != nil {
		return false, err
	}
	unsent := func(err error) (bool, error) {
		return false, fmt.Errorf("nothing was sent: %w\nYour comments stay in %s, and c opens them again", err, draft.Path())
	}
	if err := w.Console.Edit(ctx, draft.Path()); err != nil {
		return unsent(err)
	}
	comments, err := draft.Comments()
	if err != nil {
		return unsent(err)
	} else if len(comments) == 0 {
		w.say("no comments, so nothing was sent")
		return false, draft.Remove()
	}
	started, err := w.Service.SendComments(ctx, r, comments)
	if err != nil {
		return unsent(err)
	}
	fmt.Fprint(w.Console.Out, view.Commented(w.Style, len(comments)))
	w.reworking = append(w.reworking, started.FlowID)
	return true, draft.Remove()
}

func (w *Walk) edit(ctx context.Context, r *supervisor.Review) (bool, error) {
	visited, err := w.Shell(ctx, r.Piece, false)
	if visited == nil {
		return false, err
	}
	fmt.Fprint(w.Console.Out, view.Visited(w.Style, visited))
	if visited.Joined {
		w.reworking = append(w.reworking, visited.ID)
	}
	return visited.Joined, err
}

func (w *Walk) discard(ctx context.Context, r *supervisor.Review) (bool, error) {
	done, err := w.Service.Discard(ctx, r.Piece, false)
	if err != nil {
		return false, err
	}
	for _, warning := range done.Warnings {
		w.warn("warning: " + warning)
	}
	fmt.Fprint(w.Console.Out, view.Discarded(w.Style, []printed.Discarded{*done}))
	return true, nil
}
