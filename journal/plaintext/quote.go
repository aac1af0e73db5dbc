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
		quoted := fmt.Sprintf("%q", path)
		if quoted[1:len(quoted)-1] != path {
			path = quoted
		}
		names = append(names, path)
	}
	if len(paths) > shown {
		names = append(names, fmt.Sprintf("%d more", len(paths)-shown))
	}
	return strings.Join(names, ", ")
}

// Plural counts things whose noun takes an s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Alphanumeric reports whether s is one or more ASCII letters, digits or characters of extra.
func Alphanumeric(s, extra string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+extra) == ""
}

// JSONString quotes s as JSON.
func JSONString(s string) string {
	text, _ := json.Marshal(s) // A string always encodes.
	return string(text)
}
