package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

// maxFile is enough for a large lock file.
const maxFile = 32 << 20

// tree is a checkout.
type tree struct {
	root    string
	ignored []git.Name
}

// sign is something that is true of a kind of project.
type sign func(tree) bool

func (t tree) ignores(name string) bool { return slices.ContainsFunc(t.ignored, git.Name(name).Under) }

// text is empty for a file that a space would lack, or that is no text.
func (t tree) text(name string) string {
	path := filepath.Join(t.root, name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || t.ignores(name) {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := plaintext.ReadText(f, maxFile, name)
	return text
}

func all(signs ...sign) []sign { return signs }

func either(a, b sign) sign { return func(t tree) bool { return a(t) || b(t) } }

// has holds if a pattern matches a file that a space would have.
func has(patterns ...string) sign {
	return func(t tree) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			names, _ := fs.Glob(os.DirFS(t.root), pattern)
			return slices.ContainsFunc(names, func(name string) bool { return !t.ignores(name) })
		})
	}
}

func says(words string, names ...string) sign {
	return func(t tree) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(t.text(name), words) })
	}
}

func executable(name string) sign {
	return func(t tree) bool {
		info, err := os.Stat(filepath.Join(t.root, name))
		return err == nil && info.Mode().IsRegular() && mayRun(info)
	}
}

func managedBy(tool string) sign {
	return func(t tree) bool {
		return strings.HasPrefix(gjson.Get(t.text("package.json"), "packageManager").Str, tool+"@")
	}
}

// hasTestScript does not count the one that `npm init` writes.
func hasTestScript(t tree) bool {
	script := gjson.Get(t.text("package.json"), "scripts.test").Str
	return strings.TrimSpace(script) != "" && !strings.Contains(script, "no test specified")
}

// hasTestTarget reads the makefile, since asking make would run parts of it.
func hasTestTarget(t tree) bool {
	var text string
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if text == "" {
			text = t.text(name)
		}
	}
	defines := 0
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		// The lines of a define are a variable's value.
		if strings.HasPrefix(line, "define ") {
			defines++
		} else if strings.HasPrefix(line, "endef") {
			defines--
		}
		line, _, _ = strings.Cut(line, "#")
		targets, rest, isRule := strings.Cut(line, ":")
		rest, _, _ = strings.Cut(rest, ";")
		sets := assigns(targets+":"+rest) || assigns(rest)
		if isRule && defines == 0 && !sets && !strings.HasPrefix(line, "\t") && slices.Contains(strings.Fields(targets), "test") {
			return true
		}
	}
	return false
}

// assigns reports whether make reads text as setting a variable, for which only one name may come before the =.
func assigns(text string) bool {
	name, _, found := strings.Cut(text, "=")
	modifies := func(word string) bool { return word == "export" || word == "override" || word == "private" }
	return found && len(slices.DeleteFunc(strings.Fields(strings.TrimRight(name, ":+?!")), modifies)) < 2
}
