package plan

import (
	"embed"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
)

//go:embed blueprints/*.yaml
var blueprintFiles embed.FS

// Blueprints returns the built-in plans. Each begins with its description.
func Blueprints() (all []printed.Blueprint) {
	entries, _ := blueprintFiles.ReadDir("blueprints")
	for _, entry := range entries {
		text, _ := blueprintFiles.ReadFile("blueprints/" + entry.Name())
		first, _, _ := strings.Cut(string(text), "\n")
		all = append(all, printed.Blueprint{
			Name: strings.TrimSuffix(entry.Name(), ".yaml"), Description: strings.TrimPrefix(first, "description: "), Plan: string(text),
		})
	}
	return all
}

// FindBlueprint returns the built-in plan that a user named.
func FindBlueprint(name string) (printed.Blueprint, error) {
	var names []string
	for _, blueprint := range Blueprints() {
		names = append(names, blueprint.Name)
		if blueprint.Name == name {
			return blueprint, nil
		}
	}
	if near := plaintext.Nearest(name, names); near != "" {
		return printed.Blueprint{}, contracts.Refusef("unknown blueprint %q; did you mean %s?", name, near)
	}
	return printed.Blueprint{}, contracts.Refusef("unknown blueprint %q; use one of %s",
		plaintext.Cut(name, 60), strings.Join(names, ", "))
}
