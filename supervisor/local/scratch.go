package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/local/proof"
	"delegate/supervisor/proc"
	"delegate/supervisor/queue"
	"delegate/supervisor/space"
)

// scratch gives a proof a new space for each tree, so that nothing built from one serves another.
type scratch struct {
	*supervision
	work *proof.Work
	// The rest is set by begin. record is that of the run's own space, if it has one.
	copy     *space.Copy
	record   space.Record
	turn     []string
	port     int
	releases []func()
	made     int
}

// takeCopy stores the run's tree, once.
func (s *scratch) takeCopy(ctx context.Context) (err error) {
	if s.copy == nil && s.Meta.Space != nil {
		s.record, err = space.Open(s.Meta.Space.Path)
	}
	if s.copy == nil && err == nil {
		s.copy, err = s.work.Copy(ctx, s.Folder, s.record, s.looked)
		s.looked = nil
	}
	return err
}

// begin takes what all the trees share, when the first is needed.
func (s *scratch) begin(ctx context.Context) error {
	if err := s.takeCopy(ctx); err != nil || s.port != 0 {
		return err
	}
	// A setup may name what it makes after its port, and the run's own space still needs that.
	port, release, err := queue.ReservePorts(0)
	if err != nil {
		return err
	}
	s.port, s.releases = port, append(s.releases, release)
	s.turn, release, err = s.takeTurn(ctx)
	if err == nil {
		s.releases = append(s.releases, release)
	}
	return err
}

func (s *scratch) close() {
	for _, release := range s.releases {
		release()
	}
}

// Key covers the tree, the setup and the checks.
func (s *scratch) Key(ctx context.Context, over change.Set) (string, error) {
	if err := s.begin(ctx); err != nil {
		return "", err
	}
	parts := []string{s.copy.Digest(over), s.Meta.Checkout, s.work.Dir(), s.record.Setup, fmt.Sprint(s.Meta.CleanEnv, s.Meta.Confine)}
	return git.Sum(strings.Join(append(parts, s.Meta.Verify...), "\x00")), nil
}

// Check makes a space, sets it up, runs the checks there, and removes it.
func (s *scratch) Check(ctx context.Context, name string, over change.Set) (checks []contracts.Check, err error) {
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	s.made++
	id, _ := journal.ParseID(s.ID())
	suffix := fmt.Sprint(proc.ScratchSuffix, s.made)
	making, cancel := context.WithTimeout(ctx, max(contracts.Millis(s.Meta.TimeoutMS), gitBound))
	defer cancel()
	made, err := s.copy.Make(making, id.Suffix+suffix, space.MakeOptions{
		Dir: s.Meta.Checkout, Below: s.work.Dir(), Run: string(s.Folder) + suffix,
		Exclude: []string{string(s.Store())}, SearchPath: os.Getenv("PATH"), Port: s.port,
	}, over)
	if err != nil {
		s.stopFilters()
		return nil, fmt.Errorf("a scratch space could not be made: %w", err)
	}
	// What cannot be removed now is swept by the next maker of a space.
	defer func() { _ = made.Discard() }()
	failpoint.At("scratch_made")

	shell := s.order.ScratchShell(s.Meta, made.Path, s.ID()+suffix, s.port, s.turn)
	setup, err := s.setUp(ctx, made, shell, s.record.Shell, s.record.Setup, s.record.Teardown, s.Path("proof-"+name+proof.SetupLog))
	shell = inSpace(shell, made.Record(), made.Dir)
	for i, command := range s.Meta.Verify {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		check := setup
		if setup.Failure == nil {
			command = s.work.Relocate(command, made.Path)
			check, err = s.shell(ctx, shell, contracts.Value(s.Meta.Shell),
				command, s.Path(proof.LogName(name, i)), contracts.Millis(s.Meta.VerifyTimeoutMS))
			check.Command = s.Known().Checks[i].Command
		}
		checks = append(checks, check)
	}
	if leak := s.checkoutLeak(ctx, made.Record(), shell); leak != "" && err == nil {
		err = errors.New("the checks may test the checkout and not the scratch space: " + leak)
	}
	return checks, errors.Join(err, ctx.Err())
}
