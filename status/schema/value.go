package schema

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/journal/plaintext"
)

// maxOutputDepth is far beyond real data.
const maxOutputDepth = 200

// kind is a JSON type, by its name in a schema.
type kind string

const (
	nullKind    kind = "null"
	booleanKind kind = "boolean"
	numberKind  kind = "number"
	stringKind  kind = "string"
	arrayKind   kind = "array"
	objectKind  kind = "object"
)

// value is a part of an output or of a schema.
type value struct {
	kind kind
	// text is a string itself, or another scalar as it was written.
	text string
	// items are an array's items, or an object's fields in their order.
	items  []*value
	fields map[string]*value
	// name is what parent calls it, if that is an object.
	name   string
	parent *value
}

// parseValue reads well-formed JSON. It refuses a repeated field, since readers
// disagree on which "passed" counts.
func parseValue(text []byte) (*value, error) {
	root := &value{}
	return root, root.decode(gjson.ParseBytes(text), 0)
}

var scalarKinds = map[gjson.Type]kind{gjson.Null: nullKind, gjson.False: booleanKind, gjson.True: booleanKind, gjson.Number: numberKind}

func (v *value) decode(source gjson.Result, depth int) error {
	switch {
	case depth > maxOutputDepth:
		return fmt.Errorf("the output is nested more than %d levels deep", maxOutputDepth)
	case source.IsObject():
		v.kind, v.fields = objectKind, map[string]*value{}
	case source.IsArray():
		v.kind = arrayKind
	case source.Type == gjson.String:
		v.kind, v.text = stringKind, source.Str
		return nil
	default:
		v.kind, v.text = scalarKinds[source.Type], source.Raw
		return nil
	}
	for key, part := range source.All() {
		item := &value{name: key.Str, parent: v}
		v.items = append(v.items, item)
		if v.fields[item.name] != nil {
			return fmt.Errorf("%s is given twice", item.place())
		}
		if v.kind == objectKind {
			v.fields[item.name] = item
		}
		if err := item.decode(part, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// child returns a field, or an item by its index, or nil.
func (v *value) child(name string) *value {
	if v == nil {
		return nil
	}
	i, err := strconv.Atoi(name)
	if v.kind == arrayKind && err == nil && i >= 0 && i < len(v.items) {
		return v.items[i]
	}
	return v.fields[name]
}

// elements reads one value as a list of one.
func (v *value) elements() []*value {
	if v.kind == arrayKind {
		return v.items
	}
	return []*value{v}
}

// number is exact, for in binary 19.99 is no multiple of 0.01. One of absurd size is rounded.
func (v *value) number() *big.Rat {
	e := strings.IndexAny(v.text, "eE")
	if len(v.text) < 400 && (e < 0 || len(strings.TrimLeft(v.text[e+1:], "+-0")) <= 3) {
		n, _ := new(big.Rat).SetString(v.text)
		return n
	}
	const largest = 1.7e308
	f, _ := strconv.ParseFloat(v.text, 64) // infinite when out of range
	return new(big.Rat).SetFloat64(max(-largest, min(f, largest)))
}

func (v *value) is(typeName string) bool {
	if typeName == "integer" {
		return v.kind == numberKind && (!strings.ContainsAny(v.text, ".eE") || v.number().IsInt())
	}
	return v.kind == kind(typeName)
}

// identity is the same for values that are equal, as 1 and 1.0 are.
func (v *value) identity() string { return string(v.appendTo(nil, true)) }

// String is the value in a message.
func (v *value) String() string { return plaintext.OneLine(string(v.appendTo(nil, false)), 100) }

func (v *value) appendTo(b []byte, canonical bool) []byte {
	items, brackets := v.items, "[]"
	switch {
	case v.kind == stringKind:
		return strconv.AppendQuote(b, v.text)
	// Long integers, such as ids, differ where floats do not.
	case v.kind == numberKind && canonical && (len(v.text) < 16 || strings.ContainsAny(v.text, ".eE")):
		f, _ := strconv.ParseFloat(v.text, 64)
		if f == math.Trunc(f) && math.Abs(f) < 1e21 {
			return strconv.AppendFloat(b, f+0, 'f', 0, 64)
		}
		return strconv.AppendFloat(b, f, 'g', -1, 64)
	case v.kind == objectKind && canonical:
		items = slices.SortedFunc(slices.Values(items), func(a, b *value) int { return strings.Compare(a.name, b.name) })
		fallthrough
	case v.kind == objectKind:
		brackets = "{}"
	case v.kind != arrayKind:
		return append(b, v.text...)
	}
	b = append(b, brackets[0])
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		if v.kind == objectKind {
			b = append(strconv.AppendQuote(b, item.name), ':')
		}
		b = item.appendTo(b, canonical)
	}
	return append(b, brackets[1])
}

// path leads to the value from the root, as in findings[2].line.
func (v *value) path() string {
	switch {
	case v.parent == nil:
		return ""
	case v.parent.kind == arrayKind:
		return fmt.Sprintf("%s[%d]", v.parent.path(), slices.Index(v.parent.items, v))
	}
	return strings.TrimPrefix(v.parent.path()+"."+plaintext.Cut(v.name, 100), ".")
}

func (v *value) place() string {
	if v.parent == nil {
		return "the output"
	}
	return "the field " + strconv.Quote(plaintext.Cut(v.path(), 100))
}
