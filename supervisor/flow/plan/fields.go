package plan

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

// field is a key and what reads its value.
type field struct {
	Key
	syntax options.Syntax
	read   func(*node) error
}

func keysOf(fields []field) (keys []Key) {
	for _, f := range fields {
		keys = append(keys, f.Key)
	}
	return keys
}

// readFields reads a mapping by a table, and refuses a key that is not in it.
func readFields(n *node, what string, fields []field) error {
	if n.kind != mapNode {
		return n.refusef("%s must be a mapping of keys to values, such as {%s: …}", what, fields[0].Name)
	}
	var seen []int
	for i, key := range n.keys {
		name := planKey(key.text)
		at := slices.IndexFunc(fields, func(f field) bool { return f.Name == name })
		if at < 0 {
			return unknownKey(key, what, fields)
		}
		if slices.Contains(seen, at) {
			return key.refusef("%s is given twice, under two names; keep one", name)
		}
		seen = append(seen, at)
		value := n.items[i].whole(fields[at])
		if value.kind == nullNode {
			continue
		}
		if err := fields[at].read(value); err != nil {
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

func unknownKey(key *node, what string, fields []field) error {
	for _, o := range options.All() {
		if o.Name == key.text && o.NotInPlan != "" {
			return key.refusef("%s cannot set %s: %s", what, o.Name, o.NotInPlan)
		}
	}
	var known []string
	for _, f := range fields {
		known = append(known, f.Name)
	}
	if near := plaintext.Nearest(key.text, known); near != "" {
		return key.refusef("unknown key %q in %s; did you mean %s?", key.text, what, near)
	}
	return key.refusef("unknown key %q in %s; its keys are %s", plaintext.Cut(key.text, 60), what, strings.Join(known, ", "))
}

// wrong refuses a key's value, and says what to do.
func (n *node) wrong(key, remedy string) error {
	return n.refusef("%s is %q; %s", key, plaintext.Cut(n.text, 60), remedy)
}

func (n *node) scalar(key string, syntax options.Syntax) (string, error) {
	switch {
	case n.kind == mapNode:
		return "", n.refusef("%s must be text, and this reads as a mapping; quote text that holds \": \" or begins with {", key)
	case n.kind == listNode:
		return "", n.refusef("%s must be text, and this reads as a list; quote text that begins with [", key)
	case strings.ContainsRune(n.text, 0):
		return "", n.refusef("%s holds a NUL; give plain text", key)
	case n.folded && syntax == options.Shell:
		return "", n.refusef("YAML joins these lines into one command; begin the value with | to run each line, or with > to join them")
	}
	return n.text, nil
}

// list reads one value as a list of one, or of the names that commas separate in it.
func (n *node) list(key string, syntax options.Syntax) ([]string, error) {
	items := n.items
	if n.kind != listNode {
		items = []*node{n}
	}
	texts := []string{}
	for _, item := range items {
		text, err := item.scalar("each of "+key, syntax)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	if syntax == options.Names && n.kind != listNode {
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

// harnesses reads CLIs' names, and returns their usual spelling.
func (n *node) harnesses(key string) ([]string, error) {
	names, err := n.list(key, options.Names)
	for i := range names {
		h, err := options.FindHarness(names[i])
		if err != nil {
			return nil, n.located(err)
		}
		names[i] = h.Name
	}
	return names, err
}

func (n *node) harness(key string) (string, error) {
	names, err := n.harnesses(key)
	if err != nil {
		return "", err
	} else if len(names) != 1 {
		return "", n.refusef("%s names one CLI; race several with `candidates`", key)
	}
	return names[0], nil
}

func textField(name string, syntax options.Syntax, usage string, to *string) field {
	return field{Key{name, One, usage}, syntax, func(n *node) (err error) {
		*to, err = n.scalar(name, syntax)
		return err
	}}
}

func listField(name string, syntax options.Syntax, usage string, to *[]string) field {
	shape := shapeOf(&options.Option{Kind: options.List, Syntax: syntax})
	return field{Key{name, shape, usage}, syntax, func(n *node) (err error) {
		*to, err = n.list(name, syntax)
		return err
	}}
}

func choiceField(name, usage string, to *string, choices ...string) field {
	return field{Key{name, One, usage}, options.Plain, func(n *node) error {
		*to = strings.ReplaceAll(n.text, "_", "-")
		if !slices.Contains(choices, *to) {
			return n.wrong(name, "use "+strings.Join(choices, " or "))
		}
		return nil
	}}
}

var switchWords = map[string]string{"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}

func switchField(name, usage string, to *bool) field {
	return field{Key{name, Switch, usage}, options.Plain, func(n *node) error {
		word, known := switchWords[strings.ToLower(n.text)]
		if !known {
			return n.wrong(name, "use true or false")
		}
		*to = word == "true"
		return nil
	}}
}

// number returns NaN, which is in no range, for text that is no number.
func (n *node) number() float64 {
	value, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(n.text), "_", ""), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

func countField[T int | int64](name, usage string, least, most T, to *T) field {
	return field{Key{name, One, usage}, options.Plain, func(n *node) error {
		value := n.number()
		if value < float64(least) || value > float64(most) || value != math.Trunc(value) {
			return n.wrong(name, fmt.Sprintf("give a whole number from %d to %d", least, most))
		}
		*to = T(value)
		return nil
	}}
}
