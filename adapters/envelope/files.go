package envelope

import (
	"path"
	"strconv"
	"strings"
)

// filesText joins the lines of files_changed. It is empty for "none".
func filesText(lines []string) string {
	text := strings.TrimSpace(strings.Join(lines, "\n"))
	if claimsNone(text) {
		return ""
	}
	return text
}

func claimsNone(text string) bool {
	text = strings.ToLower(strings.Trim(text, " \t\n*_`\"'()[]<>.-–—"))
	for _, remark := range [...]string{" (", " - ", " – ", " — ", "; ", ". "} {
		text, _, _ = strings.Cut(text, remark)
	}
	switch strings.Trim(text, "*_`") {
	case "", "none", "n/a", "nothing", "null", "no files", "no changes", "no files changed":
		return true
	}
	return false
}

// SplitFiles returns the paths that a files_changed text names, once each and
// spelled as the agent did. measured, the paths that really changed, decides
// which commas, spaces and brackets are part of a name.
func SplitFiles(claim string, measured []string) []string {
	known := measuredNames{}
	for _, p := range measured {
		known[path.Base(p)] = append(known[path.Base(p)], p)
	}
	paths, seen := []string{}, map[string]bool{}
	claim = strings.TrimSpace(claim)
	if claimsNone(claim) && !known.has(claim) {
		return paths
	}
	if strings.HasPrefix(claim, "[") && strings.HasSuffix(claim, "]") && strings.Count(claim, "[") == 1 && !known.has(claim) {
		claim = claim[1 : len(claim)-1]
	}
	for line := range strings.Lines(claim) {
		for rest := withoutBullet(strings.TrimSpace(line)); rest != ""; {
			var names []string
			names, rest = known.next(rest)
			for _, name := range names {
				if name != "" && !seen[name] {
					paths = append(paths, name)
					seen[name] = true
				}
			}
			rest = strings.TrimPrefix(strings.TrimLeft(rest, ",; \t"), "and ")
		}
	}
	return paths
}

func withoutBullet(line string) string {
	bullet, rest, _ := strings.Cut(line, " ")
	number := strings.TrimLeft(bullet, "0123456789")
	if bullet == "-" || bullet == "*" || bullet == "+" || bullet == "•" || number != bullet && (number == "." || number == ")") {
		return strings.TrimSpace(rest)
	}
	return line
}

// measuredNames holds the measured paths by base name.
type measuredNames map[string][]string

// has accepts a path relative to the root or to a folder below it, or absolute.
func (m measuredNames) has(name string) bool {
	name = strings.TrimLeft(path.Clean(name), "./")
	for _, base := range [...]string{path.Base(name), "." + path.Base(name)} {
		for _, p := range m[base] {
			p = strings.TrimLeft(p, "./")
			if p == name || strings.HasSuffix(p, "/"+name) ||
				strings.HasSuffix(name, "/"+p) && !strings.ContainsAny(name[:len(name)-len(p)], ",; ") {
				return true
			}
		}
	}
	return false
}

// next reads one item from the front of s. A rename gives two names.
func (m measuredNames) next(s string) (names []string, rest string) {
	name, rest := m.leadingName(s)
	rest = strings.TrimLeft(rest, " \t")
	for _, joint := range [...]string{"->", "→", "=>", "and "} {
		if after, ok := strings.CutPrefix(rest, joint); ok {
			return []string{name}, after
		}
	}
	switch {
	case rest == "":
	case rest[0] == ':', rest[0] == '-', strings.HasPrefix(rest, "–"), strings.HasPrefix(rest, "—"):
		// A remark runs to the end of the line, unless a measured path follows it.
		for rest = rest[itemEnd(rest):]; rest != ""; rest = rest[itemEnd(rest):] {
			rest = strings.TrimLeft(rest, ",; ")
			if following, _ := m.leadingName(rest); m.has(following) {
				break
			}
		}
	case rest[0] == '(' || rest[0] == '[':
		rest = rest[itemEnd(rest):]
	}
	return []string{name}, rest
}

// leadingName always consumes something of a non-empty s.
func (m measuredNames) leadingName(s string) (name, rest string) {
	window := s[:min(len(s), 4096)] // no path is longer
	quoted, err := strconv.QuotedPrefix(window)
	if err == nil && quoted[0] == '"' {
		name, _ = strconv.Unquote(quoted)
		if m[path.Base(quoted)] != nil {
			name = quoted // as git quotes a name that is not UTF-8
		}
		return name, s[len(quoted):]
	}
	// The longest measured path wins. Few names hold many separators.
	for i, tries := 1, 0; i <= len(window) && tries < 16; i++ {
		if i == len(s) || strings.IndexByte(",;: \t", s[i]) >= 0 {
			tries++
			if s[i-1] != ' ' && m.has(s[:i]) {
				name, rest = s[:i], s[i:]
			}
		}
	}
	if name != "" {
		return name, rest
	}
	for _, q := range [...][2]string{{"**`", "`**"}, {"`", "`"}, {"**", "**"}, {"'", "'"}, {"“", "”"}, {"[`", "`]("}, {"[", "]("}} {
		if !strings.HasPrefix(window, q[0]) {
			continue
		}
		if n := strings.Index(window[len(q[0]):], q[1]); n >= 0 {
			name, rest = s[len(q[0]):len(q[0])+n], s[len(q[0])+n+len(q[1]):]
			if rest == "" && strings.Contains(name, ", ") && !m.has(name) {
				return "", name // one pair of quotes around the whole list
			}
			if q[0][0] == '[' { // a Markdown link
				_, rest, _ = strings.Cut(rest, ")")
			}
			return name, rest
		}
	}
	end := strings.IndexAny(window, ",;")
	if end < 0 {
		end = len(window)
	}
	for _, remark := range [...]string{" (", " [", ": ", " - ", " – ", " — ", " -> ", " → ", " => ", " and "} {
		if i := strings.Index(s[:end], remark); i >= 0 {
			end = i
		}
	}
	name = strings.TrimSpace(s[:end])
	if bare := strings.TrimSuffix(name, "."); !strings.HasSuffix(bare, ".") {
		name = bare
	}
	return name, s[max(end, min(1, len(s))):]
}

// itemEnd finds the first separator outside brackets.
func itemEnd(s string) int {
	depth := 0
	for i := range len(s) {
		switch s[i] {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		case ',', ';':
			if depth <= 0 {
				return i
			}
		}
	}
	return len(s)
}
