// Package walk is `delegate review`: it shows each piece of work that waits, and acts on one key.
package walk

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"delegate/cmd/delegate/console"
	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor"
)

// Walk is one use of `review` or `shell`.
type Walk struct {
	Service *supervisor.Service
	Console console.Console
	Style   view.Style
	// reworking has the pieces that were sent back or edited, and have not been shown since.
	reworking []string
}

// errQuit ends the walk.
var errQuit = errors.New("quit")

func (w *Walk) say(format string, args ...any) { fmt.Fprintf(w.Console.Out, format+"\n", args...) }

func (w *Walk) warn(text string) {
	fmt.Fprintln(w.Console.Err, strings.TrimSpace(plaintext.Printable(text)))
}

// Waiting returns the ids of the work to review: what some ids name, or else what waits in this repository.
func Waiting(ctx context.Context, service *supervisor.Service, named []string) (ids []string, err error) {
	if len(named) == 0 {
		list, err := service.Todo(ctx, false)
		for _, row := range contracts.Value(list).Rows {
			if row.Reviewable() {
				ids = append(ids, row.ID)
			}
		}
		return ids, err
	}
	pieces, err := service.Pieces(ctx, named...)
	for _, p := range pieces {
		// Of a flow's items, only those that wait were meant.
		if len(pieces) <= len(named) || p.Ended && !status.Taken(p.ItemReport) {
			ids = append(ids, p.ID)
		}
	}
	return ids, err
}

// Run goes through some pieces, and then through those that come back from a rework.
func (w *Walk) Run(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		w.say("Nothing waits for a review; `delegate todo` shows what is under way.")
	}
	if !w.Console.Interactive() {
		return w.print(ctx, ids)
	}
	var err error
	for len(ids) > 0 && err == nil {
		if err = w.round(ctx, ids); err == nil {
			ids, err = w.awaitRework(ctx)
		}
	}
	if ctx.Err() != nil {
		return contracts.Interrupted("")
	} else if errors.Is(err, errQuit) {
		return nil
	}
	return err
}

// print shows each piece, with the commands that stand for the keys. Nobody may be reading, so nothing counts as seen.
func (w *Walk) print(ctx context.Context, ids []string) error {
	var failures []error
	for _, id := range ids {
		r, err := w.Service.Review(ctx, id)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		w.say("%s", view.Review(w.Style, r))
		for _, a := range w.actions(r) {
			if a.command != "" {
				w.say("  %-28s delegate %s", a.words+":", a.command)
			}
		}
		w.say("")
	}
	return errors.Join(failures...)
}

func (w *Walk) round(ctx context.Context, ids []string) error {
	for i, id := range ids {
		r, err := w.Service.Review(ctx, id)
		if err != nil && len(ids) > 1 && ctx.Err() == nil {
			w.warn(err.Error())
			continue
		} else if err != nil {
			return err
		}
		if err := w.decide(ctx, r, fmt.Sprintf("(%d/%d)", i+1, len(ids))); err != nil {
			return err
		}
	}
	return nil
}

// decide shows a piece, and asks until it has been dealt with. What fails is told, and asked again.
func (w *Walk) decide(ctx context.Context, r *supervisor.Review, position string) error {
	if _, err := w.show(ctx, r); err != nil {
		return err
	}
	for {
		actions := w.actions(r)
		var keys string
		var offers []string
		for _, a := range actions {
			keys += string(a.key)
			offers = append(offers, w.Style.Bold(string(a.key))+" "+a.label)
		}
		narrower := view.Style{Colour: w.Style.Colour, Width: w.Style.Width - len(position) - 1}
		key, err := w.Console.Key(ctx, "\n"+position+" "+view.ReviewTitle(narrower, r.Row())+"\n"+strings.Join(offers, "  ")+" > ", keys)
		if err != nil {
			return err
		}
		done, err := actions[strings.IndexByte(keys, key)].do(ctx, r)
		if errors.Is(err, errQuit) || ctx.Err() != nil {
			return errQuit
		} else if err != nil {
			w.warn(err.Error())
		}
		if done {
			return nil
		}
		// Something else may have reworked or taken it, and a failed landing changes what comes next.
		now, err := w.Service.Review(ctx, r.ID)
		if err != nil {
			w.warn(err.Error())
			return nil
		} else if now.Version() != r.Version() {
			return w.decide(ctx, now, position)
		}
		r.Piece = now.Piece
	}
}

// awaitRework offers to wait for the work that was sent back, and returns what has ended.
func (w *Walk) awaitRework(ctx context.Context) (ended []string, err error) {
	for wait := time.Duration(0); len(w.reworking) > 0; wait = supervisor.Forever {
		rows, _, err := w.Service.Wait(ctx, w.reworking, wait != 0, wait)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if row.State == contracts.Done {
				ended = append(ended, row.ID)
			}
		}
		w.reworking = slices.DeleteFunc(w.reworking, func(id string) bool { return slices.Contains(ended, id) })
		if len(ended) > 0 {
			return ended, nil
		} else if wait != 0 {
			w.say("The work needs something else first; `delegate todo` says what.")
			return nil, nil
		}
		bold := w.Style.Bold
		prompt := fmt.Sprintf("\n%d still under way.  %s wait and review  %s quit > ", len(w.reworking), bold("w"), bold("q"))
		if key, err := w.Console.Key(ctx, prompt, "wq"); err != nil || key == 'q' {
			return nil, err
		}
	}
	return nil, nil
}

// Shell lends the terminal to a shell in a piece's space, or to its agent's session.
func (w *Walk) Shell(ctx context.Context, p *supervisor.Piece, agent bool) (*printed.Visited, error) {
	visited, err := w.Service.Shell(ctx, p, agent, func(cmd *exec.Cmd) error {
		w.warn(fmt.Sprintf("In %s\nWhat you change here joins %s when you leave, and is checked again.", cmd.Dir, p.ShortID))
		err := w.Console.Run(ctx, cmd)
		// A shell ends with the code of its last command, which says nothing of the work.
		if contracts.Is[*exec.ExitError](err) {
			return nil
		}
		return err
	})
	for _, warning := range contracts.Value(visited).Warnings {
		w.warn("warning: " + warning)
	}
	return visited, err
}
