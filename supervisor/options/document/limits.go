package document

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

// The limits of a document.
const (
	MaxBytes   = 1 << 20
	maxNesting = 64
	maxKeys    = 2000
	maxTokens  = 250_000
	// Aliases may repeat parts of a plan up to this much text and this many values.
	maxExpandedBytes = 16 << 20
	maxNodes         = 600_000
	// maxWork bounds the steps in which the YAML library is not linear, in bytes
	// that it reads or copies.
	maxWork = 250e6
)

// checkLines refuses what would take the lexer far too long: it reads on to the
// end of the line from each tab, and to the end of a run of < from each of those.
func (d *document) checkLines(text string) error {
	work := 0
	for i, line := range strings.Split(text, "\n") {
		work += len(line) * (strings.Count(line, "\t") + strings.Count(line, "<<<<<<<<"))
		if work > maxWork {
			return d.line(i + 1).Refusef("this line is too long for all its tabs or < signs; put such material in a file and name it")
		}
	}
	return nil
}

// level is a mapping or a bracket that is open.
type level struct {
	// column is that of an indented mapping's keys, and 0 for a bracket.
	column, keys int
	list         bool
}

// shape follows a document's tokens ahead of the parser.
type shape struct {
	open                  []level
	line, column          int
	dashes, documents     int
	longestKey, lastBytes int
	work                  int
}

// checkShape refuses what would take the parser far too long. Its time grows with
// the square of a mapping's keys, and each value gets a copy of all keys above it.
func (d *document) checkShape(tokens token.Tokens) error {
	var s shape
	for i, t := range tokens {
		keys := s.take(t)
		depth := len(s.open) + s.dashes
		s.work += 16*keys + s.longestKey*max(1, depth)
		switch {
		case keys > maxKeys:
			return d.place(t).Refusef("this mapping has over 2,000 keys, and a flow may have no more than 1,000 tasks; split it")
		case depth > maxNesting:
			return d.place(t).Refusef("values are nested over %d deep; flatten the %s", maxNesting, d.kind)
		case i == maxTokens:
			return d.place(t).Refusef("the %s has too many values for a flow of 1,000 tasks; shorten its lists, or split it", d.kind)
		case s.work > maxWork:
			return d.place(t).Refusef("the %s has too many keys, or too long ones, to be read in time; "+
				"split it, or move its schemas into files", d.kind)
		case s.documents > 100:
			return d.place(t).Refusef("this is one of many documents; a file holds one %s", d.kind)
		}
	}
	return nil
}

// take notes a token. If that adds a key to a mapping, it returns how many the mapping has.
func (s *shape) take(t *token.Token) (keys int) {
	if t.Type == token.CommentType {
		return 0
	}
	top := func() *level {
		if len(s.open) == 0 {
			return &level{column: -1}
		}
		return &s.open[len(s.open)-1]
	}
	if t.Position.Line != s.line {
		s.dashes = 0
		s.line, s.column = t.Position.Line, t.Position.Column
		for top().column > s.column {
			s.open = s.open[:len(s.open)-1]
		}
	}
	inBrackets := top().column == 0
	isKey := t.Type == token.MappingValueType || t.Type == token.MappingKeyType
	switch {
	case isKey && !inBrackets && s.column > 0:
		if top().column != s.column {
			s.open = append(s.open, level{column: s.column})
		}
		s.column = 0
		fallthrough
	case t.Type == token.CollectEntryType && inBrackets && !top().list:
		top().keys++
		keys = top().keys
	}
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		s.open = append(s.open, level{list: t.Type == token.SequenceStartType})
	case token.SequenceEndType, token.MappingEndType:
		s.open = s.open[:max(0, len(s.open)-1)]
	case token.SequenceEntryType, token.MappingKeyType:
		s.dashes++
		s.column = 0
	case token.DocumentHeaderType, token.DocumentEndType:
		s.documents++
	case token.MappingValueType:
		s.longestKey = max(s.longestKey, s.lastBytes)
	default:
		s.dashes = 0
	}
	s.lastBytes = len(t.Value)
	return keys
}
