package local

import (
	"context"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
)

// score runs the score command as a check is run. Whatever becomes of it, the run's status stands.
func (s *supervision) score(ctx context.Context) {
	if !s.Known().ScoreDue() {
		return
	}
	check, err := s.runScore(ctx)
	if err != nil {
		check.Failure = new("could not be run: " + err.Error())
	}
	end := strings.TrimSpace(plaintext.Printable(logs.Tail(check.Log, 1<<10)))
	s.Note(contracts.Entry{Step: contracts.Scored, Check: &check, Detail: end[strings.LastIndexByte(end, '\n')+1:]})
}

func (s *supervision) runScore(ctx context.Context) (check contracts.Check, err error) {
	turn, release, err := s.takeTurn(ctx)
	if err != nil {
		return check, err
	}
	defer release()
	shell, record, err := s.checkShell(turn)
	if err != nil {
		return check, err
	}
	err = record.TakingBack(context.WithoutCancel(ctx), s.Path(journal.TakenBackDir), s.aloneInTree, func() (err error) {
		bound := contracts.Millis(s.Meta.VerifyTimeoutMS)
		check, err = s.shell(ctx, shell, contracts.Value(s.Meta.Shell), *s.Meta.Score, s.Path("score.log"), bound)
		return err
	})
	return check, err
}
