package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
)

// Help describes the commands that begin with words, or the one that they name. With no words it lists the daily ones, or all.
func (t Table) Help(screen *view.Screen, words []string, all bool) error {
	if len(words) == 0 {
		return t.overview(screen, func(cmd Command) bool { return all || cmd.Section == Daily })
	}
	cmd, _, err := t.Find(words)
	if err != nil && len(t.commandOffers(words[:1])) > 0 {
		return t.overview(screen, func(cmd Command) bool { return strings.HasPrefix(cmd.Name, words[0]+" ") })
	} else if err != nil {
		return err
	}
	return cmd.Help(screen)
}

// overview lists some of the commands.
func (t Table) overview(screen *view.Screen, shown func(Command) bool) error {
	var page strings.Builder
	page.WriteString("delegate supervises coding agents, and measures what they did.\n")
	example, section, more := "", "", ""
	for _, cmd := range t {
		if !shown(cmd) {
			more = "`delegate help --all` lists every command: single runs, logs, spaces, flows, memory and more.\n"
			continue
		}
		if cmd.Section != section {
			section = cmd.Section
			page.WriteString("\n" + screen.Bold(section) + "\n")
		}
		fmt.Fprintf(&page, "  %-16s %s\n", cmd.Name, cmd.Summary)
		// An example that is only the command's name shows nothing new.
		if cmd.Example != "delegate "+cmd.Name {
			example = cmp.Or(example, cmd.Example)
		}
	}
	fmt.Fprintf(&page, "\n%s\n  %s\n", screen.Bold("Example"), example)
	page.WriteString("\nAgents run with full bypass: they can do all that you can. --confine limits where they write.\n")
	page.WriteString("`delegate help COMMAND` shows a command's flags.\n" + more)
	_, err := io.WriteString(screen, page.String())
	return err
}

// Help describes the command and its flags.
func (cmd Command) Help(screen *view.Screen) error {
	flags, _ := cmd.Bind()
	var rows [][]string
	flags.VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		short := "    "
		if flag.Shorthand != "" {
			short = "-" + flag.Shorthand + ", "
		}
		rows = append(rows, []string{strings.TrimRight("  "+short+"--"+flag.Name+" "+value, " "), usage})
	})
	_, err := fmt.Fprintf(screen, "%s.\n\n%s\n  %s\n\n%s\n%s\n%s\n  %s\n", cmd.Summary,
		screen.Bold("Usage"), strings.TrimSpace("delegate "+cmd.Name+" [flags] "+cmd.Args),
		screen.Bold("Flags"), view.Table(rows), screen.Bold("Example"), cmd.Example)
	return err
}
