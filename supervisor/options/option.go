package options

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"delegate/contracts"
)

// Option is a row of the table. Its value lives in the field of
// contracts.Request whose JSON key is Name, and that field's type gives its Kind.
type Option struct {
	// Name is the MCP argument, and with dashes the flag.
	Name, Short, Help string
	// Default is written as for the flag.
	Default string
	// Key is the key in a plan and a config file, where that is not Name.
	Key string
	// NotInPlan is the reason, if a plan may not have it.
	NotInPlan string
	// NoDefault keeps it out of a config file and a plan's top level: it is about one run.
	NoDefault bool
	// Whole keeps it out of a task and an agent: it is the same for all of a flow.
	Whole bool
	// Candidate lets it differ between the candidates of a race. contracts.Agent stores those.
	Candidate bool
	Syntax    Syntax
	// Inherited has a resume take its parent's value.
	Inherited bool
	// PerCLI is a value that means nothing to another CLI.
	PerCLI bool
	// Protects is a switch that flags cannot turn off for a task that has it on.
	Protects bool
	// AddsUp is a list of globs that joins those of lower layers. Only an empty one replaces them.
	AddsUp bool
	// ReadOnly allows it to a caller that may start only read-only agents.
	ReadOnly bool
	// ZeroIsOff is a time that may be 0.
	ZeroIsOff bool
	// check judges one text. name is the option as the user wrote it.
	check func(name, text string) error
	// checkList judges a whole list.
	checkList func(name string, texts []string) error

	Kind  Kind
	index []int
}

// Kind is the type of an option's value.
type Kind int

// The kinds.
const (
	Text Kind = iota
	Switch
	Time
	List
	JSON
)

// Syntax says how a plan reads an option's text: where # begins a comment, and
// whether commas separate.
type Syntax int

// The syntaxes. Words are those of a command, or other values that may hold "#12".
const (
	Plain Syntax = iota
	Names
	Words
	Prose
	Shell
)

// All returns the table, with each row bound to its field.
var All = sync.OnceValue(func() []*Option {
	kinds := map[reflect.Type]Kind{
		reflect.TypeFor[bool](): Switch, reflect.TypeFor[*bool](): Switch, reflect.TypeFor[*contracts.Seconds](): Time,
		reflect.TypeFor[[]string](): List, reflect.TypeFor[json.RawMessage](): JSON,
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[contracts.Request]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[name] = field
	}
	var all []*Option
	for _, o := range table() {
		o.Kind, o.index = kinds[fields[o.Name].Type], fields[o.Name].Index
		all = append(all, &o)
	}
	return all
})

// Flag is the option's flag, without its dashes.
func (o *Option) Flag() string { return strings.ReplaceAll(o.Name, "_", "-") }

// PlanKey is its key on a task, or empty if it has none.
func (o *Option) PlanKey() string {
	if o.NotInPlan != "" {
		return ""
	}
	return cmp.Or(o.Key, o.Name)
}

// ConfigKey is its key in a config file, or empty if it has none.
func (o *Option) ConfigKey() string {
	if o.NoDefault {
		return ""
	}
	return cmp.Or(o.Key, o.Name)
}

func (o *Option) field(r *contracts.Request) reflect.Value {
	return reflect.ValueOf(r).Elem().FieldByIndex(o.index)
}

// given reports whether r says anything of the option, even "off" or "none".
func (o *Option) given(r *contracts.Request) bool { return !o.field(r).IsZero() }

// Says reports whether r has a value for the option, or has cleared it, so that lower layers do not count.
func (o *Option) Says(r *contracts.Request) bool {
	if o.AddsUp && o.Active(r) {
		return false
	}
	return o.given(r) || slices.Contains(r.Cleared, o.Name)
}

// Unset takes the option out of r.
func (o *Option) Unset(r *contracts.Request) { o.field(r).SetZero() }

// Value returns the option's value in r as JSON.
func (o *Option) Value(r *contracts.Request) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(o.field(r).Interface()) // It has been checked.
	return bytes.TrimSpace(data.Bytes())
}

// Set takes a value as a flag gives it. A list grows by one, and so does a text of Names.
func (o *Option) Set(r *contracts.Request, text string) (err error) {
	switch to := o.field(r).Addr().Interface().(type) {
	case *string:
		if o.Syntax == Names && o.Says(r) {
			text = *to + "," + text
		}
		*to = text
	case **string:
		*to = &text
	case *bool:
		*to, err = strconv.ParseBool(text)
	case **bool:
		*to = new(bool)
		**to, err = strconv.ParseBool(text)
	case **contracts.Seconds:
		*to = new(contracts.Seconds)
		**to, err = contracts.ParseSeconds(text)
	case *[]string:
		*to = append(*to, text)
		if (o.AddsUp || o.Whole) && text == "" {
			*to = []string{}
		}
	case *json.RawMessage:
		*to = append(json.RawMessage{}, text...)
	}
	r.Cleared = slices.DeleteFunc(slices.Clone(r.Cleared), func(name string) bool { return name == o.Name })
	if !o.given(r) {
		r.Cleared = append(r.Cleared, o.Name)
	}
	return err
}

// SetList replaces a list. An empty one counts as given.
func (o *Option) SetList(r *contracts.Request, texts []string) {
	o.field(r).Set(reflect.ValueOf(append([]string{}, texts...)))
}

// texts returns the text in the option's value, of which a switch or a time has none.
func (o *Option) texts(r *contracts.Request) []string {
	switch value := reflect.Indirect(o.field(r)); {
	case !o.given(r):
	case o.Kind == Text:
		return []string{value.String()}
	case o.Kind == List:
		return value.Interface().([]string)
	case o.Kind == JSON && value.Len() > 0:
		return []string{string(value.Bytes())}
	}
	return nil
}

// Active reports whether the option is given, and neither off nor empty.
func (o *Option) Active(r *contracts.Request) bool {
	value := reflect.Indirect(o.field(r))
	return o.given(r) && !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0)
}
