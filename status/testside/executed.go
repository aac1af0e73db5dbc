package testside

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// reach is what one check executes in one tree.
type reach struct {
	tree Tree
	// files may name some that do not exist, since a new one would take their place.
	files, globs, scripts map[string]bool
	// entries are the files in the tree that the command itself starts from.
	entries []string
	// runner is true if the command itself has more to judge by than its entries.
	runner bool
	// judges is true if anything reached runs tests, reads what they read, or defines an assertion.
	judges bool
	// budget bounds the work on scripts that call each other.
	budget *int
}

const (
	shells       = "sh bash dash zsh ksh . source"
	interpreters = "python node nodejs ruby perl php tsx ts-node"
	// wrappers run the rest of their arguments.
	wrappers = "env exec command time timeout nice xvfb-run npx bunx uv poetry pipenv pdm bundle run cross-env nyc c8 coverage"

	maxDepth = 20
	// The budget counts bytes, and stepCost for each step.
	fullBudget, stepCost = 4 << 20, 50
)

// lazy keeps a pattern from slowing the start of every command.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	checkName  = lazy(`(?i)(^|[^a-z])(run-?)?(tests?|checks?|verify|ci|lint|specs?|asserts?|suite|smoke|e2e|harness)([^a-z]|$)`)
	shellLine  = lazy(`^#!.*\b(ba|da|z|k)?sh\b`)
	moduleFlag = lazy(`^-[bBdEIOqsSu]*m(.*)$`)
)

func namedLikeCheck(name string) bool { return checkName().MatchString(name) }

func newReach(tree Tree, budget *int) *reach {
	return &reach{tree: tree, budget: budget, files: map[string]bool{}, globs: map[string]bool{}, scripts: map[string]bool{}}
}

func follow(tree Tree, dir, check string) *reach {
	budget := new(fullBudget)
	read := map[string][]byte{}
	r := newReach(func(file string) []byte {
		if _, known := read[file]; !known && *budget > 0 {
			read[file] = tree(file)
			*budget -= stepCost + len(read[file])/10
		}
		return read[file]
	}, budget)
	r.shell(check, place{dir: dir})
	return r
}

// spend reports whether there is budget left for a step over so many bytes.
func (r *reach) spend(bytes int) bool {
	*r.budget -= stepCost + bytes
	return *r.budget > 0
}

// command follows one command to the files that it runs.
func (r *reach) command(words []string, at place) {
	if len(words) == 0 || at.depth > maxDepth || !r.spend(len(words)+len(at.dir)) {
		return
	}
	name, args := path.Base(words[0]), words[1:]
	if strings.HasPrefix(name, "python") {
		name = strings.TrimRight(name, "0123456789.")
	}
	if slices.ContainsFunc(args, func(arg string) bool { return r.namesTests(arg, at) }) {
		r.judges = true
		r.runner = r.runner || at.depth == 0
	}
	switch {
	case listed(wrappers, name):
		if i := slices.IndexFunc(args, isCommandWord); i >= 0 {
			r.command(args[i:], at)
		}
	case name == "make" || name == "gmake":
		r.makefile(args, at)
	case listed("npm yarn pnpm bun", name) || name == "node" && slices.Contains(args, "--run"):
		r.packageScript(args, at)
	case listed("npm-run-all run-s run-p", name):
		for _, script := range operands(args) {
			r.packageScript([]string{script}, at)
		}
	case taskFiles[name] != "":
		r.taskFile(strings.Fields(taskFiles[name]), at)
	case linterFiles(name) != "":
		r.runner = r.runner || at.depth == 0
		for settings := range strings.FieldsSeq(linterFiles(name)) {
			r.globs[at.join(settings)] = true
		}
	case isRunner(name) || name == "node" && slices.Contains(args, "--test"):
		r.files[at.join(words[0])] = true // A wrapper such as gradlew is in the tree.
		r.runnerOf(name, args, at)
	case listed(shells, name) || listed(interpreters, name):
		r.interpreter(name, args, at)
	case strings.Contains(words[0], "/"):
		r.script(words[0], at, false)
	}
}

// namesTests reports whether a word is an existing test, or a file that tests read.
func (r *reach) namesTests(word string, at place) bool {
	if !strings.ContainsAny(word, "./") || len(word) > maxValue || !r.spend(10*stepCost) {
		return false
	}
	test, _ := conventional(at.join(word))
	return test && r.find(word, at) != ""
}

func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

func isCommandWord(arg string) bool {
	return arg != "" && !strings.Contains(arg, "=") && !strings.ContainsAny(arg[:1], "-0123456789")
}

