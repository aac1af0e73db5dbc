package document

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"delegate/journal/plaintext"
	"delegate/supervisor/options"
)

// Shape is how a key's value is given as a flag.
type Shape int

// The shapes.
const (
	One Shape = iota
	Switch
	// Many repeats, and Names may also be separated by commas.
	Many
	Names
	// FileOnly has no flag.
	FileOnly
)

// Key describes one key of a plan. `task add` has a flag for each of a task's.
type Key struct {
	Name  string
	Shape Shape
	Usage string
}

// Field is a key and what reads its value.
type Field struct {
	Key
	Syntax options.Syntax
	Read   func(*Node) error
}

// NewField makes a field.
func NewField(name string, shape Shape, usage string, syntax options.Syntax, read func(*Node) error) Field {
	return Field{Key{name, shape, usage}, syntax, read}
}

// Ignored is a key that is allowed, and read elsewhere or not at all.
func Ignored(name string) Field {
	return NewField(name, FileOnly, "", options.Plain, func(*Node) error { return nil })
}

// KeysOf lists the keys of fields.
func KeysOf(fields []Field) (keys []Key) {
	for _, f := range fields {
		keys = append(keys, f.Key)
	}
	return keys
}

// ReadFields reads a mapping by a table, and refuses a key that is not in it.
func ReadFields(n *Node, what string, fields []Field) error {
	if n.Kind != Map {
		return n.Refusef("%s must be a mapping of keys to values, such as {%s: …}", what, fields[0].Name)
	}
	var seen []int
	for i, key := range n.Keys {
		name := planKey(key.Text)
		at := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
		if at < 0 {
			return unknownKey(key, what, fields)
		}
		if slices.Contains(seen, at) {
			return key.Refusef("%s is given twice, under two names; keep one", name)
		}
		seen = append(seen, at)
		value := n.Items[i].whole(fields[at])
		if value.Kind == Null {
			continue
		}
		if err := fields[at].Read(value); err != nil {
			return err
		}
	}
	return nil
}

// planKey lets an option be written as its flag is, where a plan has another word for it.
func planKey(written string) string {
	for _, o := range options.All() {
		if o.Name == written && o.Key != "" {
			return o.Key
		}
	}
	return written
}

func unknownKey(key *Node, what string, fields []Field) error {
	for _, o := range options.All() {
		if o.Name == key.Text && o.NotInPlan != "" {
			return key.Refusef("%s cannot set %s: %s", what, o.Name, o.NotInPlan)
		}
	}
	var known []string
	for _, f := range fields {
		known = append(known, f.Name)
	}
	if near := plaintext.Nearest(key.Text, known); near != "" {
		return key.Refusef("unknown key %q in %s; did you mean %s?", key.Text, what, near)
	}
	return key.Refusef("unknown key %q in %s; its keys are %s", plaintext.Cut(key.Text, 60), what, strings.Join(known, ", "))
}

// Wrong refuses a key's value, and says what to do.
func (n *Node) Wrong(key, remedy string) error {
	return n.Refusef("%s is %q; %s", key, plaintext.Cut(n.Text, 60), remedy)
}

// Scalar reads one text.
func (n *Node) Scalar(key string, syntax options.Syntax) (string, error) {
	switch {
	case n.Kind == Map:
		return "", n.Refusef("%s must be text, and this reads as a mapping; quote text that holds \": \" or begins with {", key)
	case n.Kind == List:
		return "", n.Refusef("%s must be text, and this reads as a list; quote text that begins with [", key)
	case strings.ContainsRune(n.Text, 0):
		return "", n.Refusef("%s holds a NUL; give plain text", key)
	case n.folded && syntax == options.Shell:
		return "", n.Refusef("YAML joins these lines into one command; begin the value with | to run each line, or with > to join them")
	}
	return n.Text, nil
}

// List reads one value as a list of one, or of the names that commas separate in it.
func (n *Node) List(key string, syntax options.Syntax) ([]string, error) {
	items := n.Items
	if n.Kind != List {
		items = []*Node{n}
	}
	texts := []string{}
	for _, item := range items {
		text, err := item.Scalar("each of "+key, syntax)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	if syntax == options.Names && n.Kind != List {
		return SplitNames(texts...), nil
	}
	return texts, nil
}

// SplitNames reads "a, b" as two names.
func SplitNames(lists ...string) (names []string) {
	for name := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// TextField reads a text.
func TextField(name string, syntax options.Syntax, usage string, to *string) Field {
	return Field{Key{name, One, usage}, syntax, func(n *Node) (err error) {
		*to, err = n.Scalar(name, syntax)
		return err
	}}
}

// ListField reads a list, or one text as a list of one.
func ListField(name string, syntax options.Syntax, usage string, to *[]string) Field {
	shape := ShapeOf(&options.Option{Kind: options.List, Syntax: syntax})
	return Field{Key{name, shape, usage}, syntax, func(n *Node) (err error) {
		*to, err = n.List(name, syntax)
		return err
	}}
}

// ChoiceField reads one of a few words.
func ChoiceField(name, usage string, to *string, choices ...string) Field {
	return Field{Key{name, One, usage}, options.Plain, func(n *Node) error {
		*to = strings.ReplaceAll(n.Text, "_", "-")
		if !slices.Contains(choices, *to) {
			return n.Wrong(name, "use "+strings.Join(choices, " or "))
		}
		return nil
	}}
}

var switchWords = map[string]string{"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}

// SwitchField reads true or false.
func SwitchField(name, usage string, to *bool) Field {
	return Field{Key{name, Switch, usage}, options.Plain, func(n *Node) error {
		word, known := switchWords[strings.ToLower(n.Text)]
		if !known {
			return n.Wrong(name, "use true or false")
		}
		*to = word == "true"
		return nil
	}}
}

// Number returns NaN, which is in no range, for text that is no number.
func (n *Node) Number() float64 {
	value, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(n.Text), "_", ""), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// CountField reads a whole number.
func CountField[T int | int64](name, usage string, least, most T, to *T) Field {
	return Field{Key{name, One, usage}, options.Plain, func(n *Node) error {
		value := n.Number()
		if value < float64(least) || value > float64(most) || value != math.Trunc(value) {
			return n.Wrong(name, fmt.Sprintf("give a whole number from %d to %d", least, most))
		}
		*to = T(value)
		return nil
	}}
}
