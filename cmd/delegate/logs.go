package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal"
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
		if o.Limit = contracts.Value(limit); limit != nil && o.Limit == 0 {
			return contracts.Refusef("--limit is 0; give 1 or more, or leave it out to print everything")
		}
		out := bufio.NewWriterSize(c.stdout, 64<<10)
		o.CaughtUp = out.Flush
		page, empty := view.Transcript{Style: c.stdout.Style}, true
		o.Tag = page.Expect
		err := service.Logs(c.ctx, c.args[0], o, func(line contracts.LogLine) (err error) {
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
		return cmp.Or(err, out.Flush())
	})
}

// writeJSONLine keeps to one line, so that a reader can act on each as it comes.
func writeJSONLine(out *bufio.Writer, line contracts.LogLine) error {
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
