package main

import (
	"strings"
	"time"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/usage"
	"delegate/supervisor"
)

func usageCommand(flags *pflag.FlagSet) func(*call) error {
	var since *string
	textFlag(flags, &since, "since", "", "count from `WHEN`: an age such as 90m, 12h, 7d or 2w, or a date such as 2026-01-31")
	by := flags.String("by", "harness", "group by `KEY`: harness (the default), model, day, flow or repo")
	here := flags.Bool("here", false, "count only this repository's runs")
	return prints(view.Usage, func(_ *call, service *supervisor.Service) (*contracts.UsageReport, error) {
		from, err := parseSince(since)
		if err != nil {
			return nil, err
		}
		rows, err := service.List(*here)
		if err != nil {
			return nil, err
		}
		return usage.Totals(rows, from, *by)
	})
}

func parseSince(given *string) (time.Time, error) {
	if given == nil {
		return time.Time{}, nil
	}
	text := *given
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return day, nil
	}
	// A bare number could mean seconds, days or a year.
	if age, err := contracts.ParseSeconds(text); err == nil && strings.ContainsAny(text, "smhdw") {
		return time.Now().Add(-age.Duration()), nil
	}
	return time.Time{}, contracts.Refusef("--since is %q; give an age such as 90m, 12h, 7d or 2w, or a date such as 2026-01-31",
		plaintext.Cut(text, 60))
}
