package plan

import (
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// YAML reads "Fix issue #12" as "Fix issue" and a comment. This file gives such
// text back to the keys that hold free text, and leaves real comments alone.

// textKind is what a key's text is, as far as a # in it goes.
type textKind int

const (
	// In a value, only a # before a digit is text.
	valueText textKind = iota + 1
	// In prose and in a command, so is one that begins a word.
	proseText
	commandText
)

var textKinds = map[string]textKind{
	"prompt": proseText, "objective": proseText, "deliverable": proseText, "constraints": proseText, "gate": proseText, "question": proseText,
	"setup": commandText, "teardown": commandText, "verify": commandText,
	"argv": valueText, "for_each": valueText, "options": valueText, "vars": valueText,
}

// findComments maps each token to the comment that follows it on its line, with
// the spaces between them. Comments on the lines below count too, while they
// begin with a number and are indented as more of the same text would be.
func findComments(tokens token.Tokens, text string) map[*token.Token]string {
	lines, comments := strings.Split(text, "\n"), map[*token.Token]string{}
	for i, t := range tokens {
		if t.Type == token.CommentType || i+1 == len(tokens) || tokens[i+1].Type != token.CommentType || t.Position.Line > len(lines) {
			continue
		}
		var found strings.Builder
		for _, next := range tokens[i+1:] {
			if next.Type != token.CommentType || next.Position.Line > len(lines) {
				break
			}
			line, comment := strings.TrimRight(lines[next.Position.Line-1], " \t"), strings.TrimRight("#"+next.Value, " \t")
			before := strings.TrimSuffix(line, comment)
			if strings.TrimSpace(before) != "" {
				found.WriteString(line[len(strings.TrimRight(before, " \t")):])
			} else if isNumbered(comment) && indentation(line) > indentation(lines[t.Position.Line-1]) {
				found.WriteString(" " + comment)
			} else {
				break
			}
		}
		comments[t] = found.String()
	}
	return comments
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func isNumbered(comment string) bool {
	comment = strings.TrimLeft(comment, " \t")
	return len(comment) > 1 && comment[1] >= '0' && comment[1] <= '9'
}

// textIn returns the start of a comment that is really more of the text.
func textIn(comment string, kind textKind) string {
	for i := 1; i < len(comment); i++ {
		if comment[i] != '#' || comment[i-1] != ' ' && comment[i-1] != '\t' || isNumbered(comment[i:]) {
			continue
		}
		before := strings.TrimRight(comment[:i], " \t")
		beginsWord := i+1 < len(comment) && comment[i+1] != '#' && !unicode.IsSpace(rune(comment[i+1]))
		// A comment is often set off by a wider gap.
		if kind == valueText || !beginsWord || i-len(before) > 1 {
			return before
		}
	}
	return comment
}

// whole returns the value of a key with all of its text.
func (n *node) whole(key string) *node {
	kind := textKinds[key]
	if kind == 0 || n.kind == mapNode && key != "vars" {
		return n
	}
	restored := *n.withComment(kind)
	restored.items = nil
	for _, item := range n.items {
		restored.items = append(restored.items, item.withComment(kind))
	}
	return &restored
}

func (n *node) withComment(kind textKind) *node {
	text := textIn(n.comment, kind)
	// `verify: #make test` has been commented out, and as a command would always pass.
	if text == "" || n.text == "" && (kind == commandText || !isNumbered(text)) {
		return n
	}
	return &node{text: strings.TrimSpace(n.text + text), where: n.where, folded: n.folded}
}

// hiddenHash stands for a # that YAML is not to see. It is no character of any text.
const hiddenHash = "\ufdd0"

// hideHashes hides each "#12" that follows unquoted text. It is for a plan that
// YAML refuses, as it does when that comment takes a closing bracket, or splits
// text of several lines.
func hideHashes(text string) string {
	lines, tokens := strings.Split(text, "\n"), lexer.Tokenize(text)
	for i := 1; i < len(tokens); i++ {
		t := tokens[i]
		if t.Type != token.CommentType || tokens[i-1].Type != token.StringType || t.Position.Line > len(lines) {
			continue
		}
		line := &lines[t.Position.Line-1]
		comment := strings.TrimRight("#"+t.Value, " \t")
		if before, found := strings.CutSuffix(strings.TrimRight(*line, " \t"), comment); found && strings.TrimSpace(before) != "" {
			kept := strings.TrimPrefix(textIn(" "+comment, valueText), " ")
			*line = before + strings.ReplaceAll(kept, "#", hiddenHash) + comment[len(kept):]
		}
	}
	return strings.Join(lines, "\n")
}

// wrapsAfter is the least text that a line holds when it has been wrapped at column 80.
const wrapsAfter = 60

// setText takes a string, and makes a comment of what follows a # that was hidden
// in it, unless it is quoted.
func (n *node) setText(t *token.Token, text string) {
	if t.Type == token.StringType {
		// A program that writes YAML wraps a long line, and means one line by it.
		first, _, broken := strings.Cut(strings.TrimSpace(t.Origin), "\n")
		n.folded = broken && len(first) < wrapsAfter
		if before, rest, found := strings.Cut(text, " "+hiddenHash); found {
			text, n.comment = before, " #"+strings.ReplaceAll(rest, hiddenHash, "#")
		}
	}
	n.text = strings.ReplaceAll(text, hiddenHash, "#")
}
