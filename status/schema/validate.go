package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

const (
	// maxSchemaDepth bounds the stack, which references can deepen without end.
	maxSchemaDepth = 10_000
	maxRemembered  = 200_000
)

// misfit is why a value does not fit. Most are thrown away, so it is put in words late.
type misfit struct {
	at, keyword *value
	// rule is what the value must do, with a %s for the keyword's value, or else what is wrong.
	rule string
}

func (m *misfit) Error() string {
	switch {
	case m.keyword == nil:
		return m.at.place() + " " + m.rule
	case m.keyword.name == "type":
		var names []string
		for _, t := range m.keyword.elements() {
			names = append(names, t.text)
		}
		return fmt.Sprintf("%s must be of type %s, but is %s", m.at.place(), plaintext.Cut(strings.Join(names, " or "), 100), m.at)
	case m.keyword.name == "pattern":
		return fmt.Sprintf("%s must match the pattern %s, but is %s", m.at.place(), plaintext.OneLine(m.keyword.text, 100), m.at)
	}
	return fmt.Sprintf("%s must %s, but is %s", m.at.place(), strings.Replace(m.rule, "%s", m.keyword.String(), 1), m.at)
}

func demand(fits bool, at, keyword *value, rule string) *misfit {
	if fits {
		return nil
	}
	return &misfit{at, keyword, rule}
}

// evaluated holds the items or fields of a value that some keyword has dealt
// with. It is nil unless an unevaluated… keyword will ask.
type evaluated map[*value]bool

// validation is one walk of an output.
type validation struct {
	*compiled
	ctx context.Context
	// stopped is why there is no verdict. A `not` must never turn that into a pass.
	stopped error
	// way holds the subschemas that led here.
	way []*value
	// remembered holds verdicts by a reference's target and a value. Without it
	// nested alternatives take exponential time.
	remembered map[[2]*value]*misfit
}

func (s *compiled) validate(ctx context.Context, output *value) error {
	w := &validation{compiled: s, ctx: ctx, remembered: map[[2]*value]*misfit{}}
	m := w.check(s.root, output, nil)
	if w.stopped != nil {
		return fmt.Errorf("the output could not be checked against its schema: %w", w.stopped)
	} else if m != nil {
		return m
	}
	return nil
}

func (w *validation) mustStop() bool {
	if w.stopped == nil && w.ctx.Err() != nil {
		w.stopped = context.Cause(w.ctx)
	} else if len(w.way) > maxSchemaDepth {
		w.stopped = errors.New("its references go too deep; flatten it")
	}
	return w.stopped != nil
}

// check applies a subschema to v, and if it fits adds to seen what it dealt with.
func (w *validation) check(sub, v *value, seen evaluated) *misfit {
	if sub == nil {
		return nil
	} else if sub.text == "false" || w.mustStop() {
		return &misfit{at: v, rule: "is not allowed by the schema"}
	}
	w.way = append(w.way, sub)
	defer func() { w.way = w.way[:len(w.way)-1] }()
	ref := sub.child("$ref")
	if ref != nil && w.refAlone {
		return w.follow(ref, v, seen)
	}
	var rest *value
	switch v.kind {
	case arrayKind:
		rest = sub.child("unevaluatedItems")
	case objectKind:
		rest = sub.child("unevaluatedProperties")
	}
	var own evaluated
	if seen != nil || rest != nil {
		own = evaluated{}
	}
	types := sub.child("type")
	if types != nil && !slices.ContainsFunc(types.elements(), func(t *value) bool { return v.is(t.text) }) {
		return &misfit{at: v, keyword: types}
	}
	for _, keyword := range sub.items {
		m := w.checkAnyKind(keyword, v, own)
		if m == nil {
			m = w.checkByKind(keyword, v, own)
		}
		if m != nil {
			return m
		}
	}
	if rest != nil {
		if m := w.checkEach(v, own, func(_ int, item *value) *value { return only(!own[item], rest) }); m != nil {
			return m
		}
	}
	if seen != nil {
		maps.Copy(seen, own)
	}
	return nil
}

func only(applies bool, sub *value) *value {
	if applies {
		return sub
	}
	return nil
}

// checkEach applies to each item or field of v the subschema, if any, that pick gives it.
func (w *validation) checkEach(v *value, seen evaluated, pick func(int, *value) *value) *misfit {
	for i, item := range v.items {
		if sub := pick(i, item); sub != nil {
			if m := w.check(sub, item, nil); m != nil {
				return m
			} else if seen != nil {
				seen[item] = true
			}
		}
	}
	return nil
}

func (w *validation) follow(ref, v *value, seen evaluated) *misfit {
	target := w.target[ref]
	anchor := target.child("$dynamicAnchor")
	if ref.name == "$dynamicRef" && anchor != nil && strings.HasSuffix(ref.text, "#"+anchor.text) {
		for _, outer := range w.way {
			if found := w.named[address(w.base[outer], anchor.text)]; found.child("$dynamicAnchor") != nil {
				target = found
				break
			}
		}
	}
	if seen != nil || w.dynamic {
		return w.check(target, v, seen)
	}
	m, known := w.remembered[[2]*value{target, v}]
	if !known {
		m = w.check(target, v, nil)
		if len(w.remembered) >= maxRemembered {
			clear(w.remembered)
		}
		w.remembered[[2]*value{target, v}] = m
	}
	return m
}

