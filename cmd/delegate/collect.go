package main

import (
	"cmp"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor"
)

// resultFormat is how `collect` and `run` print a result.
type resultFormat struct {
	summary, answer    bool
	maxChars, maxItems *int
	pruneDays          float64
}

func (f *resultFormat) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&f.answer, "answer", false, "print only the agent's whole final answer")
	f.declareSummary(flags)
}

func (f *resultFormat) declareSummary(flags *pflag.FlagSet) {
	flags.BoolVar(&f.summary, "summary", false, "print the JSON with long strings and lists cut")
	countFlag(flags, &f.maxChars, "max-chars", "with --summary, cut strings to `N` characters, 128 to 8000 (default 2000)")
	countFlag(flags, &f.maxItems, "max-items", "with --summary, cut lists to `N` items, 1 to 100 (default 40)")
}

// check refuses bad options before anything is started or waited for.
func (f *resultFormat) check(c *call) (err error) {
	switch {
	case f.answer && f.summary:
		return contracts.Refusef("--answer and --summary print different things; drop one")
	case !f.summary && (f.maxChars != nil || f.maxItems != nil):
		return contracts.Refusef("--max-chars and --max-items bound --summary, which is not given; add it")
	}
	// A bad setting is no reason to withhold a result.
	if f.pruneDays, err = supervisor.PruneDays(); err != nil {
		c.notify("warning: %v", err)
	}
	f.maxChars = cmp.Or(f.maxChars, new(status.DefaultMaxChars))
	f.maxItems = cmp.Or(f.maxItems, new(status.DefaultMaxItems))
	return status.CheckBounds(*f.maxChars, *f.maxItems)
}

func (f *resultFormat) print(c *call, service *supervisor.Service, id string, outcome *supervisor.Outcome) (err error) {
	text := outcome.JSON
	if outcome.Run != nil && outcome.Run.ParentRunID != nil {
		id = outcome.Run.RunID // A wait follows steers.
	}
	switch {
	case f.answer:
		text, err = answerText(c, service, id)
		if r := outcome.Run; r != nil && status.AnswerCut(r) != "" {
			c.notify("warning: %s; for its start, see `delegate logs %s`", status.AnswerCut(r), id)
		}
	case f.summary && outcome.Flow != nil:
		text, err = status.SummarizeFlow(outcome.Flow, *f.maxChars, *f.maxItems)
	case f.summary:
		text, err = status.Summarize(outcome.JSON, *f.maxChars, *f.maxItems)
	case !c.json && outcome.Flow != nil:
		text = []byte(view.Flow(c.stdout.Style, outcome.Flow))
	case !c.json:
		text = []byte(view.Result(c.stdout.Style, outcome.Run, outcome.Shortfall))
	}
	if err == nil {
		err = c.write(text)
	}
	if err == nil {
		service.AutoPrune(c.ctx, f.pruneDays, id)
	}
	return err
}

func answerText(c *call, service *supervisor.Service, id string) ([]byte, error) {
	answer, err := service.Answer(c.ctx, id)
	switch {
	case err != nil:
		return nil, err
	case c.json:
		return journal.Encode(contracts.Answer{RunID: id, Answer: answer})
	case c.stdout.Terminal:
		answer = plaintext.Printable(answer)
	}
	if answer != "" && !strings.HasSuffix(answer, "\n") {
		answer += "\n"
	}
	return []byte(answer), nil
}

func collectCommand(flags *pflag.FlagSet) func(*call) error {
	var wait *contracts.Seconds
	var format resultFormat
	timeFlag(flags, &wait, "wait", "wait for up to `TIME` for the result")
	format.declare(flags)
	return withService(func(c *call, service *supervisor.Service) error {
		if err := format.check(c); err != nil {
			return err
		}
		outcome, err := service.Collect(c.ctx, c.args[0], seconds(wait, 0))
		if outcome == nil {
			return err
		}
		return cmp.Or(format.print(c, service, c.args[0], outcome), err)
	})
}