// interpreter finds the program among an interpreter's arguments. Those after it are the program's own.
func (r *reach) interpreter(name string, args []string, at place) {
	isShell := listed(shells, name)
	for i, arg := range args {
		short := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
		switch module := moduleFlag().FindStringSubmatch(arg); {
		case name == "python" && module != nil:
			r.module(append(strings.Fields(module[1]), args[i+1:]...), at)
			return
		case isShell && short && strings.HasSuffix(arg, "c"):
			if rest := operands(args[i:]); len(rest) > 0 {
				r.shell(rest[0], at)
			}
			return
		case isShell && arg == "-n" || !isShell && listed("-c --check", arg):
			return // Only a file's syntax is checked, or the program is in the command.
		case strings.HasPrefix(arg, "-") || r.find(arg, at) == "" && !isGlob(arg):
		case i > 0 && listed("-r --require --import --loader", args[i-1]):
			r.script(arg, at, false)
		default:
			r.script(arg, at, isShell)
			return
		}
	}
}

func isGlob(word string) bool { return strings.Contains(word, "*") }

// find returns the path of a file in the tree, or "".
func (r *reach) find(word string, at place) string {
	candidates := []string{at.join(word)}
	if strings.HasPrefix(word, "/") { // What is left of "$UNKNOWN/x".
		candidates = append(candidates, path.Clean(word[1:]), path.Join(path.Dir(at.self), word))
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

func (r *reach) script(word string, at place, isShell bool) {
	if isGlob(word) && (!at.byName || namedLikeCheck(at.join(word))) {
		r.globs[at.join(word)] = true
		r.runner = r.runner || at.depth == 0
	}
	file := r.find(word, at)
	if file == "" {
		return
	}
	content := r.tree(file)
	isShell = isShell || strings.HasSuffix(file, ".sh") || shellLine().Match(content[:min(len(content), 100)])
	inside := place{dir: at.dir, self: file, depth: at.depth + 1, byName: true}
	if at.byName && !namedLikeCheck(file) && !r.files[file] && (!isShell || !r.wouldJudge(content, inside)) {
		return
	}
	r.judges = true
	if strings.HasSuffix(file, ".py") {
		r.shadows(path.Dir(file), "unittest", "pytest", "doctest")
	}
	if r.add(file, at) && isShell {
		r.shell(string(content), inside)
	}
}

// wouldJudge tells a part of the check from the code under test by what the script does.
func (r *reach) wouldJudge(script []byte, at place) bool {
	// Scripts of the code may call each other without end, and must not use up the check's budget.
	share := *r.budget / 8
	trial := newReach(r.tree, new(share))
	trial.shell(string(script), at)
	r.spend(share - *trial.budget)
	return trial.judges
}

// shadows notes the files in dir that Python would load in the place of these modules.
func (r *reach) shadows(dir string, modules ...string) {
	for _, module := range modules {
		for _, ending := range []string{".py", ".pyc", "/__init__.py", "/__main__.py"} {
			r.files[path.Join(dir, module+ending)] = true
		}
	}
}

// module follows python -m.
func (r *reach) module(args []string, at place) {
	if len(args) == 0 {
		return
	}
	if name := args[0]; isRunner(name) || linterFiles(name) != "" || listed(wrappers, name) {
		r.shadows(at.dir, name)
		r.command(args, at)
		return
	}
	base := strings.ReplaceAll(args[0], ".", "/")
	r.script(base+".py", at, false)
	r.script(base+"/__main__.py", at, false)
}

// runnerOf notes the test files that a runner is given. With none, it finds its own.
func (r *reach) runnerOf(name string, args []string, at place) {
	builds := listed("go cargo", name)
	r.judges = r.judges || !builds || slices.Contains(args, "test")
	named := false
	for _, arg := range args {
		if flag, value, joined := strings.Cut(arg, "="); joined && listed("--config --require --import", flag) {
			arg = value
		}
		arg, _, _ = strings.Cut(arg, "::")
		if strings.HasPrefix(arg, "-") || !r.spend(10*stepCost) {
			continue
		}
		if name == "unittest" && !strings.HasSuffix(arg, ".py") {
			if slices.Contains(args, "discover") {
				break
			}
			arg = r.testModule(arg, at)
		}
		test, _ := conventional(arg)
		file := r.find(arg, at)
		if file != "" && (test || !builds && !slices.Contains(args, "--doctest-modules")) {
			r.add(file, at)
		}
		named = named || test && path.Ext(arg) != "" && !strings.ContainsAny(arg, "*?[")
	}
	r.runner = r.runner || at.depth == 0 && !named
}

// testModule gives the file of a dotted name, which may go on to a class and a method, or be a package.
func (r *reach) testModule(dotted string, at place) string {
	whole := strings.ReplaceAll(dotted, ".", "/")
	if r.find(whole+"/__init__.py", at) != "" {
		return whole + "/__init__.py"
	}
	for _, name := range []string{whole, path.Dir(whole), path.Dir(path.Dir(whole))} {
		if r.find(name+".py", at) != "" {
			return name + ".py"
		}
	}
	return whole + ".py"
}
