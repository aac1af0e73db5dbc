package envelope

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"delegate/contracts"
)

// readStatus splits "failed (tests red)". When it finds no status, the remark
// is the whole text.
func readStatus(text string) (status contracts.Status, remark string) {
	text = strings.TrimSpace(text)
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	lead := text[:len(text)-len(rest)]
	after := strings.TrimLeftFunc(rest, unicode.IsLetter)
	switch strings.ToLower(rest[:len(rest)-len(after)]) {
	case "successful", "success", "succeeded":
		if strings.ContainsAny(lead, "~!?❌✗⚠") || doubtsSuccess(after) {
			return "", text
		}
		status = contracts.Successful
	case "failed", "failure", "fail", "unsuccessful", "error", "errored":
		status = contracts.Failed
	case "abandoned", "aborted", "blocked":
		status = contracts.Abandoned
	case "partial", "partially", "partly", "incomplete", "unfinished":
		return contracts.Abandoned, text
	default:
		return setback(text), text
	}
	remark = strings.TrimRight(strings.TrimLeft(after, " \t*_`\"'.,;:-–—]>"), " \t*_`\"")
	if strings.HasPrefix(remark, "(") {
		remark = strings.TrimSuffix(strings.TrimSuffix(remark[1:], "."), ")")
	}
	return status, remark
}

// The ways in which an agent says no in words of its own.
const (
	inability = `\b(unable|cannot|impossible|can['’]?t|(could|did)(n['’]?t| not)|can not|g[ai]ve up|timed out|ran out|stuck)\b`
	shortStop = `\b(not (yet |fully )?(complete|done|finish|fix|implement|possible|resolve|start|met)|cancel|timeout|time out|stopped|` +
		`interrupted|skipped|refused|declined|halted|abandon|abort|blocked|partial|incomplete|unfinished|unresolved|in progress|pending|needs? )`
)

var (
	saysFailed = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(not succe|(task|tests?|build|checks?) fail)`)
	})
	saysUnable  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(inability) })
	saysStopped = sync.OnceValue(func() *regexp.Regexp {
		// Only the opening counts: "done (skipped one slow test)" is no setback.
		return regexp.MustCompile(`^((i|the|task|work|was|am|is) )*(` + inability + `|` + shortStop + `)`)
	})
)

// setback reads a status that is none of ours. It is empty unless that says no.
func setback(text string) contracts.Status {
	// Markdown, hyphens and underscores part words as a space does.
	words := strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '\'' && r != '’'
	}), " ")
	words = strings.TrimLeft(words, "'’ ")
	switch {
	case strings.ContainsAny(text, "❌✗✘") || saysFailed().MatchString(words):
		return contracts.Failed
	case saysStopped().MatchString(words):
		return contracts.Abandoned
	}
	return ""
}

// mendedFailures matches a clause's opening that speaks of failures that are over.
var mendedFailures = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[(,;:.–—-]) *((fixed|repaired|resolved) (the |a |all |both )?(\d+ )?(\w*tests? )?|no (tests?|checks?) )fail\w*`)
})

// doubtsSuccess reports whether what follows "successful" takes it back.
func doubtsSuccess(after string) bool {
	if next := strings.TrimLeft(after, " *_`"); strings.Contains(after, "?") || strings.IndexAny(next, "|/") == 0 {
		return true
	}
	previous := ""
	after = mendedFailures().ReplaceAllString(strings.ToLower(after), "$1 mended")
	if saysUnable().MatchString(after) {
		return true
	}
	for i, word := range strings.FieldsFunc(after, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		switch word {
		case "failed", "failing", "fail", "fails", "failure", "failures":
			if previous != "0" && previous != "no" && previous != "none" && previous != "previously" {
				return true
			}
		case "abandoned", "unsuccessful", "partial", "partially", "partly", "mostly", "almost", "maybe", "probably",
			"incomplete", "except", "but", "ish", "blocked":
			return true
		case "or", "not", "if", "false":
			if i == 0 {
				return true
			}
		}
		previous = word
	}
	return previous == "no"
}
