package schema

import (
	"slices"

	"delegate/contracts"
)

func (w *validation) checkObject(keyword, v *value, seen evaluated) *misfit {
	switch keyword.name {
	case "minProperties":
		return demand(len(v.items) >= keyword.count(), v, keyword, "have %s or more fields")
	case "maxProperties":
		return demand(len(v.items) <= keyword.count(), v, keyword, "have at most %s fields")
	case "required":
		return checkRequired(keyword, v)
	case "properties":
		return w.checkProperties(keyword, v, seen)
	case "patternProperties":
		return firstMisfit(keyword.items, func(sub *value) *misfit {
			if w.mustStop() {
				return nil
			}
			return w.checkEach(v, seen, func(_ int, field *value) *value { return only(w.matches(sub.name, field.name, field), sub) })
		})
	case "additionalProperties":
		named, patterns := keyword.parent.child("properties"), contracts.Value(keyword.parent.child("patternProperties")).items
		return w.checkEach(v, seen, func(_ int, field *value) *value {
			covers := func(sub *value) bool { return w.matches(sub.name, field.name, field) }
			return only(named.child(field.name) == nil && !slices.ContainsFunc(patterns, covers), keyword)
		})
	case "propertyNames":
		return firstMisfit(v.items, func(field *value) *misfit {
			name := &value{kind: stringKind, text: field.name, name: field.name, parent: v}
			return demand(w.check(keyword, name, nil) == nil, field, nil, "has a name that the schema does not allow")
		})
	case "dependentRequired", "dependentSchemas", "dependencies":
		return firstMisfit(keyword.items, func(needs *value) *misfit {
			if v.fields[needs.name] == nil {
				return nil
			} else if needs.kind == arrayKind {
				return checkRequired(needs, v)
			}
			return w.check(needs, v, seen)
		})
	}
	return nil
}

// checkProperties goes in the schema's order, which puts a union's tag first.
func (w *validation) checkProperties(keyword, v *value, seen evaluated) *misfit {
	return firstMisfit(keyword.items, func(sub *value) *misfit {
		field := v.fields[sub.name]
		if field == nil {
			return nil
		} else if seen != nil {
			seen[field] = true
		}
		return w.check(sub, field, nil)
	})
}

func checkRequired(names, v *value) *misfit {
	return firstMisfit(names.items, func(name *value) *misfit {
		if v.fields[name.text] != nil {
			return nil
		}
		return &misfit{at: &value{name: name.text, parent: v}, rule: "is missing"}
	})
}

func firstMisfit(all []*value, check func(*value) *misfit) *misfit {
	for _, v := range all {
		if m := check(v); m != nil {
			return m
		}
	}
	return nil
}
