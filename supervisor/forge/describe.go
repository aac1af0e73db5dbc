package forge

import (
	"fmt"
	"strings"
	"unicode"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status"
)

// These enclose the part of a description that each push writes anew. People may edit the rest.
const (
	evidenceStart = "<!-- evidence -->"
	evidenceEnd   = "<!-- /evidence -->"
)

// The bounds, in characters, keep a description far under GitHub's 65,536.
const (
	maxTitle   = 120
	maxMessage = 8000
	maxRow     = 300
	maxRows    = 20
)

// Description gives a pull request's title and opening from a commit's message. Only issue, if not zero, is closed by it.
func Description(message string, issue int) (title, body string) {
	subject, rest, _ := strings.Cut(strings.TrimSpace(message), "\n")
	closes := fmt.Sprintf("Closes #%d", issue)
	var kept strings.Builder
	for line := range strings.Lines(rest) {
		if strings.TrimSpace(line) != closes {
			kept.WriteString(line)
		}
	}
	if text := strings.TrimSpace(kept.String()); text != "" {
		body = literal(plaintext.Cut(masked(text), maxMessage)) + "\n"
	}
	if issue != 0 {
		body += closes + "\n\n"
	}
	return inert(plaintext.OneLine(masked(subject), maxTitle)), body
}

// Evidence says what is known of a commit. checks are those that ran on exactly that commit.
func Evidence(work contracts.ItemReport, commit string, checks []contracts.Check) string {
	text := "### Evidence\n\nNo check was run on " + commit + ".\n\n"
	if len(checks) > 0 {
		text = "### Evidence\n\nThe checks on " + commit + ":\n\n" + rows(checks, checkRow)
	}
	if words := status.ItemEvidence(work); words != "" {
		text += "The work as it was written: " + words + ".\n\n"
	}
	if !work.Accepted {
		text += "**It was not accepted, and was pushed all the same.**\n\n"
	}
	proof := contracts.Value(work.Proof)
	if contracts.Value(proof.NewTestsAlone) == contracts.TreeFailed {
		text += "Its tests fail without the rest of the change.\n\n"
	}
	itself := func(path string) string { return path }
	if len(proof.ChangedTests) > 0 {
		text += "Changed tests:\n\n" + rows(proof.ChangedTests, itself)
	}
	if len(proof.DeletedTests) > 0 {
		text += "Deleted tests:\n\n" + rows(proof.DeletedTests, itself)
	}
	if len(work.Findings) > 0 {
		text += "Left open by a model's review:\n\n" + rows(work.Findings, findingRow)
	}
	return text
}

func checkRow(c contracts.Check) string {
	row := "passed: " + c.Command
	if c.Failure != nil || c.ExitCode == nil || *c.ExitCode != 0 {
		row = "FAILED: " + c.Command
	}
	if c.Tests != nil {
		row += fmt.Sprintf(" (tests: %d passed, %d failed, %d skipped)", c.Tests.Passed, c.Tests.Failed, c.Tests.Skipped)
	}
	return row
}

func findingRow(f contracts.Finding) string {
	return strings.TrimSpace(f.Severity+" "+f.Place()) + ": " + f.Problem
}

// withEvidence returns a description with its evidence replaced, or added.
func withEvidence(body, evidence string) string {
	// After an earlier start, whose end somebody has deleted, come their own words.
	start := strings.LastIndex(body, evidenceStart)
	before := body[:max(0, start)]
	_, after, closed := strings.Cut(body[len(before):], evidenceEnd)
	if start < 0 || !closed {
		before, after = strings.TrimLeft(strings.TrimRight(body, "\r\n")+"\n\n", "\n"), "\n"
	}
	return before + evidenceStart + "\n\n" + evidence + evidenceEnd + after
}

func rows[T any](list []T, row func(T) string) string {
	var lines []string
	for _, each := range list[:min(len(list), maxRows)] {
		lines = append(lines, plaintext.OneLine(masked(row(each)), maxRow))
	}
	if len(list) > maxRows {
		lines = append(lines, fmt.Sprintf("and %d more", len(list)-maxRows))
	}
	return literal(strings.Join(lines, "\n")) + "\n"
}

// literal makes text an indented code block, which unlike a fence nothing in it can end.
func literal(text string) string {
	return "    " + strings.ReplaceAll(inert(text), "\n", "\n    ") + "\n"
}

// inert breaks, with a zero-width space, what GitHub would take for a mention or a reference, and our own markers.
// A code block is not enough: a squash copies the title and the description into a commit, where there is no markup.
func inert(text string) string {
	var out strings.Builder
	for i, r := range text {
		before := strings.ToLower(text[max(0, i-len("/issues/")):i])
		ends := func(suffix string) bool { return strings.HasSuffix(before, suffix) }
		reference := unicode.IsDigit(r) && (ends("#") || ends("gh-") || ends("/issues/") || ends("/pull/"))
		mention := ends("@") && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if reference || mention || ends("<!") {
			out.WriteRune('\u200b')
		}
		out.WriteRune(r)
	}
	return out.String()
}
