// Package contracts holds the Go type of every JSON document that delegate
// stores, or that several commands print; package printed has the rest. The pages
// and schemas beside it are normative.
//
// A pointer, or a nil slice, is how a type says "unknown": it prints as null.
package contracts

import (
	"reflect"
	"strings"
)

// OrNull returns nil for the zero value, so that it prints as null.
func OrNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// Value returns what p points to, or the zero value for nil.
func Value[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}

// Keys lists the JSON keys of a struct type, in order.
func Keys[T any]() []string {
	var keys []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}
