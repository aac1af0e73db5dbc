package options

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
)

// FindHarness returns the harness that a user named.
func FindHarness(name string) (*adapters.Harness, error) {
	if h, ok := adapters.Lookup(name); ok {
		return h, nil
	}
	var names []string
	for _, h := range adapters.All() {
		names = append(names, h.Name)
	}
	choices := strings.Join(names, ", ")
	if name == "" {
		return nil, contracts.Refusef("there is no harness; give --harness with one of %s", choices)
	}
	for _, h := range adapters.Bridged() {
		names = append(names, h.Name)
	}
	if near := plaintext.Nearest(name, names); near != "" {
		return nil, contracts.Refusef("unknown harness %q; did you mean %s?", name, near)
	}
	return nil, contracts.Refusef("unknown harness %q; use one of %s", name, choices)
}

// RealDir returns the one true spelling of a folder that a flag names.
func RealDir(flag, given string) (string, error) {
	// An unset variable in a script must not come to mean the current directory.
	if given == "" {
		return "", contracts.Refusef("%s is empty; name an existing directory", flag)
	}
	dir, err := filepath.Abs(given)
	if err == nil {
		dir, err = disk.Resolve(dir)
	}
	if err != nil {
		return "", contracts.Refusef("%s %q does not exist or cannot be reached; name an existing directory", flag, given)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", contracts.Refusef("%s %q is not a directory; name an existing directory", flag, given)
	}
	if !utf8.ValidString(dir) {
		return "", contracts.Refusef("%s %q has a name that is not UTF-8, which JSON cannot carry; rename it", flag, dir)
	}
	return dir, nil
}

// TryLaunch finds what an adapter would refuse, before anything has run.
func TryLaunch(r *contracts.Request) error {
	_, err := adapters.Named(r.Harness).Launch(adapters.Request{
		Prompt: "x", Sandbox: r.ReadOnly(), Model: contracts.Value(r.Model), Effort: contracts.Value(r.Effort),
		Raw: contracts.Value(r.Raw), Extra: slices.Concat(r.HarnessArg, r.Argv),
	})
	return err
}

// TakesEffort reports whether a CLI knows that level.
func TakesEffort(harness string, effort *string) bool {
	r := contracts.Request{Harness: harness, Layer: contracts.Layer{Effort: effort}}
	return effort != nil && adapters.Named(harness).HasModel && TryLaunch(&r) == nil
}
