package rig

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Unknown returns the commands and flags that a page's code names and that do
// not exist. flags is the contract's map from each command to its flags. A flag
// on its own must belong to some command.
func Unknown(page string, flags gjson.Result) (problems []string) {
	commands := flags.Map()
	has := func(command gjson.Result, flag string) bool {
		return flag == "--help" || strings.Contains(command.Raw, `"`+flag+`"`)
	}
	// A use ends where a shell or Markdown would end it.
	uses := regexp.MustCompile("(?m)(?:^ *|`|\\$\\(|\\$ |\\| |&& )delegate ([a-z][^`|#;)\n]*)")
	quoted := regexp.MustCompile(`"[^"]*"|'[^']*'`)
	for _, use := range uses.FindAllStringSubmatch(codeOf(page), -1) {
		words := strings.Fields(quoted.ReplaceAllString(use[1], "TEXT"))
		command, found := commands[strings.Join(words[:min(2, len(words))], " ")]
		if !found {
			command, found = commands[words[0]]
		}
		if end := slices.Index(words, "--"); end >= 0 {
			words = words[:end]
		}
		if !found {
			problems = append(problems, "delegate "+use[1])
			continue
		}
		for _, word := range words {
			if flag, _, _ := strings.Cut(strings.Trim(word, "[]"), "="); strings.HasPrefix(flag, "--") && !has(command, flag) {
				problems = append(problems, "delegate "+words[0]+" "+flag)
			}
		}
	}
	for _, alone := range regexp.MustCompile("`(--[a-z][a-z-]*)[` ]").FindAllStringSubmatch(page, -1) {
		if !has(flags, alone[1]) {
			problems = append(problems, alone[1])
		}
	}
	return problems
}

// codeOf keeps a page's blocks and spans of code.
func codeOf(page string) string {
	return strings.Join(regexp.MustCompile("(?s)```.*?```|`[^`\n]+`").FindAllString(page, -1), "\n")
}
