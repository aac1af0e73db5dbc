package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/dashboard"
	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

func logsCommand(flags *pflag.FlagSet) func(*call) error {
	var o supervisor.LogOptions
	var limit *int
	flags.BoolVarP(&o.Follow, "follow", "f", false, "go on printing until it ends")
	countFlag(flags, &limit, "limit", "begin with only the last `N` entries")
	flags.BoolVar(&o.Raw, "raw", false, "print the CLI's own records, masked")
	flags.BoolVar(&o.Stderr, "stderr", false, "print its stderr instead")
	return withService(func(c *call, service *supervisor.Service) error {
		o.Limit = contracts.Value(limit)
		if limit != nil && o.Limit == 0 {
			return contracts.Refusef("--limit is 0; give 1 or more, or leave it out to print everything")
		}
		out := bufio.NewWriterSize(c.stdout, 64<<10)
		o.CaughtUp = out.Flush
		page := view.Transcript{Style: c.stdout.Style}
		empty := true
		o.Tag = page.Expect
		err := service.Logs(c.ctx, c.args[0], o, func(line printed.LogLine) (err error) {
			empty = false
			switch {
			case c.json:
				err = writeJSONLine(out, line)
			// Into a pipe or a file the records go byte for byte.
			case o.Raw && !c.stdout.Terminal && line.Task == "":
				_, err = out.WriteString(line.Text + "\n")
			default:
				_, err = out.WriteString(page.Line(line))
			}
			return err
		})
		if err == nil && empty && !o.Stderr && !c.json {
			c.notify("nothing in the transcript; `delegate logs %s --stderr` shows what went to stderr", c.args[0])
		}
		// What was read before an error is still printed.
		flushErr := out.Flush()
		return cmp.Or(err, flushErr)
	})
}

// writeJSONLine keeps to one line, so that a reader can act on each as it comes.
func writeJSONLine(out *bufio.Writer, line printed.LogLine) error {
	data, err := journal.Encode(line)
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, data)
	}
	if err == nil {
		_, err = out.Write(append(compact.Bytes(), '\n'))
	}
	return err
}

func watchCommand(flags *pflag.FlagSet) func(*call) error {
	all := flags.Bool("all", false, "show every repository's runs and flows")
	return withService(func(c *call, service *supervisor.Service) error {
		if c.stdout.Redraws && !c.json {
			// However it ends, the terminal must be put back.
			c.careful.Store(true)
			return dashboard.Run(c.ctx, service, c.stdout, *all)
		}
		rows, err := service.Overview(*all).Refresh()
		if err != nil {
			return err
		} else if !c.json {
			return c.write([]byte(dashboard.Table(rows)))
		}
		watched := make([]printed.Watched, len(rows))
		for i, row := range rows {
			watched[i] = row.Watched
		}
		return printJSON(c, watched)
	})
}

func usageCommand(flags *pflag.FlagSet) func(*call) error {
	var since *string
	textFlag(flags, &since, "since", "", "count from `WHEN`: an age such as 90m, 12h, 7d or 2w, or a date such as 2026-01-31")
	by := flags.String("by", "harness", "group by `KEY`: harness (the default), agent, model, day, flow or repo")
	here := flags.Bool("here", false, "count only this repository's runs")
	return prints(view.Usage, func(_ *call, service *supervisor.Service) (*printed.UsageReport, error) {
		from, err := parseSince(since)
		if err != nil {
			return nil, err
		}
		reports, err := service.Usage(*here, from, *by)
		if err != nil {
			return nil, err
		}
		return reports[0], nil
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
