// Package contracts holds the Go type of every JSON document that delegate
// stores or prints. The pages and schemas beside it are normative.
//
// A pointer, or a nil slice, is how a type says "unknown": it prints as null.
package contracts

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
