package plaintext

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Some names the first few paths, safely for a terminal.
func Some(paths []string) string {
	const shown = 10
	var names []string
	for _, path := range paths[:min(len(paths), shown)] {
		if quoted := fmt.Sprintf("%q", path); quoted[1:len(quoted)-1] != path {
			path = quoted
		}
		names = append(names, path)
	}
	if len(paths) > shown {
		names = append(names, fmt.Sprintf("%d more", len(paths)-shown))
	}
	return strings.Join(names, ", ")
}

// ShellWord quotes a word for a command that a message suggests.
func ShellWord(word string) string {
	if word != "" && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789_./-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// JSONString quotes s as JSON.
func JSONString(s string) string {
	text, _ := json.Marshal(s) // A string always encodes.
	return string(text)
}
