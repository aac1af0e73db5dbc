package testside

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// reach is what one check executes in one tree.
type reach struct {
	tree Tree
	// files may name some that do not exist, since a new one would take their place.
	files, scripts map[string]bool
	// entries are the files in the tree that the command itself starts from.
	entries []string
	// runner is true if the command starts a runner that finds its own tests.
	runner bool
	// steps bounds the work on scripts that call each other.
	steps int
}

// place is where a command stands.
type place struct {
	dir   string
	depth int
	// byName is true where a program may as well be the code under test: inside a
	// script, or when its output is looked at. It then counts only if it is named like a check.
	byName bool
}

const (
	shells       = "sh bash dash zsh ksh . source"
	interpreters = "python node nodejs ruby perl php tsx ts-node"
	// wrappers run the rest of their arguments.
	wrappers = "env exec command time timeout nice xvfb-run npx bunx uv poetry pipenv pdm bundle run cross-env nyc c8"
	pagers   = "tee tail head cat"
)

var (
	checkName = regexp.MustCompile(`(?i)(^|[^a-z])(run-?)?(tests?|checks?|verify|ci|lint|specs?|asserts?|suite|smoke|e2e|harness)([^a-z]|$)`)
	version   = regexp.MustCompile(`[\d.]+$`)
)

func follow(tree Tree, dir, check string) *reach {
	r := &reach{tree: tree, files: map[string]bool{}, scripts: map[string]bool{}}
	r.shell(check, place{dir: dir})
	return r
}

// shell follows each command of a script.
func (r *reach) shell(script string, at place) {
	if r.steps++; r.steps > 200 {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return
	}
	// A command is watched if its output goes to another, or to a file.
	var watched []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			watched = append(watched, n)
		case *syntax.BinaryCmd:
			if (n.Op == syntax.Pipe || n.Op == syntax.PipeAll) && !isPager(n.Y) {
				watched = append(watched, n)
			}
		case *syntax.Stmt:
			if slices.ContainsFunc(n.Redirs, savesOutput) {
				watched = append(watched, n)
			}
		case *syntax.CallExpr:
			words, here := literals(n.Args), at
			if len(words) == 2 && words[0] == "cd" {
				at.dir = path.Join(at.dir, words[1])
			}
			here.byName = at.byName || slices.ContainsFunc(watched, func(w syntax.Node) bool { return !w.Pos().After(n.Pos()) && !n.End().After(w.End()) })
			r.command(words, here)
		}
		return true
	})
}

func isPager(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && listed(pagers, call.Args[0].Lit())
}

func savesOutput(r *syntax.Redirect) bool {
	return r.Op == syntax.RdrOut && r.N == nil && r.Word.Lit() != "/dev/null" && !strings.HasSuffix(r.Word.Lit(), ".log")
}

// literals expands quotes. A variable or a substitution, as in "$(dirname "$0")/x", is taken to be empty.
func literals(args []*syntax.Word) (words []string) {
	for _, arg := range args {
		word, _ := expand.Literal(&expand.Config{CmdSubst: noOutput, ProcSubst: noFile}, arg)
		words = append(words, word)
	}
	return words
}

// command follows one command to the files that it runs.
func (r *reach) command(words []string, at place) {
	if len(words) == 0 {
		return
	}
	name, args := path.Base(words[0]), words[1:]
	operands := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if strings.HasPrefix(name, "python") {
		name = version.ReplaceAllString(name, "")
	}
	switch {
	case listed(wrappers, name):
		if i := slices.IndexFunc(args, isCommandWord); i >= 0 {
			r.command(args[i:], at)
		}
	case name == "make" || name == "gmake":
		r.makefile(args, at)
	case listed("npm yarn pnpm bun", name):
		r.packageScript(args, at)
	case taskFiles[name] != "":
		r.taskFile(strings.Fields(taskFiles[name]), at)
	case name == "python" && slices.Contains(args, "-m"):
		r.module(args[slices.Index(args, "-m")+1:], at)
	case isRunner(name) || name == "node" && slices.Contains(args, "--test"):
		r.files[path.Join(at.dir, words[0])] = true // A wrapper such as gradlew is in the tree.
		r.runnerOf(name, args, operands, at)
	case listed(shells, name) && len(operands) > 0 && slices.ContainsFunc(args, isScriptFlag):
		r.shell(operands[0], at)
	case listed(shells, name) || listed(interpreters, name):
		if i := slices.IndexFunc(operands, func(file string) bool { return r.find(file, at) != "" }); i >= 0 {
			r.script(operands[i], at, listed(shells, name))
		}
	case strings.Contains(words[0], "/"):
		r.script(words[0], at, false)
	}
}

func isCommandWord(arg string) bool {
	return arg != "" && !strings.Contains(arg, "=") && !strings.ContainsAny(arg[:1], "-0123456789")
}

func isScriptFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c")
}

// find returns the path of a file in the tree, or "".
func (r *reach) find(word string, at place) string {
	candidates := []string{path.Join(at.dir, word)}
	if strings.HasPrefix(word, "/") { // What is left of "$ROOT/x" or "$HERE/x".
		candidates = append(candidates, path.Clean(word[1:]))
		for file := range r.files {
			candidates = append(candidates, path.Join(path.Dir(file), word))
		}
		slices.Sort(candidates[2:])
	}
	for _, file := range candidates {
		if r.tree(file) != nil {
			return file
		}
	}
	return ""
}

// add notes a file that is executed, and reports whether it is the first time.
func (r *reach) add(file string, at place) (first bool) {
	if at.depth == 0 {
		r.entries = append(r.entries, file)
	}
	first = !r.files[file]
	r.files[file] = true
	return first
}

var shellLine = regexp.MustCompile(`^#!.*\b(ba|da|z|k)?sh\b`)

func (r *reach) script(word string, at place, isShell bool) {
	file := r.find(word, at)
	if file == "" || at.byName && !checkName.MatchString(file) || !r.add(file, at) {
		return
	}
	if content := r.tree(file); isShell || strings.HasSuffix(file, ".sh") || shellLine.Match(content) {
		r.shell(string(content), place{dir: at.dir, depth: at.depth + 1, byName: true})
	}
}

// module follows python -m.
func (r *reach) module(args []string, at place) {
	if len(args) == 0 {
		return
	}
	base := strings.ReplaceAll(args[0], ".", "/")
	if !isRunner(args[0]) {
		r.script(base+".py", at, false)
		return
	}
	// Python would load these in the runner's place.
	for _, shadow := range []string{".py", "/__init__.py", "/__main__.py"} {
		r.files[path.Join(at.dir, base+shadow)] = true
	}
	r.command(args, at)
}

// runnerOf notes the test files that a runner is given. With none, it finds its own.
func (r *reach) runnerOf(name string, args, operands []string, at place) {
	named := false
	for _, operand := range operands {
		operand, _, _ = strings.Cut(operand, "::")
		if name == "unittest" && !strings.HasSuffix(operand, ".py") && operand != "discover" {
			operand = strings.ReplaceAll(operand, ".", "/") + ".py"
		}
		test, _ := conventional(operand)
		file := r.find(operand, at)
		if file != "" && (test || !listed("go cargo", name) && !slices.Contains(args, "--doctest-modules")) {
			r.add(file, at)
		}
		named = named || test && path.Ext(operand) != "" && !strings.ContainsAny(operand, "*?[")
	}
	r.runner = r.runner || at.depth == 0 && !named
}
