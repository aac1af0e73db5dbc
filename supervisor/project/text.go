package project

import (
	"slices"
	"strconv"
	"strings"

	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

// configText is the repository's first config. What was not found is there as a comment.
// agent is left out unless it is to be set, and cli stands in the examples.
func configText(agent, cli string, s survey) string {
	var defaults []string
	if agent != "" {
		defaults = append(defaults, "agent: "+scalar(agent))
	}
	if s.spaces {
		defaults = append(defaults, "# Agents work in a git worktree, and `delegate land` commits their work.", "space: true")
	}
	if len(s.setup) > 0 {
		defaults = append(defaults, "# Runs once in each new space.", "setup: "+scalar(strings.Join(s.setup, " && ")))
	}
	const checks = "# Work is accepted only if this passes."
	if len(s.verify) == 1 {
		defaults = append(defaults, checks, "verify: "+scalar(s.verify[0]))
	} else if len(s.verify) > 1 {
		defaults = append(defaults, checks, "verify:")
		for _, command := range s.verify {
			defaults = append(defaults, "  - "+scalar(command))
		}
	}
	lines := []string{
		"# Settings for delegate. After an edit, `delegate config trust` puts them in force.",
		"version: 1",
		"defaults:",
	}
	if len(defaults) == 0 {
		lines[2] = "# defaults:"
	}
	if len(s.verify) == 0 {
		defaults = append(defaults, "# No test command was found. Without one, nothing checks an agent's work.", "# verify: make test")
	}
	for _, command := range s.others {
		defaults = append(defaults, "# Or: "+command)
	}
	for _, line := range defaults {
		lines = append(lines, "  "+line)
	}
	lines = append(lines,
		"# agents:",
		"#   critic: {harness: "+cli+", sandbox: true, instructions: Look for bugs.}",
		"# limits: {"+cli+": 2}")
	return strings.Join(lines, "\n") + "\n"
}

// scalar writes text so that YAML reads it back as that text.
func scalar(text string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(text, "./"), " ")
	word := first != "" && plaintext.Alphanumeric(first, "-") && 'a' <= first[0] && first[0] <= 'z'
	reserved := slices.Contains([]string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(text))
	if word && !reserved && plaintext.Alphanumeric(text, " ./-_&") && !strings.HasSuffix(text, " ") {
		return text
	}
	// Go's escapes are all YAML's too.
	return strconv.Quote(text)
}

// pattern is the line of a .worktreeinclude that matches one name. Only a
// wildcard can stand for the end of a line.
func pattern(name git.Name) string {
	line := "/" + strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, "\n", "?", "\r", "?").Replace(string(name))
	// Git drops the blanks at the end of a line.
	if start, blank := strings.CutSuffix(line, " "); blank {
		return start + `\ `
	}
	return line
}
