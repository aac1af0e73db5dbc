package envelope

import (
	"strings"
	"unicode"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

const (
	noSummary = "(no summary produced)"
	// The bounds, in runes, on what an agent's words can add to a result.
	maxParagraph = 2000
	maxSummary   = 8000
	maxRemark    = 300
)

// ReadBlock returns the answer's last result block, or nil when it has none.
// A status that cannot be read with certainty is left empty.
func ReadBlock(answer string) *contracts.SelfReport { return readBlock(answer, false) }

// ReadBlockWithLessons is ReadBlock for an agent that was asked for lessons. From any other, such a line is prose.
func ReadBlockWithLessons(answer string) *contracts.SelfReport { return readBlock(answer, true) }

func readBlock(answer string, withLessons bool) *contracts.SelfReport {
	var last *contracts.SelfReport
	for t := range markedTexts(withoutEchoes(answer), resultMarker) {
		if r := readReport(t, withLessons); r != nil {
			last = r
		}
	}
	return last
}

// readReport returns nil for the template, and for markers that are only mentioned.
func readReport(t markedText, withLessons bool) *contracts.SelfReport {
	var statuses, summary, files, lessons []string
	var current *[]string
	body := t.body
	if !strings.Contains(body, "\n") {
		body = strings.Replace(strings.Replace(body, " summary:", "\nsummary:", 1), " files_changed:", "\nfiles_changed:", 1)
		if withLessons {
			body = strings.ReplaceAll(body, " lesson:", "\nlesson:")
		}
	}
	for line := range strings.Lines(body) {
		line = strings.TrimRight(line, " \t\r\n")
		key, value := readField(line)
		switch {
		case key == "status":
			if len(statuses) == 0 || current != &summary && current != &lessons || restatesStatus(line, value) {
				statuses, current = append(statuses, value), &statuses
				continue
			}
			*current = append(*current, line)
		case key == "lesson" && withLessons:
			lessons, current = append(lessons, "- "+value), &lessons
		case key == "summary" && summary == nil:
			summary, current = []string{value}, &summary
		case key == "files":
			files, current = append(files, value), &files
		case strings.Trim(line, " \t`~*_>#|-") == "":
			if current == &summary {
				summary = append(summary, "")
			}
		case current == &statuses:
			last := &statuses[len(statuses)-1]
			if len(*last) < 4*maxRemark {
				*last += " " + line
			}
		case current != nil:
			*current = append(*current, strings.TrimPrefix(line, "> "))
		}
	}
	r := &contracts.SelfReport{Summary: plaintext.Cut(strings.TrimSpace(strings.Join(summary, "\n")), maxSummary)}
	r.Lessons = readLessons(lessons)
	if files != nil {
		r.Files = new(filesText(files))
	}
	if len(statuses) == 0 && (!t.closed || summary == nil && files == nil) || isTemplate(statuses, r) {
		return nil
	}
	for i, text := range statuses {
		// Of several status lines, success must be the word of all.
		status, remark := readStatus(text)
		if i == 0 || r.Status == contracts.Successful || status == contracts.Failed {
			r.Status, r.Remark = status, plaintext.OneLine(remark, maxRemark)
		}
	}
	if !t.closed && r.Status == contracts.Successful && files == nil {
		r.Status, r.Remark = "", "the block was cut off"
	}
	return r
}

func isTemplate(statuses []string, r *contracts.SelfReport) bool {
	if len(statuses) != 1 || !strings.EqualFold(lettersOf(statuses[0]), lettersOf(statusTemplate)) {
		return false
	}
	// With a real summary it is a report whose status was left unchosen.
	return r.Summary == summaryTemplate || lettersOf(r.Summary) == "" || strings.HasPrefix(r.Summary, "<") ||
		strings.HasPrefix(contracts.Value(r.Files), "comma-separated")
}

func lettersOf(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, s)
}

// readField reads "key: value" under any Markdown. The key is "" for another line.
func readField(line string) (key, value string) {
	line = strings.TrimLeft(line, " \t>#-+*_`|\"•0123456789.")
	i := strings.IndexAny(line[:min(len(line), 28)], ":=|：")
	if i < 0 {
		return "", ""
	}
	key = strings.ToLower(lettersOf(line[:i]))
	switch key {
	case "status", "summary":
	case "fileschanged", "changedfiles":
		key = "files"
	case "lesson", "lessons":
		key = "lesson"
	default:
		return "", ""
	}
	value = strings.TrimLeft(line[i:], ":=|：")
	if line[i] == '|' {
		value = strings.TrimSuffix(value, "|")
	}
	// Emphasis that closes after the colon is followed by a space; a path's own
	// underscores are not.
	rest := strings.TrimLeft(value, "*_`")
	if rest == "" || rest[0] == ' ' {
		value = rest
	}
	return key, strings.TrimSpace(value)
}

// Summary returns the answer's last paragraph outside our markers.
func Summary(answer string) string {
	for _, name := range [...]string{outputMarker, resultMarker} {
		var kept strings.Builder
		done := 0
		for t := range markedTexts(answer, name) {
			if t.closed || strings.HasPrefix(strings.TrimLeft(t.body, " \r*`"), "\n") {
				kept.WriteString(answer[done:t.start] + "\n\n")
				done = t.end
			}
		}
		answer = kept.String() + answer[done:]
	}
	// Walking back, a line of mere decoration ends a paragraph as a blank one does.
	start, end := len(answer), -1
	for start > 0 {
		from := strings.LastIndexByte(answer[:start-1], '\n') + 1
		line := strings.TrimSpace(answer[from:start])
		blank := strings.Trim(line, "`~*_->#= ") == "" || strings.HasPrefix(line, "```") && !strings.Contains(line, " ")
		if blank && end >= 0 {
			break
		}
		if !blank && end < 0 {
			end = start
		}
		start = from
	}
	if end < 0 {
		return noSummary
	}
	return plaintext.Cut(strings.TrimSpace(strings.ReplaceAll(answer[start:end], "\r\n", "\n")), maxParagraph)
}
