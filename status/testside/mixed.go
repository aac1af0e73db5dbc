package testside

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// graft returns code with the region's lines as tests has them.
func (r region) graft(code, tests []byte) []byte {
	var out []byte
	for _, step := range diff.DoWithTimeout(r.label(code), r.label(tests), time.Second) {
		for line := range strings.Lines(step.Text) {
			inRegion := line[0] == '+'
			if step.Type == diffmatchpatch.DiffEqual || inRegion == (step.Type == diffmatchpatch.DiffInsert) {
				out = append(out, line[1:]...)
			}
		}
	}
	if bytes.Equal(bytes.TrimSuffix(out, []byte("\n")), code) {
		return code
	}
	return out
}

// label begins each line with + if it is in the region, and with a space if not.
func (r region) label(content []byte) string {
	var lines []string
	for line := range strings.Lines(string(content)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	labels := bytes.Repeat([]byte(" "), len(lines))
	for _, part := range r {
		start, end, holds := regexp.MustCompile(part.start), regexp.MustCompile(part.end), regexp.MustCompile(part.holds)
		for i := 0; i < len(lines); i++ {
			if !start.MatchString(lines[i]) {
				continue
			}
			next := len(lines)
			if at := slices.IndexFunc(lines[i+1:], end.MatchString); at >= 0 {
				next = i + 1 + at
			}
			// A closing bracket belongs to its block, and a section's header to the next section.
			if next < len(lines) && part.end != "" && part.end != iniSection {
				next++
			}
			if slices.ContainsFunc(lines[i:next], holds.MatchString) {
				copy(labels[i:], bytes.Repeat([]byte("+"), next-i))
			}
			i = next - 1
		}
	}
	var out strings.Builder
	for i, line := range lines {
		out.WriteString(string(labels[i]) + line + "\n")
	}
	return out.String()
}

type object = map[string]json.RawMessage

// graftPackage returns the package.json code with the runners' keys, and the
// scripts that the checks run, as tests has them.
func (s Side) graftPackage(code, tests []byte) []byte {
	to, from := parseObject(code), parseObject(tests)
	scripts := parseObject(to["scripts"])
	changed := copyKeys(to, from, packageKeys)
	if copyKeys(scripts, parseObject(from["scripts"]), slices.Collect(maps.Keys(s.scripts))) {
		to["scripts"], changed = encode(scripts), true
	}
	if !changed {
		return code
	}
	return encode(to)
}

// parseObject reads what is no JSON object as an empty one, whose changed keys then show.
func parseObject(data []byte) object {
	var o object
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &o) != nil || o == nil {
		return object{}
	}
	return o
}

func copyKeys(to, from object, keys []string) (changed bool) {
	for _, key := range keys {
		if bytes.Equal(encode(object{key: to[key]}), encode(object{key: from[key]})) {
			continue
		}
		changed = true
		to[key] = from[key]
		if from[key] == nil {
			delete(to, key)
		}
	}
	return changed
}

func encode(o object) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(o) // Its values were all parsed as JSON.
	return out.Bytes()
}
