package status

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"delegate/contracts"
)

const (
	maxSchema = 1 << 20
	// schemaURL stands in for the address of a schema that has no $id.
	schemaURL = "https://schema.invalid/output.json"
)

// CheckSchema refuses an output schema that ReadOutput could not use.
func CheckSchema(schema []byte) error {
	_, err := compileSchema(schema)
	return err
}

func compileSchema(text []byte) (*jsonschema.Resolved, error) {
	s, err := parseSchema(text)
	if err != nil {
		return nil, err
	}
	remote := ""
	resolved, err := s.Resolve(&jsonschema.ResolveOptions{BaseURI: schemaURL, Loader: func(u *url.URL) (*jsonschema.Schema, error) {
		remote = strings.TrimPrefix(u.String(), strings.TrimSuffix(schemaURL, "output.json"))
		return nil, errors.ErrUnsupported
	}})
	if remote != "" {
		return nil, contracts.Refusef("the output schema has a $ref to %q, and remote schemas are never fetched; copy it into $defs", contracts.Cut(remote, 100))
	}
	if err == nil {
		err = checkSchemaGraph(s)
	}
	if err != nil {
		return nil, contracts.Refusef("the output schema is not valid: %s", contracts.OneLine(err.Error(), 300))
	}
	return resolved, nil
}

func parseSchema(text []byte) (*jsonschema.Schema, error) {
	if len(text) > maxSchema {
		return nil, contracts.Refusef("the output schema is larger than the limit of 1 MiB; shorten it")
	}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	if len(text) == 0 {
		return nil, contracts.Refusef(`the output schema is empty; give one such as {"type": "object"}`)
	}
	if problem := jsonSyntaxProblem(text); problem != "" {
		return nil, contracts.Refusef("the output schema is not JSON: %s", problem)
	}
	if !strings.Contains("{tf", string(text[:1])) {
		return nil, contracts.Refusef(`the output schema must be a JSON object, such as {"type": "object"}`)
	}
	// The library's cost grows with the square of the depth.
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if _, err := decodeOutput(d, nil); err != nil {
		return nil, contracts.Refusef("the output schema is not valid: %s", strings.Replace(err.Error(), "the output", "it", 1))
	}
	var s jsonschema.Schema
	if err := json.Unmarshal(text, &s); err != nil {
		var wrong *json.UnmarshalTypeError
		if errors.As(err, &wrong) && wrong.Field != "" {
			return nil, contracts.Refusef("the output schema is not valid: %q cannot hold a JSON %s",
				wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:], wrong.Value)
		}
		return nil, contracts.Refusef("the output schema is not valid: %s", contracts.OneLine(err.Error(), 300))
	}
	// The library knows each draft by exact spelling only. Draft 06 is a subset of 07.
	_, draft, _ := strings.Cut(strings.TrimSuffix(s.Schema, "#"), "://json-schema.org/")
	switch {
	case draft == "draft-07/schema", draft == "draft-06/schema", s.Schema == "" && hasTupleItems(&s):
		s.Schema = "http://json-schema.org/draft-07/schema#"
	case draft == "draft/2020-12/schema", draft == "schema", s.Schema == "":
		s.Schema = ""
	default:
		return nil, contracts.Refusef("the output schema's $schema is %q; use draft 2020-12 or 07", contracts.Cut(s.Schema, 100))
	}
	return &s, nil
}

// hasTupleItems finds draft 07's list form of "items", which 2020-12 would ignore.
func hasTupleItems(s *jsonschema.Schema) bool {
	return s.ItemsArray != nil || slices.ContainsFunc(subschemas(s), func(c subschema) bool { return hasTupleItems(c.schema) })
}

type subschema struct {
	pointer string
	schema  *jsonschema.Schema
	// inPlace is true when it applies to the same value as its parent.
	inPlace bool
}

