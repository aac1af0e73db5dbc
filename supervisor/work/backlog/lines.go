package backlog

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"delegate/journal/plaintext"
	"delegate/supervisor/work/markdown"
)

// box is the checkbox of a line.
type box int

const (
	noBox box = iota
	openBox
	// closedBox is done, given up, or in somebody's hands.
	closedBox
)

// line is one line of a backlog, less its comments.
type line struct {
	number int
	// whole is all of it, and text what follows its indentation, bullet and box.
	whole, text string
	indent      int
	kind        markdown.Kind
	listed      bool
	box         box
}

func (l *line) blank() bool { return strings.TrimSpace(l.whole) == "" }

func (l *line) code() bool { return l.kind == markdown.Fenced || l.kind == markdown.Indented }

// markup reports whether the line is a fence, a rule, a tag, a quotation or a table's row, none of which is a task.
func (l *line) markup() bool {
	if l.listed || l.text == "" {
		return false
	}
	tag := l.text[0] == '<' && strings.HasSuffix(l.text, ">")
	fence := strings.HasPrefix(l.text, "```") || strings.HasPrefix(l.text, "~~~")
	return tag || fence || l.text[0] == '>' || l.text[0] == '|' || strings.Trim(l.text, "-=*_+#• ") == ""
}

// label returns the words of a line that serves as a heading without being one, as "Parser:" and "**Parser**" do.
func (l *line) label() string {
	bold := strings.HasPrefix(l.text, "**") && strings.HasSuffix(l.text, "**") && strings.Count(l.text, "**") == 2
	if l.listed || l.code() || !bold && !strings.HasSuffix(l.text, ":") {
		return ""
	}
	return strings.Trim(l.text, "*: ")
}

func splitLines(source string) (lines []*line) {
	source = withoutFrontMatter(withoutColours(source))
	kinds, at := markdown.Kinds(source), 0
	for i, whole := range strings.Split(source, "\n") {
		l := readLine(whole, kinds[at:at+len(whole)])
		at += len(whole) + 1
		l.number = i + 1
		// A line that was all comment does not part its neighbours, as a blank one would.
		if !l.blank() || strings.TrimSpace(whole) == "" {
			lines = append(lines, l)
		}
	}
	return lines
}

func readLine(whole string, kinds []markdown.Kind) *line {
	l := &line{}
	var kept []byte
	for i, kind := range kinds {
		if kind != markdown.Comment {
			kept = append(kept, whole[i])
		}
		if kind != markdown.Comment && kind != markdown.CodeSpan {
			l.kind = max(l.kind, kind)
		}
	}
	l.whole = strings.TrimRightFunc(string(kept), unicode.IsSpace)
	l.text = strings.TrimLeftFunc(l.whole, unicode.IsSpace)
	for _, r := range l.whole[:len(l.whole)-len(l.text)] {
		l.indent += width(r, l.indent)
	}
	if l.code() {
		return l
	}
	text, bulleted := cutBullet(l.text)
	text, l.box = cutBox(text)
	l.listed = bulleted || l.box != noBox
	switch {
	// A rule under a list does not make its last item a heading.
	case l.listed:
		l.text, l.kind = text, markdown.Prose
	case l.kind >= markdown.Heading:
		l.text = strings.Trim(l.text, "# ")
	}
	return l
}

// width is how many columns a blank takes, from the given one on.
func width(blank rune, column int) int {
	if blank == '\t' {
		return 4 - column%4
	}
	return 1
}

// withoutColours is for a list that another program printed. It goes by lines, so that an unfinished escape hides no item.
func withoutColours(source string) string {
	lines := strings.Split(source, "\n")
	for i, l := range lines {
		if strings.Contains(l, "\x1b") {
			lines[i] = plaintext.Printable(l)
		}
	}
	return strings.Join(lines, "\n")
}

// withoutFrontMatter blanks it, so that lines keep their numbers.
func withoutFrontMatter(source string) string {
	lines := strings.Split(source, "\n")
	fence := strings.TrimSpace(lines[0])
	if fence != "---" && fence != "+++" || len(lines) < 3 {
		return source
	}
	end := slices.IndexFunc(lines[1:], func(l string) bool { return strings.TrimSpace(l) == fence || l == "..." })
	_, bulleted := cutBullet(lines[1])
	if end < 0 || bulleted || !strings.ContainsAny(lines[1], ":=") {
		return source
	}
	clear(lines[:end+2])
	return strings.Join(lines, "\n")
}

// cutBullet takes off a bullet, or a number such as "1.", "2)", "(3)", "4.1." or "a)".
func cutBullet(text string) (rest string, found bool) {
	first, size := utf8.DecodeRuneInString(text)
	end := strings.IndexFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '[' })
	if end < 0 {
		end = len(text)
	}
	word := text[:end]
	count := strings.TrimPrefix(strings.TrimRight(word, ".)"), "(")
	numbered := count != "" && strings.Trim(count, "0123456789.") == "" || len(count) == 1 && unicode.IsLetter(rune(count[0]))
	switch {
	case strings.Trim(text, "-* ") == "" && len(text) > 1:
		return text, false
	case strings.ContainsRune("•◦▪‣●○·", first):
		end = size
	case end == size && strings.ContainsRune("-*+–—", first):
	case numbered && strings.ContainsAny(word[len(word)-1:], ".)"):
	default:
		return text, false
	}
	return strings.TrimSpace(text[end:]), true
}

func cutBox(text string) (rest string, b box) {
	first, size := utf8.DecodeRuneInString(text)
	inside, after, closes := strings.Cut(text[size:], "]")
	mark := strings.TrimSpace(inside)
	switch {
	case strings.ContainsRune("☐□⬜", first):
		rest, b = text[size:], openBox
	case strings.ContainsRune("☑☒✅✓✔", first):
		rest, b = text[size:], closedBox
	// "[x](url)" is a link, and "[]byte" a type.
	case first != '[' || !closes || strings.HasPrefix(after, "(") || inside == "" && after != "" && after[0] != ' ':
		return text, noBox
	case mark == "":
		rest, b = after, openBox
	case utf8.RuneCountInString(mark) == 1 && strings.ContainsAny(mark, "xX✓✔-~/>"):
		rest, b = after, closedBox
	default:
		return text, noBox
	}
	return strings.TrimSpace(strings.TrimPrefix(rest, "\ufe0f")), b
}
