package land

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/land/worktree"
	"delegate/supervisor/options"
)

// admit finds all that is wrong with the request, before anything is committed.
func (l *landing) admit(ctx context.Context, pieces []*Piece) (err error) {
	if err := l.checkOptions(ctx, pieces); err != nil {
		return err
	}
	for _, p := range pieces {
		j := &job{}
		if err := l.assign(j, p); err != nil {
			return err
		}
		for _, r := range j.changedParts() {
			if err := l.admitPart(ctx, j, r); err != nil {
				return err
			}
		}
		l.jobs = append(l.jobs, j)
	}
	for _, j := range l.jobs {
		if l.Edit == nil || j.Refusal != nil || l.landedBefore(ctx, j) != nil {
			continue
		}
		if j.message, err = l.Edit(j.message); err != nil {
			return err
		}
		j.edited = true
	}
	return nil
}

func (l *landing) admitPart(ctx context.Context, j *job, r part) error {
	known := l.users[r.Checkout.Root] != nil
	user, err := l.userOf(ctx, r.Checkout)
	if err == nil && !known && l.Branch != "" && r.Checkout.CommonDir != l.here.CommonDir {
		err = branch.CheckName(ctx, r.Checkout, l.Branch)
	}
	if err == nil && l.Push && j.Refusal == nil {
		_, err = remoteOf(user, cmp.Or(l.Branch, r.Branch), r.Prefix)
	}
	return err
}

func (l *landing) userOf(ctx context.Context, c git.Checkout) (user *worktree.User, err error) {
	if l.users[c.Root] == nil {
		l.users[c.Root], err = worktree.ReadUser(ctx, c)
	}
	return l.users[c.Root], err
}

func (l *landing) checkOptions(ctx context.Context, pieces []*Piece) error {
	if l.Message != "" && len(pieces) > 1 {
		return contracts.Refusef("-m gives one message, and there are %d pieces; land them one by one, or use --edit", len(pieces))
	}
	if l.Branch != "" {
		if err := branch.CheckName(ctx, l.here, l.Branch); err != nil {
			return err
		}
	}
	for _, p := range pieces {
		if !p.has(l.here) && p.Refusal == nil {
			return contracts.Refusef("%s is from another repository than %s; land each repository's work by itself", p.ID, pieces[0].ID)
		}
		if l.Version != "" && p.Version != l.Version {
			return contracts.Errorf[contracts.Rejected]("%s has changed since it was shown, so nothing landed; look again", p.ID)
		}
	}
	_, err := options.Resolve(nil, contracts.Request{Layer: contracts.Layer{Options: contracts.Options{Verify: l.Verify}}})
	return err
}

// assign gives a job a piece, or a later version of it.
func (l *landing) assign(j *job, p *Piece) error {
	for _, check := range l.Verify {
		if !slices.Contains(p.Checks.Verify, check) {
			p.Checks.Verify = append(slices.Clone(p.Checks.Verify), check)
		}
	}
	p.Checks.Logs = Folder(l.store, p.ID)
	j.Piece, j.takenOff, j.done, j.tries = p, nil, nil, 0
	j.result = contracts.Landing{
		Schema: contracts.LandingSchema, ID: p.ID, ShortID: p.ShortID, Version: p.Version,
		Branch: cmp.Or(l.Branch, p.changedParts()[0].Branch), Verify: []contracts.Check{}, Fixes: j.result.Fixes,
		At: contracts.Now(), PR: l.PR,
	}
	if !j.edited {
		j.message = p.CommitMessage(l.Message)
	}
	j.result.Subject, _, _ = strings.Cut(j.message, "\n")
	if p.Refusal != nil {
		j.result.LeftOut = &contracts.LeftOut{Reason: contracts.LandNotReady, Detail: p.Refusal.Error()}
	}
	_, err := Read(l.store, p.ID)
	return err
}

// landedBefore returns the record of a version that has landed where it is to, if all of its commits are still there.
// It tells the job which of them are.
func (l *landing) landedBefore(ctx context.Context, j *job) *contracts.Landing {
	j.takenOff, j.done = map[git.Name]contracts.LandedRepo{}, nil
	record, _ := Read(l.store, j.ID)
	if record == nil || record.Version != j.Version || record.Commit != nil && l.Branch != "" && l.Branch != record.Branch {
		return nil
	}
	for _, r := range record.Commits() {
		c, there := git.At(git.Name(r.Prefix).From(j.Checkout.Root))
		// The merge of a pull request need not have been fetched.
		if record.PR && !l.Force || there && c.Contains(ctx, branch.Ref(r.Branch), r.Commit) {
			j.done = append(j.done, r)
		} else if record.Commit != nil {
			j.takenOff[git.Name(r.Prefix)] = r
		}
	}
	if record.Commit == nil || len(j.takenOff) > 0 {
		return nil
	}
	record.Already = true
	return record
}

// skipLanded settles the open jobs that have landed before.
func (l *landing) skipLanded(ctx context.Context) {
	for _, j := range l.jobs {
		if record := l.landedBefore(ctx, j); record != nil && j.open() {
			j.result = *record
			l.warn(l.works.Release(ctx, *record)...)
		}
	}
}
