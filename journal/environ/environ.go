// Package environ reads and changes lists of variables as the system would, and finds programs on their PATH.
package environ

import (
	"slices"
	"strings"
)

// Split takes a pair apart. A name may begin with "=", as those do in which cmd keeps each drive's folder.
func Split(pair string) (name, value string) {
	first := min(1, len(pair))
	rest, value, _ := strings.Cut(pair[first:], "=")
	return pair[:first+len(rest)], value
}

// Name returns the name of a pair, or a name alone, in the form to compare: in capitals where the system ignores case.
func Name(pair string) string {
	name, _ := Split(pair)
	return fold(name)
}

// Named reports whether a pair has one of the names.
func Named(pair string, names ...string) bool {
	own := Name(pair)
	return slices.ContainsFunc(names, func(name string) bool { return fold(name) == own })
}

// Get returns a variable's value. The last pair wins.
func Get(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if Named(pair, name) {
			_, value := Split(pair)
			return value
		}
	}
	return ""
}

// Without returns env less the variables with these names.
func Without(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return Named(pair, names...) })
}

// With returns env with the given pairs in place of any of the same name.
func With(env []string, pairs ...string) []string {
	env = slices.Clone(env)
	for _, pair := range pairs {
		name := Name(pair)
		env = append(slices.DeleteFunc(env, func(old string) bool { return Name(old) == name }), pair)
	}
	return env
}

// Home is the user's folder, as Node, Go and Rust programs see it.
func Home(env []string) string { return Get(env, homeVar) }
