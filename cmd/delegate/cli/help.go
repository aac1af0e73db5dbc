package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"delegate/cmd/delegate/view"
)

// Help describes the commands that begin with words, or the one that they name.
func (t Table) Help(screen *view.Screen, words []string) error {
	if len(words) == 0 {
		return t.overview(screen, "")
	}
	cmd, _, err := t.Find(words)
	if err != nil && len(t.commandOffers(words[:1])) > 0 {
		return t.overview(screen, words[0]+" ")
	} else if err != nil {
		return err
	}
	return cmd.Help(screen)
}

// overview lists the commands whose names begin with prefix.
func (t Table) overview(screen *view.Screen, prefix string) error {
	var page strings.Builder
	page.WriteString("delegate supervises coding agents, and measures what they did.\n")
	example, section := "", ""
	for _, cmd := range t {
		if !strings.HasPrefix(cmd.Name, prefix) {
			continue
		}
		if cmd.Section != section {
			section = cmd.Section
			page.WriteString("\n" + screen.Bold(section) + "\n")
		}
		fmt.Fprintf(&page, "  %-16s %s\n", cmd.Name, cmd.Summary)
		example = cmp.Or(example, cmd.Example)
	}
	fmt.Fprintf(&page, "\n%s\n  %s\n", screen.Bold("Example"), example)
	page.WriteString("\nAgents run with full bypass unless you give --sandbox.\n`delegate help COMMAND` shows a command's flags.\n")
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
