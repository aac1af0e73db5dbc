package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
)

func helpCommand(*pflag.FlagSet) func(*call) error {
	return func(c *call) error {
		if len(c.args) == 0 {
			return printOverview(c.stdout, "")
		}
		cmd, _, err := find(c.args)
		if err != nil && len(commandOffers(c.args[:1])) > 0 {
			return printOverview(c.stdout, c.args[0]+" ")
		} else if err != nil {
			return err
		}
		return printHelp(c.stdout, cmd)
	}
}

// printOverview lists the commands whose names begin with prefix.
func printOverview(screen *view.Screen, prefix string) error {
	var page strings.Builder
	page.WriteString("delegate supervises coding agents, and measures what they did.\n")
	example := ""
	for _, s := range sections() {
		title := "\n" + screen.Bold(s.title) + "\n"
		for _, cmd := range s.commands {
			if strings.HasPrefix(cmd.name, prefix) {
				fmt.Fprintf(&page, "%s  %-16s %s\n", title, cmd.name, cmd.summary)
				title = ""
				example = cmp.Or(example, cmd.example)
			}
		}
	}
	fmt.Fprintf(&page, "\n%s\n  %s\n", screen.Bold("Example"), example)
	page.WriteString("\nAgents run with full bypass unless you give --sandbox.\n`delegate help COMMAND` shows a command's flags.\n")
	_, err := io.WriteString(screen, page.String())
	return err
}

func printHelp(screen *view.Screen, cmd command) error {
	flags, _ := cmd.flags(&call{})
	var rows [][]string
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		short := "    "
		if flag.Shorthand != "" {
			short = "-" + flag.Shorthand + ", "
		}
		rows = append(rows, []string{strings.TrimRight("  "+short+"--"+flag.Name+" "+value, " "), usage})
	})
	_, err := fmt.Fprintf(screen, "%s.\n\n%s\n  %s\n\n%s\n%s\n%s\n  %s\n", cmd.summary,
		screen.Bold("Usage"), strings.TrimSpace("delegate "+cmd.name+" [flags] "+cmd.args),
		screen.Bold("Flags"), view.Table(rows), screen.Bold("Example"), cmd.example)
	return err
}
