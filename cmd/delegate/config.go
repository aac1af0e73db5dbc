package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

func configCommand(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		report, err := supervisor.Config()
		if err != nil {
			return err
		}
		return show(c, report, func(_ view.Style, r contracts.ConfigReport) string {
			var page strings.Builder
			for _, file := range r.Files {
				state := ""
				if !file.Exists {
					state = " (none)"
				}
				fmt.Fprintf(&page, "%-10s  %s%s\n", file.Scope, file.Path, state)
			}
			return plaintext.Printable(page.String() + "\n" + configValues(r))
		})
	}
}

func configTrustCommand(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		report, err := supervisor.TrustConfig()
		if err != nil {
			return err
		}
		return show(c, report, func(_ view.Style, r contracts.ConfigReport) string {
			return plaintext.Printable("trusted " + r.Files[0].Path + "\n" + configValues(r))
		})
	}
}

func configValues(r contracts.ConfigReport) string {
	var page strings.Builder
	columns := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	for _, v := range r.Values {
		fmt.Fprintf(columns, "%s\t%s\t%s\n", v.Key, v.Source, supervisor.ShowConfigValue(v))
	}
	_ = columns.Flush() // A Builder takes everything.
	return page.String()
}

// offerTrust asks a person at a terminal to trust the file that has stopped a command. It returns
// nil if they do, and the command can be given again, since it has stored nothing.
func (c *call) offerTrust(untrusted *supervisor.UntrustedConfig) error {
	if c.json || !c.stderr.Terminal || !term.IsTerminal(int(os.Stdin.Fd())) || !supervisor.MayTrust() {
		return untrusted
	}
	c.careful.Store(false)
	fmt.Fprintf(c.stderr, "%s\nTrust it, and go on? [y/N] ", untrusted.Account)
	answer, _ := bufio.NewReader(c.stdin).ReadString('\n') // No answer is a no.
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return contracts.Refusef("the config is not trusted, so nothing was done; `delegate config trust` trusts it")
	}
	return untrusted.Trust()
}
