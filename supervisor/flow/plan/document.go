package plan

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

type nodeKind int

const (
	scalarNode nodeKind = iota
	nullNode
	listNode
	mapNode
)

// node is a value of a plan, and where it was written. A scalar keeps its
// spelling, so that `no`, `1.10` and `007` stay what they were.
type node struct {
	kind nodeKind
	text string
	// bare is a scalar's JSON, if YAML reads it as a number or a boolean.
	bare        string
	keys, items []*node
	where       string
	// comment is what YAML cut from the end of an unquoted scalar, and folded is
	// true of one whose lines it joined.
	comment string
	folded  bool
	// nodes and bytes are its size with aliases expanded.
	nodes, bytes int
}

// refusal is an error that says where in the plan it is.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func (n *node) refusef(format string, args ...any) error {
	return refusal{contracts.Refusef("%s: %s", n.where, fmt.Sprintf(format, args...))}
}

// located adds n's place to an error that has none.
func (n *node) located(err error) error {
	if err == nil || errors.As(err, new(refusal)) {
		return err
	}
	return n.refusef("%v", err)
}

// get returns a mapping's value for key, or nil.
func (n *node) get(key string) *node {
	i := slices.IndexFunc(n.keys, func(k *node) bool { return k.text == key })
	if i >= 0 && n.items[i].kind != nullNode {
		return n.items[i]
	}
	return nil
}

// at is where key's value is, or else where the mapping is.
func (n *node) at(key string) *node { return cmp.Or(n.get(key), n) }

// parseDocument reads YAML, or JSON, which is YAML but for its tabs.
func parseDocument(name, text string) (*node, error) {
	if json.Valid([]byte(text)) {
		text = strings.ReplaceAll(text, "\t", " ")
	}
	d := &document{name: name, anchors: map[string]*node{}}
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
	var root *node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, d.place(doc.Body.GetToken()).refusef("a second document begins here; a file holds one plan")
		}
		if root, err = d.convert(doc.Body); err != nil {
			return nil, err
		}
	}
	if root == nil {
		return nil, contracts.Refusef("%s:1: the plan is empty; it needs `tasks`", name)
	}
	return root, nil
}

// parseAgain tries text that YAML has refused with each "#12" hidden, or else explains the refusal.
func (d *document) parseAgain(text string, refused error) (*node, error) {
	hidden := hideHashes(text)
	if hidden != text && !strings.Contains(text, hiddenHash) {
		if root, err := parseDocument(d.name, hidden); err == nil {
			return root, nil
		}
	}
	if before, _, found := strings.Cut(text, ":\u00a0"); found {
		return nil, contracts.Refusef("%s:%d: a no-break space follows the colon, as in text copied from a web page; type a plain space",
			d.name, 1+strings.Count(before, "\n"))
	}
	var syntax yaml.Error
	if !errors.As(refused, &syntax) {
		return nil, contracts.Refusef("%s: not valid YAML or JSON: %s", d.name, plaintext.OneLine(refused.Error(), 200))
	}
	const hint = "check the indentation (spaces, not tabs) and quote text that holds : # { * or !"
	return nil, d.place(syntax.GetToken()).refusef("not valid YAML or JSON: %s; %s", plaintext.OneLine(syntax.GetMessage(), 200), hint)
}

// document turns the YAML library's tree into nodes. The library's own decoder
// would respell scalars, and build an alias bomb before it could be counted.
type document struct {
	name     string
	anchors  map[string]*node
	comments map[*token.Token]string
	// merged counts the keys that << has gone through.
	merged int
}

func (d *document) place(t *token.Token) *node {
	n := &node{where: d.name + ":1", nodes: 1}
	if t != nil && t.Position != nil {
		n.where = fmt.Sprintf("%s:%d:%d", d.name, t.Position.Line, t.Position.Column)
	}
	return n
}

