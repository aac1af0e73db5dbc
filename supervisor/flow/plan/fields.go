package plan

import (
	"slices"
	"strconv"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/local"
	"delegate/supervisor/proc"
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
	read func(*node) error
}

// readFields reads a mapping by a table, and refuses a key that is not in it.
func readFields(n *node, what string, fields []field) error {
	if n.kind != mapNode {
		return n.refusef("%s must be a mapping of keys to values, such as {%s: …}", what, fields[0].Name)
	}
	for i, key := range n.keys {
		at := slices.IndexFunc(fields, func(f field) bool { return f.Name == key.text })
		if at < 0 {
			var known []string
			for _, f := range fields {
				known = append(known, f.Name)
			}
			if near := plaintext.Nearest(key.text, known); near != "" {
				return key.refusef("unknown key %q in %s; did you mean %s?", key.text, what, near)
			}
			return key.refusef("unknown key %q in %s; its keys are %s", plaintext.Cut(key.text, 60), what, strings.Join(known, ", "))
		}
		if value := n.items[i].whole(key.text); value.kind != nullNode {
			if err := fields[at].read(value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *node) scalar(key string) (string, error) {
	switch {
	case n.kind == mapNode:
		return "", n.refusef("%s must be text, and this reads as a mapping; quote text that holds \": \" or begins with {", key)
	case n.kind == listNode:
		return "", n.refusef("%s must be text, and this reads as a list; quote text that begins with [", key)
	case strings.ContainsRune(n.text, 0):
		return "", n.refusef("%s holds a NUL; give plain text", key)
	}
	return n.text, nil
}

// elements reads one value where a list is expected as a list of one.
func (n *node) elements() []*node {
	if n.kind == listNode {
		return n.items
	}
	return []*node{n}
}

func textField(name, usage string, to *string) field {
	return field{Key{name, One, usage}, func(n *node) (err error) {
		*to, err = n.scalar(name)
		return err
	}}
}

func choiceField(name, usage string, to *string, choices ...string) field {
	return field{Key{name, One, usage}, func(n *node) error {
		if *to = strings.ReplaceAll(n.text, "_", "-"); !slices.Contains(choices, *to) {
			return n.refusef("%s is %q; use %s", name, plaintext.Cut(n.text, 60), strings.Join(choices, " or "))
		}
		return nil
	}}
}

func listField(name string, shape Shape, usage string, to *[]string) field {
	return field{Key{name, shape, usage}, func(n *node) error {
		*to = []string{}
		for _, item := range n.elements() {
			text, err := item.scalar("each of " + name)
			if err != nil {
				return err
			}
			parts := []string{text}
			if shape == Names && n.kind != listNode {
				parts = SplitNames(text)
			}
			*to = append(*to, parts...)
		}
		return nil
	}}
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

func switchField(name, usage string, to *bool) field {
	return field{Key{name, Switch, usage}, func(n *node) error {
		word := strings.ToLower(n.text)
		if *to = slices.Contains([]string{"true", "yes", "on"}, word); !*to && !slices.Contains([]string{"false", "no", "off"}, word) {
			return n.refusef("%s is %q; use true or false", name, plaintext.Cut(n.text, 60))
		}
		return nil
	}}
}

func (n *node) number() (float64, bool) {
	value, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(n.text), "_", ""), 64)
	return value, err == nil
}

func countField[T int | int64](name, usage string, least, most T, set func(T)) field {
	return field{Key{name, One, usage}, func(n *node) error {
		value, ok := n.number()
		if ok = ok && value >= float64(least) && value <= float64(most) && value == float64(T(value)); !ok {
			return n.refusef("%s is %q; give a whole number from %d to %d", name, plaintext.Cut(n.text, 60), least, most)
		}
		set(T(value))
		return nil
	}}
}

func dollarsField(name string, to **float64) field {
	return field{Key{name, One, ""}, func(n *node) error {
		value, ok := n.number()
		if ok = ok && value > 0 && value <= 1e9; !ok {
			return n.refusef("%s is %q; give a plain number of dollars above 0", name, plaintext.Cut(n.text, 60))
		}
		*to = &value
		return nil
	}}
}

func timeField(name, usage string, to **contracts.Seconds) field {
	return field{Key{name, One, usage}, func(n *node) error {
		value, err := contracts.ParseSeconds(strings.ReplaceAll(n.text, "_", ""))
		if err != nil || value == 0 {
			return n.refusef("%s is %q; give a time above 0, such as 90, 90s, 30m or 2h", name, plaintext.Cut(n.text, 60))
		}
		*to = &value
		return nil
	}}
}

// harnessField reads CLIs' names, and stores their usual spelling.
func harnessField(name string, shape Shape, usage string, set func([]string)) field {
	var names []string
	list := listField(name, Names, usage, &names)
	return field{Key{name, shape, usage}, func(n *node) error {
		if err := list.read(n); err != nil {
			return err
		} else if shape == One && len(names) != 1 {
			return n.refusef("%s names one CLI; race several with `candidates`", name)
		}
		for i := range names {
			h, err := local.FindHarness(names[i])
			if err != nil {
				return n.refusef("%v", err)
			}
			names[i] = h.Name
		}
		set(names)
		return nil
	}}
}

// commandField reads one shell command.
func commandField(name, usage string, to *string) field {
	return field{Key{name, One, usage}, func(n *node) (err error) {
		*to, err = n.command(name)
		return err
	}}
}

// commandsField reads shell commands, of which an empty one would always pass.
func commandsField(name, usage string, to *[]string) field {
	return field{Key{name, Many, usage}, func(n *node) error {
		*to = []string{}
		for _, item := range n.elements() {
			command, err := item.command("each of " + name)
			if err != nil {
				return err
			} else if strings.TrimSpace(command) == "" {
				return n.refusef("%s holds an empty command, which would check nothing; remove it", name)
			}
			*to = append(*to, command)
		}
		return nil
	}}
}

func (n *node) command(key string) (string, error) {
	switch {
	case n.folded:
		return "", n.refusef("YAML joins these lines into one command; begin the value with | to run each line, or with > to join them")
	case len(n.text) > proc.MaxScriptBytes:
		return "", n.refusef("this command is over the limit of 64 KiB; put it in a script, and name that")
	}
	return n.scalar(key)
}
