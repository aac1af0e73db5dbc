package land

import (
	"context"
	"fmt"
	"strings"

	"delegate/contracts"
)

// maxFixes bounds the times that one command sends a piece back.
const maxFixes = 3

// fix sends a piece that was left out back to its author, on the tip, and lands what comes of that.
// The lock is free while the author works.
func (l *landing) fix(ctx context.Context, j *job) error {
	for range maxFixes {
		left := j.result.LeftOut
		if left == nil || !left.Fixable() {
			return nil
		}
		// Other pieces have landed since, and may have mended or worsened it.
		if tips, err := l.tips(ctx, j); err == nil && tips.movedSince(left) {
			j.result.LeftOut, j.result.Verify = nil, []contracts.Check{}
			if err := l.drain(ctx); err != nil {
				return err
			} else if left = j.result.LeftOut; left == nil || !left.Fixable() {
				return nil
			}
		}
		l.tell("sending %s back: %s", j.ShortID, left.Detail)
		again := Again(j.result)
		again.AllowTestChanges = l.AllowTestChanges
		id, err := l.works.SendBack(ctx, j.ID, again)
		if err != nil {
			l.warn(fmt.Sprintf("%s could not be sent back: %v", j.ShortID, err))
			return ctx.Err()
		}
		j.result.Fixes++
		sent := j.result
		sent.ID, sent.SentBack = id, true
		if err := Write(l.store, sent); err != nil {
			return err
		}
		if err := l.works.Await(ctx, id); err != nil {
			return err
		}
		sent.SentBack = false
		if now, _ := Read(l.store, id); now != nil && now.SentBack {
			_ = Write(l.store, sent) // A later --fix would only wait for it once more.
		}
		o := l.Options
		o.Force = false // That was for the version which the user had read.
		p, err := l.works.Piece(ctx, id, o)
		if err != nil {
			return err
		}
		if err := l.assign(j, p); err != nil {
			return err
		}
		if err := l.drain(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Again is what sends back a piece that was left out.
func Again(landing contracts.Landing) contracts.Again {
	left := landing.LeftOut
	return contracts.Again{
		Cause: contracts.ForConflict, Onto: left.Tip, OntoRepos: left.Tips,
		Data: strings.TrimSpace(left.Detail + "\n\n" + left.Output),
		Message: "Your work could not land on the tip of its branch, for the reason below. It has been moved onto that tip. " +
			"Make it fit there, and keep what the branch has gained meanwhile.",
	}
}
