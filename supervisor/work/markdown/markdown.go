// Package markdown says which parts of a text are code, comments and headings.
package markdown

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

// Kind is what a byte of a text belongs to.
type Kind byte

// The kinds. Heading is the text of one of the first level, and Heading+1 of the second.
const (
	Prose Kind = iota
	CodeSpan
	Fenced
	Indented
	Comment
	Heading
)

// Kinds gives the kind of each byte of source.
func Kinds(source string) []Kind {
	kinds := make([]Kind, len(source))
	mark := func(kind Kind, start, stop int) {
		for i := max(start, 0); i < min(stop, len(kinds)); i++ {
			kinds[i] = kind
		}
	}
	markAll := func(kind Kind, lines []text.Segment) {
		for _, line := range lines {
			mark(kind, line.Start, line.Stop)
		}
	}
	visit := func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Heading:
			markAll(Heading+Kind(n.Level-1), n.Source())
		case *ast.CodeBlock:
			if n.CodeBlockKind == ast.CodeBlockKindIndented {
				markAll(Indented, n.Value.Segments())
			} else {
				markAll(Fenced, n.Value.Segments())
			}
		case *ast.CodeSpan:
			for _, part := range n.Value.Indices() {
				mark(CodeSpan, part.Start, part.Stop)
			}
		case *ast.HTMLBlock:
			// The first kind is <pre>, <script> and their like.
			if n.HTMLBlockKind == ast.HTMLBlockKind1 {
				markAll(Fenced, n.Value.Segments())
			}
		}
		return ast.WalkContinue, nil
	}
	_ = ast.Walk(parser.New().ParseStringSource(source), visit) // visit never fails.
	// People comment out whole lists, from the middle of a line too, which Markdown would show.
	for at := 0; ; {
		start := strings.Index(source[at:], "<!--")
		if start < 0 {
			return kinds
		}
		start += at
		at = start + len("<!--")
		if kinds[start] != Prose && kinds[start] < Heading {
			continue
		}
		length := strings.Index(source[at:], "-->")
		if length < 0 {
			return kinds
		}
		at += length + len("-->")
		mark(Comment, start, at)
	}
}
