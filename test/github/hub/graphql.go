package hub

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// selection is a field that a query asks for, or with on, a fragment.
type selection struct {
	alias, name, on string
	args            arguments
	fields          []selection
}

type arguments map[string]string

var token = regexp.MustCompile(`\.\.\.|\$?\w+|[{}():]`)

// parser reads as much of GraphQL as delegate and `gh repo view` write.
type parser struct {
	rest, all []string
	variables map[string]json.RawMessage
}

func parse(query string, variables map[string]json.RawMessage) (operation string, fields []selection) {
	tokens := token.FindAllString(query, -1)
	p := parser{tokens, tokens, variables}
	for p.rest[0] != "{" {
		p.next()
	}
	return tokens[1], p.selections()
}

func (p *parser) next() string {
	first := p.rest[0]
	p.rest = p.rest[1:]
	return first
}

func (p *parser) take(want string) bool {
	return p.rest[0] == want && p.next() == want
}

func (p *parser) selections() (fields []selection) {
	if !p.take("{") {
		return nil
	}
	for !p.take("}") {
		if p.take("...") {
			fields = append(fields, p.fragment())
			continue
		}
		s := selection{alias: p.next(), args: arguments{}}
		s.name = s.alias
		if p.take(":") {
			s.name = p.next()
		}
		if p.take("(") {
			p.arguments(s.args, ")")
		}
		s.fields = p.selections()
		fields = append(fields, s)
	}
	return fields
}

func (p *parser) fragment() selection {
	if p.take("on") {
		return selection{on: p.next(), fields: p.selections()}
	}
	name := p.next()
	definition := parser{p.all, p.all, p.variables}
	for definition.next() != "fragment" || !definition.take(name) {
	}
	return definition.fragment()
}

// arguments puts those of an inner object beside the others.
func (p *parser) arguments(args arguments, end string) {
	for !p.take(end) {
		name := p.next()
		p.take(":")
		if p.take("{") {
			p.arguments(args, "}")
			continue
		}
		given := p.next()
		if variable, ok := strings.CutPrefix(given, "$"); ok {
			given = string(p.variables[variable])
			_ = json.Unmarshal(p.variables[variable], &given) // A number stays as it is written.
		}
		args[name] = given
	}
}

// value gives the JSON of just the fields that are asked for. It panics at a mistake in the query.
type value func(selection) string

const null = "null"

func scalar[T string | int | bool](v T) value {
	return func(selection) string {
		text, _ := json.Marshal(v)
		return string(text)
	}
}

func nothing(selection) string { return null }

type fields map[string]value

func object(kind string, has fields) value {
	has["__typename"] = scalar(kind)
	var members func([]selection) []string
	members = func(asked []selection) (out []string) {
		for _, s := range asked {
			switch {
			case s.on == kind:
				out = append(out, members(s.fields)...)
			case s.on != "":
			case has[s.name] == nil:
				panic(fmt.Sprintf("%s has no field %s", kind, s.name))
			default:
				out = append(out, strconv.Quote(s.alias)+":"+has[s.name](s))
			}
		}
		return out
	}
	return func(s selection) string { return "{" + strings.Join(members(s.fields), ",") + "}" }
}

// connection is a list in pages of at most a hundred.
func connection[T any](all []T, each func(T) value) value {
	return func(s selection) string {
		size, _ := strconv.Atoi(s.args["first"] + s.args["last"])
		if size < 1 || size > 100 {
			panic(s.name + " needs a page size from 1 to 100")
		}
		from, _ := strconv.Atoi(s.args["after"])
		to := min(from+size, len(all))
		return object("Connection", fields{
			"totalCount": scalar(len(all)),
			"pageInfo":   object("PageInfo", fields{"hasNextPage": scalar(to < len(all)), "endCursor": scalar(strconv.Itoa(to))}),
			"nodes": func(s selection) string {
				var nodes []string
				for _, node := range all[from:to] {
					nodes = append(nodes, each(node)(s))
				}
				return "[" + strings.Join(nodes, ",") + "]"
			},
		})(s)
	}
}
