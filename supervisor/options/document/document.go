// Package document reads a plan or a config file into values that know where they were
// written, and reads those by tables of keys.
package document

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Kind is the type of a value.
type Kind int

// The kinds.
const (
	Scalar Kind = iota
	Null
	List
	Map
)

// Node is a value of a document, and where it was written. A scalar keeps its
// spelling, so that `no`, `1.10` and `007` stay what they were.
type Node struct {
	Kind Kind
	Text string
	// bare is a scalar's JSON, if YAML reads it as a number or a boolean.
	bare        string
	Keys, Items []*Node
	Place
	// comment is what YAML cut from the end of an unquoted scalar, and folded is
	// true of one whose lines it joined.
	comment string
	folded  bool
	// Nodes and Bytes are its size with aliases expanded.
	Nodes, Bytes int
}

// Place is where a value was written. Line and Column count from 1, and are 0 where they are not known.
type Place struct {
	Where        string
	Line, Column int
}

// Refusal is a BadInput that says where in the file it is.
type Refusal struct {
	At      *Node
	Problem string
}

func (r Refusal) Error() string { return r.At.Where + ": " + r.Problem }
func (r Refusal) Unwrap() error { return contracts.BadInput(r.Error()) }

// Refusef makes an error that begins with the place of n.
func (n *Node) Refusef(format string, args ...any) error {
	return Refusal{At: n, Problem: fmt.Sprintf(format, args...)}
}

// Located adds n's place to an error that has none.
func (n *Node) Located(err error) error {
	if err == nil || contracts.Is[Refusal](err) {
		return err
	}
	return n.Refusef("%v", err)
}

// Get returns a mapping's value for key, or nil.
func (n *Node) Get(key string) *Node {
	i := slices.IndexFunc(n.Keys, func(k *Node) bool { return k.Text == key })
	if i >= 0 && n.Items[i].Kind != Null {
		return n.Items[i]
	}
	return nil
}

// At is where key's value is, or else where the mapping is.
func (n *Node) At(key string) *Node { return cmp.Or(n.Get(key), n) }

// Parse reads YAML, or JSON, which is YAML but for its tabs. kind says what the file
// holds, such as a plan. An empty document is nil.
func Parse(name, kind, text string) (*Node, error) { return parse(name, kind, text, false) }

