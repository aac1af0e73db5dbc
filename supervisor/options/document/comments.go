package document

import (
	"strings"
	"unicode"

	"delegate/supervisor/options"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// YAML reads "Fix issue #12" as "Fix issue" and a comment. This file gives such
// text back to the keys that hold free text, and leaves real comments alone.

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

// textIn returns the start of a comment that is really more of the text. In Words
// that is a # before a digit; in Prose and Shell, also one that begins a word.
func textIn(comment string, syntax options.Syntax) string {
	for i := 1; i < len(comment); i++ {
		if comment[i] != '#' || comment[i-1] != ' ' && comment[i-1] != '\t' || isNumbered(comment[i:]) {
			continue
		}
		before := strings.TrimRight(comment[:i], " \t")
		beginsWord := i+1 < len(comment) && comment[i+1] != '#' && !unicode.IsSpace(rune(comment[i+1]))
		// A comment is often set off by a wider gap.
		if syntax == options.Words || !beginsWord || i-len(before) > 1 {
			return before
		}
	}
	return comment
}

// whole returns the value of a key with all of its text.
func (n *Node) whole(f Field) *Node {
	if f.Syntax == options.Plain || f.Syntax == options.Names || n.Kind == Map && f.Name != "vars" && f.Name != "env" {
		return n
	}
	restored := *n.withComment(f.Syntax)
	restored.Items = nil
	for _, item := range n.Items {
		restored.Items = append(restored.Items, item.withComment(f.Syntax))
	}
	return &restored
}

func (n *Node) withComment(syntax options.Syntax) *Node {
	text := textIn(n.comment, syntax)
	// `verify: #make test` has been commented out, and as a command would always pass.
	if text == "" || n.Text == "" && (syntax == options.Shell || !isNumbered(text)) {
		return n
	}
	return &Node{Text: strings.TrimSpace(n.Text + text), Place: n.Place, folded: n.folded}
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
			kept := strings.TrimPrefix(textIn(" "+comment, options.Words), " ")
			*line = before + strings.ReplaceAll(kept, "#", hiddenHash) + comment[len(kept):]
		}
	}
	return strings.Join(lines, "\n")
}

// wrapsAfter is the least text that a line holds when it has been wrapped at column 80.
const wrapsAfter = 60

// setText takes a string, and makes a comment of what follows a # that was hidden
// in it, unless it is quoted.
func (n *Node) setText(t *token.Token, text string) {
	if t.Type == token.StringType {
		// A program that writes YAML wraps a long line, and means one line by it.
		first, _, broken := strings.Cut(strings.TrimSpace(t.Origin), "\n")
		n.folded = broken && len(first) < wrapsAfter
		if before, rest, found := strings.Cut(text, " "+hiddenHash); found {
			text, n.comment = before, " #"+strings.ReplaceAll(rest, hiddenHash, "#")
		}
	}
	n.Text = text
}