func subschemas(s *jsonschema.Schema) (all []subschema) {
	one := func(key string, inPlace bool, c *jsonschema.Schema) {
		if c != nil {
			all = append(all, subschema{"/" + key, c, inPlace})
		}
	}
	list := func(key string, inPlace bool, cs []*jsonschema.Schema) {
		for i, c := range cs {
			one(key+"/"+strconv.Itoa(i), inPlace, c)
		}
	}
	named := func(key string, inPlace bool, cs map[string]*jsonschema.Schema) {
		for _, name := range slices.Sorted(maps.Keys(cs)) {
			one(key+"/"+strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1"), inPlace, cs[name])
		}
	}
	list("allOf", true, s.AllOf)
	list("anyOf", true, s.AnyOf)
	list("oneOf", true, s.OneOf)
	one("not", true, s.Not)
	one("if", true, s.If)
	one("then", true, s.Then)
	one("else", true, s.Else)
	named("dependentSchemas", true, s.DependentSchemas)
	named("dependencies", true, s.DependencySchemas)
	named("$defs", false, s.Defs)
	named("definitions", false, s.Definitions)
	named("properties", false, s.Properties)
	named("patternProperties", false, s.PatternProperties)
	one("additionalProperties", false, s.AdditionalProperties)
	one("unevaluatedProperties", false, s.UnevaluatedProperties)
	one("propertyNames", false, s.PropertyNames)
	one("items", false, s.Items)
	list("items", false, s.ItemsArray)
	list("prefixItems", false, s.PrefixItems)
	one("additionalItems", false, s.AdditionalItems)
	one("unevaluatedItems", false, s.UnevaluatedItems)
	one("contains", false, s.Contains)
	one("contentSchema", false, s.ContentSchema)
	return all
}

// schemaGraph links each schema to the addresses of those that apply to the
// same value.
type schemaGraph struct {
	at    map[string][]*jsonschema.Schema
	edges map[*jsonschema.Schema][]string
	// done is false while a schema is being visited.
	done map[*jsonschema.Schema]bool
}

// checkSchemaGraph finds what the library lets through: a misspelt type, which
// nothing could match, and a circle of references, which overflows its stack.
func checkSchemaGraph(root *jsonschema.Schema) error {
	g := schemaGraph{map[string][]*jsonschema.Schema{}, map[*jsonschema.Schema][]string{}, map[*jsonschema.Schema]bool{}}
	base, err := url.Parse(schemaURL)
	if err == nil {
		err = g.add(root, base, []string{schemaURL + "#"})
	}
	for s := range g.edges {
		if err == nil && g.circular(s) {
			err = errors.New("a $ref leads back to itself without going into a field or an item")
		}
	}
	return err
}

func (g schemaGraph) add(s *jsonschema.Schema, base *url.URL, addresses []string) error {
	types := []string{"string", "number", "integer", "boolean", "object", "array", "null"}
	for _, t := range append([]string{s.Type}, s.Types...) {
		if t != "" && !slices.Contains(types, t) {
			return fmt.Errorf("there is no type %q; use one of %s", contracts.Cut(t, 100), strings.Join(types, ", "))
		}
	}
	address := func(ref string) string {
		u, err := base.Parse(ref)
		if err != nil {
			return ""
		}
		document, _, _ := strings.Cut(u.String(), "#")
		return document + "#" + u.Fragment
	}
	if id, err := base.Parse(s.ID); s.ID != "" && err == nil {
		if base = id; id.Fragment == "" {
			addresses = append(addresses, address("#"))
		}
	}
	names := slices.Clone(addresses)
	for _, anchor := range []string{s.Anchor, s.DynamicAnchor, strings.TrimPrefix(s.ID, "#")} {
		if anchor != "" {
			names = append(names, address("#"+anchor))
		}
	}
	if s.DynamicAnchor != "" {
		names = append(names, "#"+s.DynamicAnchor)
	}
	for _, name := range names {
		g.at[name] = append(g.at[name], s)
	}
	if s.Ref != "" {
		g.edges[s] = append(g.edges[s], address(s.Ref))
	}
	if s.DynamicRef != "" {
		_, anchor, _ := strings.Cut(s.DynamicRef, "#")
		g.edges[s] = append(g.edges[s], address(s.DynamicRef), "#"+anchor)
	}
	for _, c := range subschemas(s) {
		below := make([]string, len(addresses))
		for i, a := range addresses {
			below[i] = a + c.pointer
		}
		if c.inPlace {
			g.edges[s] = append(g.edges[s], below[0])
		}
		if err := g.add(c.schema, base, below); err != nil {
			return err
		}
	}
	return nil
}

func (g schemaGraph) circular(s *jsonschema.Schema) bool {
	if done, seen := g.done[s]; seen {
		return !done
	}
	g.done[s] = false
	for _, address := range g.edges[s] {
		if slices.ContainsFunc(g.at[address], g.circular) {
			return true
		}
	}
	g.done[s] = true
	return false
}
