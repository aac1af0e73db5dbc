package mcpentry

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

const tableHeader = "[mcp_servers.delegate]"

// setting is a key of that table, and its value in TOML.
type setting struct{ key, value string }

func (s setting) String() string { return s.key + " = " + s.value }

func tableText(settings []setting) string {
	text := tableHeader + "\n"
	for _, s := range settings {
		text += s.String() + "\n"
	}
	return text
}

// setInTable gives our table the settings, and keeps every other byte of the document.
func setInTable(document []byte, settings []setting) []byte {
	newline := "\n"
	if bytes.Contains(document, []byte("\r\n")) {
		newline = "\r\n"
	}
	var out []byte
	write := func(text string) { out = append(out, strings.ReplaceAll(text, "\n", newline)...) }
	missing := slices.Clone(settings)
	// copied is how much of the document is in out, and last an offset on the table's last line.
	copied, last, inside := 0, -1, false
	var parser unstable.Parser
	parser.Reset(document)
	for parser.NextExpression() {
		node := parser.Expression()
		key, keyAt := keyOf(node)
		if node.Kind != unstable.KeyValue {
			if inside = slices.Equal(key, []string{"mcp_servers", "delegate"}); inside {
				last = keyAt
			}
			continue
		} else if !inside {
			continue
		}
		last = int(node.Raw.Offset + node.Raw.Length)
		if i := slices.IndexFunc(missing, func(s setting) bool { return slices.Equal(key, []string{s.key}) }); i >= 0 {
			out = append(out, document[copied:node.Raw.Offset]...)
			write(missing[i].String())
			copied, missing = last, slices.Delete(missing, i, i+1)
		}
	}
	if last < 0 {
		out = append(out, document...)
		if len(out) > 0 {
			write("\n")
		}
		write(tableText(settings))
		return out
	}
	lineEnd := len(document)
	if i := bytes.IndexAny(document[last:], "\r\n"); i >= 0 {
		lineEnd = last + i
	}
	out = append(out, document[copied:lineEnd]...)
	for _, s := range missing {
		write("\n" + s.String())
	}
	return append(out, document[lineEnd:]...)
}

// keyOf returns the parts of a table's or a pair's key, and the offset of the last.
func keyOf(node *unstable.Node) (parts []string, offset int) {
	for keys := node.Key(); keys.Next(); {
		parts, offset = append(parts, string(keys.Node().Data)), int(keys.Node().Raw.Offset)
	}
	return parts, offset
}
