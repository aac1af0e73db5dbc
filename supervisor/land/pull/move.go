package pull

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"delegate/contracts"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/supervisor/forge"
	"delegate/supervisor/land"
)

// Move pushes a checked commit, and sees that a pull request has it. Each step may have been taken by a command that was killed.
func (d *destination) Move(ctx context.Context, p *land.Piece, tip string, landing *contracts.Landing) (err error) {
	pl := d.plans[p.Version]
	landing.Branch = pl.route.Onto
	switch {
	case landing.Already && pl.head == "":
		return d.merged(ctx, pl, landing)
	case !landing.Already:
		err = d.push(ctx, p, pl, tip, landing)
	case pl.record.Pushed.Name != p.Version:
		// The branch has all of this version, so what was said of it stands.
		same := pl.record.Pushed
		same.Name = p.Version
		err = d.records.Update(pl.record, func(r *forge.Record) { r.Pushed = same })
	}
	if err != nil {
		return err
	}
	if err := d.publish(ctx, pl); err != nil {
		return cmp.Or(ctx.Err(), refused("it is pushed to %s/%s, but then: %v", pl.route.Head.Name, pl.record.Branch, err))
	}
	landing.PullRequest = &pl.record.Pull
	return land.Forget(d.records.Store, p.ID)
}

// merged takes as landed the work that the branch on GitHub has already.
func (d *destination) merged(ctx context.Context, pl *plan, landing *contracts.Landing) error {
	landing.Branch = pl.route.Base.Name + "/" + pl.route.Onto
	mark := func() error {
		if err := land.Write(d.records.Store, *landing); err != nil {
			return err
		}
		d.warnings = append(d.warnings, d.Release(ctx, *landing)...)
		return nil
	}
	if pl.record == nil {
		return mark()
	}
	return d.records.EndLanded(pl.record, mark)
}

func (d *destination) push(ctx context.Context, p *land.Piece, pl *plan, tip string, landing *contracts.Landing) error {
	// A hook may have rewritten it.
	message, err := d.checkout.Git(ctx, "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", *landing.Commit, "--")
	if err != nil {
		return err
	}
	v := forge.Version{Name: p.Version, Commit: *landing.Commit, Evidence: forge.Evidence(p.Report, *landing.Commit, landing.Verify)}
	v.Title, v.Opening = forge.Description(message, p.Issue)
	if pl.head == "" {
		if err := d.begin(p, pl, v.Title); err != nil {
			return err
		}
	}
	r := pl.record
	v.Partial = r.Pushed.Partial || buildsOn(ctx, d.checkout, pl.base, r.Pushed)
	if err := d.records.Try(r, v, pl.whole); err != nil {
		return err
	}
	failpoint.At("pr_noted")
	if d.options.Tell != nil {
		d.options.Tell("pushing " + p.ShortID + " to " + pl.route.Head.Name + "/" + r.Branch)
	}
	if err := land.Push(ctx, d.checkout, pl.route.Head.Name, v.Commit, r.Branch); err != nil {
		if now, unknown := d.fetch(ctx, pl.route.Head, r.Branch); unknown == nil && now != "" && now != tip {
			return land.ErrMoved
		}
		return cmp.Or(ctx.Err(), refused("the push to %s failed (%v); mend that, and land it again", pl.route.Head.Name, err))
	}
	failpoint.At("pr_pushed")
	if pl.pull != nil {
		// A commit that is pushed after the merge is in no pull request.
		if now, err := r.Current(ctx); err != nil {
			return err
		} else if now.State != "OPEN" && now.HeadRefOid != v.Commit {
			return land.ErrMoved
		}
	}
	d.pushed = append(d.pushed, pl.route.Head.Name+"/"+r.Branch)
	return d.records.Arrive(r, v)
}

// Branch returns the piece's own branch on GitHub.
func (d *destination) Branch(p *land.Piece, subject string) string {
	switch old := d.plans[p.Version].record; {
	case old == nil:
		return slug(subject) + p.ShortID
	case old.Ended():
		return fmt.Sprintf("%s%s-after-%d", slug(subject), p.ShortID, old.Pull.Number)
	default:
		return old.Branch
	}
}

// begin makes the record of a new pull request.
func (d *destination) begin(p *land.Piece, pl *plan, title string) error {
	old := contracts.Value(pl.record)
	r := &forge.Record{
		ID: p.ID, Repo: pl.route.Base.Repo, Base: pl.route.Onto, Head: pl.route.Head.Repo, Branch: d.Branch(p, title),
		Earlier: old.InBase(),
	}
	switch {
	case old.Ended():
		r.ID = old.ID
	case pl.record != nil:
		// The push of a killed command may yet arrive.
		r.ID, r.Trying = old.ID, old.Trying
	}
	pl.record, pl.pull = r, nil
	return d.records.Create(r)
}

// slug is the first words of a title, each followed by a hyphen.
func slug(title string) (name string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(title), func(r rune) bool { return !plaintext.Alphanumeric(string(r), "") }) {
		if len(name)+len(word) > 40 {
			break
		}
		name += word + "-"
	}
	return name
}

// publish opens the pull request, or gives it the evidence of its newest commit.
func (d *destination) publish(ctx context.Context, pl *plan) (err error) {
	r := pl.record
	if r.Holds(r.Pushed.Name) {
		return nil
	}
	failpoint.At("pr_arrived")
	if pl.pull == nil {
		pl.pull, err = r.Open(ctx)
	} else {
		err = r.Describe(ctx)
	}
	if err != nil {
		return err
	}
	failpoint.At("pr_described")
	return d.records.Update(r, func(r *forge.Record) {
		r.Described = r.Pushed.Commit
		// What GitHub said was of the commit before.
		r.See(forge.Pull{Number: pl.pull.Number, URL: pl.pull.URL})
	})
}