func parse(name, kind, text string, hasHidden bool) (*Node, error) {
	if json.Valid([]byte(text)) {
		text = strings.ReplaceAll(text, "\t", " ")
	}
	d := &document{name: name, kind: kind, hasHidden: hasHidden, anchors: map[string]*Node{}}
	if err := d.checkLines(text); err != nil {
		return nil, err
	}
	tokens := lexer.Tokenize(text)
	if err := d.checkShape(tokens); err != nil {
		return nil, err
	}
	d.comments = findComments(tokens, text)
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return d.parseAgain(text, err)
	}
	var root *Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, d.place(doc.Body.GetToken()).Refusef("a second document begins here; a file holds one %s", d.kind)
		}
		if root, err = d.convert(doc.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// parseAgain tries text that YAML has refused with each "#12" hidden, or else explains the refusal.
func (d *document) parseAgain(text string, refused error) (*Node, error) {
	hidden := hideHashes(text)
	if hidden != text && !strings.Contains(text, hiddenHash) {
		if root, err := parse(d.name, d.kind, hidden, true); err == nil {
			return root, nil
		}
	}
	if before, _, found := strings.Cut(text, ":\u00a0"); found {
		return nil, d.line(1 + strings.Count(before, "\n")).Refusef(
			"a no-break space follows the colon, as in text copied from a web page; type a plain space")
	}
	var syntax yaml.Error
	if !errors.As(refused, &syntax) {
		return nil, contracts.Refusef("%s: not valid YAML or JSON: %s", d.name, plaintext.OneLine(refused.Error(), 200))
	}
	const hint = "check the indentation (spaces, not tabs) and quote text that holds : # { * or !"
	return nil, d.place(syntax.GetToken()).Refusef("not valid YAML or JSON: %s; %s", plaintext.OneLine(syntax.GetMessage(), 200), hint)
}

// document turns the YAML library's tree into nodes. The library's own decoder
// would respell scalars, and build an alias bomb before it could be counted.
type document struct {
	name, kind string
	anchors    map[string]*Node
	comments   map[*token.Token]string
	// hasHidden says that each hiddenHash in the text stands for a #.
	hasHidden bool
	// merged counts the keys that << has gone through.
	merged int
}

func (d *document) line(number int) *Node {
	return &Node{Place: Place{Where: fmt.Sprintf("%s:%d", d.name, number), Line: number}, Nodes: 1}
}

func (d *document) place(t *token.Token) *Node {
	if t == nil || t.Position == nil {
		return d.line(1)
	}
	line, column := t.Position.Line, t.Position.Column
	return &Node{Place: Place{Where: fmt.Sprintf("%s:%d:%d", d.name, line, column), Line: line, Column: column}, Nodes: 1}
}

func (d *document) convert(source ast.Node) (*Node, error) {
	if source == nil {
		return &Node{Kind: Null, Place: d.line(1).Place, Nodes: 1}, nil
	}
	n := d.place(source.GetToken())
	switch v := source.(type) {
	case *ast.MappingNode:
		return d.mapping(n, v.Values)
	case *ast.MappingValueNode:
		return d.mapping(n, []*ast.MappingValueNode{v})
	case *ast.SequenceNode:
		n.Kind = List
		for i, value := range v.Values {
			var dash *token.Token
			if i < len(v.Entries) {
				dash = v.Entries[i].Start
			}
			item, err := d.convertAfter(dash, value)
			if err == nil {
				err = n.add(item)
			}
			if err != nil {
				return nil, err
			}
		}
	case *ast.AnchorNode:
		value, err := d.convert(v.Value)
		d.anchors[v.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := v.Value.GetToken().Value
		if d.anchors[name] == nil {
			return nil, n.Refusef("*%s names no anchor; quote text that begins with *", plaintext.OneLine(name, 60))
		}
		return d.anchors[name], nil
	case *ast.TagNode:
		if !strings.HasPrefix(v.Start.Value, "!!") {
			return nil, n.Refusef("%s reads as a YAML tag; quote text that begins with !", plaintext.OneLine(v.Start.Value, 60))
		}
		return d.convert(v.Value)
	case *ast.MappingKeyNode:
		return d.convert(v.Value)
	case *ast.LiteralNode:
		n.Text = v.Value.Value
	case *ast.StringNode:
		n.setText(v.Token, v.Value)
	case *ast.NullNode:
		n.Kind = Null
		if v.Token.Type != token.ImplicitNullType {
			n.Text = v.Token.Value
		}
	default:
		n.Text = source.GetToken().Value
		if json.Valid([]byte(strings.ToLower(n.Text))) {
			n.bare = strings.ToLower(n.Text)
		}
	}
	if d.hasHidden {
		n.Text = strings.ReplaceAll(n.Text, hiddenHash, "#")
	}
	t := source.GetToken()
	quoted := t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType || source.Type() == ast.LiteralType
	if n.Kind != List && !quoted {
		n.comment += d.comments[t]
	}
	n.Bytes += len(n.Text) + len(n.comment)
	return n, nil
}

// convertAfter converts the value that follows a colon or a dash. An empty one
// may be text that begins with #.
func (d *document) convertAfter(before *token.Token, source ast.Node) (*Node, error) {
	n, err := d.convert(source)
	if _, empty := source.(*ast.NullNode); err == nil && empty && n.Text == "" {
		n.comment = d.comments[before]
		n.Bytes = len(n.comment)
	}
	return n, err
}

const aliasBomb = "aliases expand this value past what a file may hold (an alias bomb); repeat less"

// add appends a value. Aliases share their nodes, so a bomb is counted, not built.
func (n *Node) add(item *Node) error {
	n.Items = append(n.Items, item)
	n.Nodes += item.Nodes
	n.Bytes += item.Bytes
	if n.Nodes > maxNodes || n.Bytes > maxExpandedBytes {
		return n.Refusef(aliasBomb)
	}
	return nil
}

func (d *document) mapping(n *Node, pairs []*ast.MappingValueNode) (*Node, error) {
	n.Kind = Map
	seen := map[string]*Node{}
	put := func(key, value *Node) error {
		seen[key.Text] = key
		n.Keys = append(n.Keys, key)
		return n.add(value)
	}
	var merged []*Node
	for i, pair := range pairs {
		key, err := d.convert(pair.Key)
		if err != nil {
			return nil, err
		}
		value, err := d.convertAfter(pair.Start, pair.Value)
		switch {
		case err != nil:
			return nil, err
		case pair.Key.IsMergeKey() && value.Kind == List:
			merged = append(merged, value.Items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.Kind == Map || key.Kind == List:
			return nil, key.Refusef("a key must be plain text; quote a value that begins with {{")
		case seen[key.Text] != nil:
			return nil, key.Refusef("duplicate %q, first given at %s; keep one, or rename one",
				plaintext.Cut(key.Text, 100), seen[key.Text].Where)
		default:
			if err := put(key, value); err != nil {
				return nil, err
			}
		}
		if i == 0 {
			n.Place = key.Place
		}
	}
	for _, from := range merged {
		if from.Kind != Map {
			return nil, from.Refusef("<< merges mappings only")
		}
		d.merged += len(from.Keys)
		if d.merged > maxNodes {
			return nil, n.Refusef(aliasBomb)
		}
		for i, key := range from.Keys {
			if seen[key.Text] != nil {
				continue
			}
			if err := put(key, from.Items[i]); err != nil {
				return nil, err
			}
		}
	}
	return n, nil
}

// JSON returns the value as JSON.
func (n *Node) JSON() string {
	var members []string
	for i, item := range n.Items {
		members = append(members, item.JSON())
		if n.Kind == Map {
			members[i] = plaintext.JSONString(n.Keys[i].Text) + ":" + members[i]
		}
	}
	switch {
	case n.Kind == Map:
		return "{" + strings.Join(members, ",") + "}"
	case n.Kind == List:
		return "[" + strings.Join(members, ",") + "]"
	case n.Kind == Null:
		return "null"
	case n.bare != "":
		return n.bare
	}
	return plaintext.JSONString(n.Text)
}