func (d *document) convert(source ast.Node) (*node, error) {
	if source == nil {
		return &node{kind: nullNode, where: d.name + ":1", nodes: 1}, nil
	}
	n := d.place(source.GetToken())
	switch v := source.(type) {
	case *ast.MappingNode:
		return d.mapping(n, v.Values)
	case *ast.MappingValueNode:
		return d.mapping(n, []*ast.MappingValueNode{v})
	case *ast.SequenceNode:
		n.kind = listNode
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
			return nil, n.refusef("*%s names no anchor; quote text that begins with *", plaintext.OneLine(name, 60))
		}
		return d.anchors[name], nil
	case *ast.TagNode:
		if !strings.HasPrefix(v.Start.Value, "!!") {
			return nil, n.refusef("%s reads as a YAML tag; quote text that begins with !", plaintext.OneLine(v.Start.Value, 60))
		}
		return d.convert(v.Value)
	case *ast.MappingKeyNode:
		return d.convert(v.Value)
	case *ast.LiteralNode:
		n.text = strings.ReplaceAll(v.Value.Value, hiddenHash, "#")
	case *ast.StringNode:
		n.setText(v.Token, v.Value)
	case *ast.NullNode:
		n.kind = nullNode
		if v.Token.Type != token.ImplicitNullType {
			n.text = v.Token.Value
		}
	default:
		n.text = source.GetToken().Value
		if json.Valid([]byte(strings.ToLower(n.text))) {
			n.bare = strings.ToLower(n.text)
		}
	}
	t := source.GetToken()
	quoted := t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType || source.Type() == ast.LiteralType
	if n.kind != listNode && !quoted {
		n.comment += d.comments[t]
	}
	n.bytes += len(n.text) + len(n.comment)
	return n, nil
}

// convertAfter converts the value that follows a colon or a dash. An empty one
// may be text that begins with #.
func (d *document) convertAfter(before *token.Token, source ast.Node) (*node, error) {
	n, err := d.convert(source)
	if _, empty := source.(*ast.NullNode); err == nil && empty && n.text == "" {
		n.comment = d.comments[before]
		n.bytes = len(n.comment)
	}
	return n, err
}

const aliasBomb = "aliases expand this value past what a plan may hold (an alias bomb); repeat less"

// add appends a value. Aliases share their nodes, so a bomb is counted, not built.
func (n *node) add(item *node) error {
	n.items = append(n.items, item)
	n.nodes += item.nodes
	n.bytes += item.bytes
	if n.nodes > maxNodes || n.bytes > maxExpandedBytes {
		return n.refusef(aliasBomb)
	}
	return nil
}

func (d *document) mapping(n *node, pairs []*ast.MappingValueNode) (*node, error) {
	n.kind = mapNode
	seen := map[string]*node{}
	put := func(key, value *node) error {
		seen[key.text] = key
		n.keys = append(n.keys, key)
		return n.add(value)
	}
	var merged []*node
	for i, pair := range pairs {
		key, err := d.convert(pair.Key)
		if err != nil {
			return nil, err
		}
		value, err := d.convertAfter(pair.Start, pair.Value)
		switch {
		case err != nil:
			return nil, err
		case pair.Key.IsMergeKey() && value.kind == listNode:
			merged = append(merged, value.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.kind == mapNode || key.kind == listNode:
			return nil, key.refusef("a key must be plain text; quote a value that begins with {{")
		case seen[key.text] != nil:
			return nil, key.refusef("duplicate %q, first given at %s; keep one, or rename one",
				plaintext.Cut(key.text, 100), seen[key.text].where)
		default:
			if err := put(key, value); err != nil {
				return nil, err
			}
		}
		if i == 0 {
			n.where = key.where
		}
	}
	for _, from := range merged {
		if from.kind != mapNode {
			return nil, from.refusef("<< merges mappings only")
		}
		d.merged += len(from.keys)
		if d.merged > maxNodes {
			return nil, n.refusef(aliasBomb)
		}
		for i, key := range from.keys {
			if seen[key.text] != nil {
				continue
			}
			if err := put(key, from.items[i]); err != nil {
				return nil, err
			}
		}
	}
	return n, nil
}

// json returns the value as JSON.
func (n *node) json() string {
	var members []string
	for i, item := range n.items {
		members = append(members, item.json())
		if n.kind == mapNode {
			members[i] = plaintext.JSONString(n.keys[i].text) + ":" + members[i]
		}
	}
	switch {
	case n.kind == mapNode:
		return "{" + strings.Join(members, ",") + "}"
	case n.kind == listNode:
		return "[" + strings.Join(members, ",") + "]"
	case n.kind == nullNode:
		return "null"
	case n.bare != "":
		return n.bare
	}
	return plaintext.JSONString(n.text)
}
