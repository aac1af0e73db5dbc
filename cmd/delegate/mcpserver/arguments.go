package mcpserver

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// checkArguments holds a call's arguments against its tool's schema, and returns
// them as its handler reads them. The SDK would do so through floats and maps,
// which round large numbers and sort the keys of an output_schema.
func checkArguments(schema *jsonschema.Schema, arguments json.RawMessage) (json.RawMessage, error) {
	given := gjson.ParseBytes(arguments)
	if given.Type != gjson.Null && !given.IsObject() {
		return nil, contracts.Refusef("the arguments are not an object")
	}
	var names, members []string
	for name, value := range given.Map() {
		property := schema.Properties[name]
		if property == nil {
			return nil, contracts.Refusef("unknown argument %q; this tool takes %s",
				plaintext.Cut(name, 60), strings.Join(schema.PropertyOrder, ", "))
		}
		if value.Type == gjson.Null {
			continue
		}
		text, err := checkValue(property, value)
		if err != nil {
			return nil, contracts.Refusef("%s is %s; give %v", name, plaintext.Cut(value.Raw, 60), err)
		}
		if name == hostsArgument {
			var hosts []string
			_ = json.Unmarshal([]byte(text), &hosts) // It has been checked.
			text = plaintext.JSONString(strings.Join(hosts, ","))
		}
		names = append(names, name)
		members = append(members, `"`+name+`":`+text)
	}
	for _, name := range schema.Required {
		if !slices.Contains(names, name) {
			return nil, contracts.Refusef("the argument %s is missing", name)
		}
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), nil
}

// checkValue returns a value's JSON, or as an error what it should have been.
func checkValue(property *jsonschema.Schema, value gjson.Result) (string, error) {
	takes := func(kind string) bool { return property.Type == kind || slices.Contains(property.Types, kind) }
	notText := func(v gjson.Result) bool { return v.Type != gjson.String }
	switch {
	case takes("array") && takes("string") && !notText(value):
		return "[" + value.Raw + "]", nil
	case takes("array"):
		if !value.IsArray() || slices.ContainsFunc(value.Array(), notText) {
			return "", errors.New("a list of strings")
		}
	case takes("number"): // Only times are.
		if _, err := contracts.ParseSeconds(value.String()); err != nil {
			return "", err
		}
	case takes("integer"):
		// JSON Schema counts 5.0 as one.
		if n := value.Int(); value.Type == gjson.Number && float64(n) == value.Num {
			return strconv.FormatInt(n, 10), nil
		}
		return "", errors.New("a whole number")
	case takes("boolean") && !value.IsBool():
		return "", errors.New("true or false")
	case takes("string") && notText(value):
		return "", errors.New("a string")
	}
	return value.Raw, nil
}