func (w *validation) checkAnyKind(keyword, v *value, seen evaluated) *misfit {
	switch keyword.name {
	case "$ref", "$dynamicRef":
		return w.follow(keyword, v, seen)
	case "const":
		return demand(v.kind == keyword.kind && w.allowed[keyword][v.identity()], v, keyword, "be %s")
	case "enum":
		return demand(w.allowed[keyword][v.identity()], v, keyword, "be one of %s")
	case "not":
		return demand(w.check(keyword, v, nil) != nil, v, nil, "is not allowed by the schema")
	case "if":
		if w.check(keyword, v, seen) == nil {
			return w.check(keyword.parent.child("then"), v, seen)
		}
		return w.check(keyword.parent.child("else"), v, seen)
	case "allOf":
		return firstMisfit(keyword.items, func(sub *value) *misfit { return w.check(sub, v, seen) })
	case "anyOf", "oneOf":
		return w.checkAlternatives(keyword, v, seen)
	}
	return nil
}

func (w *validation) checkAlternatives(keyword, v *value, seen evaluated) *misfit {
	fits := 0
	// near holds the misfits of the alternatives that are of the right type.
	var near []*misfit
	for _, sub := range keyword.items {
		m := w.check(sub, v, seen)
		if m == nil {
			fits++
			if keyword.name == "anyOf" && seen == nil {
				break
			}
		} else if m.at != v || m.keyword == nil || m.keyword.name != "type" {
			near = append(near, m)
		}
	}
	switch {
	case fits == 0 && len(near) == 1:
		return near[0]
	case keyword.name == "anyOf":
		return demand(fits > 0, v, keyword, "match one of the schema's alternatives")
	}
	return demand(fits == 1, v, keyword, "match exactly one of the schema's alternatives")
}

func (w *validation) checkByKind(keyword, v *value, seen evaluated) *misfit {
	switch v.kind {
	case numberKind:
		return checkNumber(keyword, v)
	case stringKind:
		return w.checkString(keyword, v)
	case arrayKind:
		return w.checkArray(keyword, v, seen)
	case objectKind:
		return w.checkObject(keyword, v, seen)
	}
	return nil
}

func checkNumber(keyword, v *value) *misfit {
	order := func() int { return v.number().Cmp(keyword.number()) }
	switch keyword.name {
	case "minimum":
		return demand(order() >= 0, v, keyword, "be at least %s")
	case "maximum":
		return demand(order() <= 0, v, keyword, "be at most %s")
	case "exclusiveMinimum":
		return demand(order() > 0, v, keyword, "be more than %s")
	case "exclusiveMaximum":
		return demand(order() < 0, v, keyword, "be less than %s")
	case "multipleOf":
		return demand(new(big.Rat).Quo(v.number(), keyword.number()).IsInt(), v, keyword, "be a multiple of %s")
	}
	return nil
}

// count reads a keyword that bounds a length.
func (v *value) count() int {
	n, _ := strconv.ParseFloat(v.text, 64)
	return int(max(-1, min(n, 1<<30)))
}

func (w *validation) checkString(keyword, v *value) *misfit {
	switch keyword.name {
	case "minLength":
		return demand(utf8.RuneCountInString(v.text) >= keyword.count(), v, keyword, "have %s or more characters")
	case "maxLength":
		return demand(utf8.RuneCountInString(v.text) <= keyword.count(), v, keyword, "have at most %s characters")
	case "pattern":
		return demand(w.matches(keyword.text, v.text, v), v, keyword, "")
	}
	return nil
}

func (w *validation) matches(pattern, text string, at *value) bool {
	if w.mustStop() {
		return false
	}
	matched, err := w.patterns[pattern].MatchString(text)
	if errors.Is(err, regexp2.ErrMatchTimeout) || errors.Is(err, regexp2.ErrBacktrackingStackLimit) {
		err = fmt.Errorf("the pattern %s backtracks too far on %s; simplify it", plaintext.OneLine(pattern, 100), at.place())
	}
	w.stopped = err
	return matched
}

func (w *validation) checkArray(keyword, v *value, seen evaluated) *misfit {
	switch name := keyword.name; {
	case name == "minItems":
		return demand(len(v.items) >= keyword.count(), v, keyword, "have %s or more items")
	case name == "maxItems":
		return demand(len(v.items) <= keyword.count(), v, keyword, "have at most %s items")
	case name == "prefixItems", name == "items" && keyword.kind == arrayKind:
		return w.checkEach(v, seen, func(i int, _ *value) *value { return keyword.child(strconv.Itoa(i)) })
	case name == "items":
		prefix := contracts.Value(keyword.parent.child("prefixItems")).items
		return w.checkEach(v, seen, func(i int, _ *value) *value { return only(i >= len(prefix), keyword) })
	case name == "additionalItems":
		prefix := contracts.Value(keyword.parent.child("items"))
		return w.checkEach(v, seen, func(i int, _ *value) *value {
			return only(prefix.kind == arrayKind && i >= len(prefix.items), keyword)
		})
	case name == "contains":
		return w.checkContains(keyword, v, seen)
	case name == "uniqueItems" && keyword.text == "true":
		met := map[string]bool{}
		for _, item := range v.items {
			identity := item.identity()
			if met[identity] || w.mustStop() {
				return &misfit{at: item, rule: "repeats an earlier item"}
			}
			met[identity] = true
		}
	}
	return nil
}

func (w *validation) checkContains(keyword, v *value, seen evaluated) *misfit {
	found := 0
	for _, item := range v.items {
		if w.check(keyword, item, nil) == nil {
			found++
			if seen != nil {
				seen[item] = true
			}
		}
	}
	least, most := keyword.parent.child("minContains"), keyword.parent.child("maxContains")
	if most != nil && found > most.count() {
		return &misfit{v, most, "hold at most %s items that match `contains`"}
	}
	if least != nil {
		return demand(found >= least.count(), v, least, "hold %s or more items that match `contains`")
	}
	return demand(found > 0, v, keyword, "hold an item that matches %s")
}
