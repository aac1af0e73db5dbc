package main

import (
	"strings"
	"time"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

func usageCommand(flags *pflag.FlagSet) func(*call) error {
	var since *string
	textFlag(flags, &since, "since", "", "count from `WHEN`: an age such as 90m, 12h, 7d or 2w, or a date such as 2026-01-31")
	by := flags.String("by", "harness", "group by `KEY`: harness (the default), model, day, flow or repo")
	here := flags.Bool("here", false, "count only this repository's runs")
	return withService(func(c *call, service *supervisor.Service) (err error) {
		var from time.Time
		if since != nil {
			if from, err = parseSince(*since); err != nil {
				return err
			}
		}
		report, err := service.Usage(from, *by, *here)
		if err != nil {
			return err
		}
		return show(c, report, view.Usage)
	})
}

func parseSince(text string) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return day, nil
	}
	// A bare number could mean seconds, days or a year.
	if age, err := contracts.ParseSeconds(text); err == nil && strings.ContainsAny(text, "smhdw") {
		return time.Now().Add(-age.Duration()), nil
	}
	return time.Time{}, contracts.Refusef("--since is %q; give an age such as 90m, 12h, 7d or 2w, or a date such as 2026-01-31", plaintext.Cut(text, 60))
}
