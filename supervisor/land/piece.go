// Package land turns finished work into commits. For each piece it merges the patch onto the branch's tip, commits
// it, runs the checks on that commit, and only then moves the branch. A piece of several repositories does each step in all of them.
package land

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/worktree"
)

// Piece is one version of a run's, a flow's or an item's work.
type Piece struct {
	ID, ShortID, Version string
	Patch                change.Set
	// Checkout is where it came from, and Branch what it began on.
	Checkout git.Checkout
	Branch   string
	// Base is the commit that it began on. It is empty for work that was done in the checkout itself.
	Base string
	// Beside has its further repositories, once Locate has found them.
	Beside   []contracts.Repo
	besideAt []git.Checkout
	Checks   Checks
	// Message is the builder's commit message. Without one, Title and Summary make it.
	Message, Title, Summary string
	// Issue is the number of the issue that it closes.
	Issue int
	// Report is what was measured of it.
	Report contracts.ItemReport
	// Refusal is why it may not land, if it may not.
	Refusal error
	// Sessionless is true for work that no agent did in a space, and that cannot be sent back.
	Sessionless bool
	// Discarded is true for work that was given up, and is forced to land all the same.
	Discarded bool
}

// Checks is how a piece is checked.
type Checks = worktree.Checks

// CommitMessage is exactly what `git commit` is given for the piece, whose hooks may still rewrite it.
// given, if not empty, replaces the piece's own.
func (p *Piece) CommitMessage(given string) string {
	message := strings.TrimSpace(given)
	if message == "" {
		message = tidy(p.Message)
	}
	if message == "" {
		message = p.describe()
	}
	if p.Issue > 0 && !p.closes().MatchString(message) {
		message += fmt.Sprintf("\n\nCloses #%d", p.Issue)
	}
	return message + "\n"
}

func (p *Piece) closes() *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(`(?im)^closes #%d\.?$`, p.Issue))
}

// messageIn returns the message for one repository's commit. In any but the first, the issue's number is another issue's.
func (p *Piece) messageIn(prefix git.Name, message string) string {
	if prefix == "" || p.Issue == 0 {
		return message
	}
	return cmp.Or(strings.TrimSpace(p.closes().ReplaceAllString(message, "")), p.describe()) + "\n"
}

// describe makes a message for work that came with none.
func (p *Piece) describe() string {
	first, _, _ := strings.Cut(tidy(p.Title), "\n")
	first = strings.TrimLeft(first, "# ")
	if first == "" {
		first = "Change " + plaintext.Some(p.Patch.Paths())
	}
	subject := strings.TrimSuffix(plaintext.OneLine(first, 72), ".")
	if body := tidy(p.Summary); body != "" && strings.TrimSuffix(body, ".") != subject {
		return subject + "\n\n" + ansi.Wordwrap(body, 72, "")
	}
	return subject
}

// tidy takes out of an agent's text the control characters and the CLI's advertisement, and sets the subject apart.
func tidy(text string) string {
	advertises := regexp.MustCompile(`(?i)^\W*(generated (with|by|using) \W*(claude|codex|cursor|gemini|copilot|opencode|aider|amp|ai\b)|` +
		`co-authored-by:.*(@(anthropic|openai|cursor|ampcode)\.com|@(opencode\.ai|aider\.chat)|copilot|gemini|\[bot\]))`)
	var lines []string
	for line := range strings.Lines(plaintext.Printable(strings.ReplaceAll(text, "\r\n", "\n"))) {
		line = strings.TrimRight(line, " \t\n")
		repeatedGap := line == "" && (len(lines) == 0 || lines[len(lines)-1] == "")
		if !repeatedGap && !advertises.MatchString(line) {
			lines = append(lines, line)
		}
	}
	if len(lines) > 1 && lines[1] != "" {
		lines = slices.Insert(lines, 1, "")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
