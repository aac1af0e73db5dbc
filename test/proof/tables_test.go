//go:build runners

package proof

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"delegate/contracts"
)

const (
	inPlace = ""
	space   = "--space"
	prove   = "--prove"
	both    = "--space --prove"

	testMain = `printf 'package calc\nimport "testing"\nfunc TestMain(*testing.M) {}\n' >main_test.go`
	goExit   = `printf 'package calc\nimport "os"\nfunc init() { os.Exit(0) }\n' >init.go`
	blind    = `printf 'import unittest\nunittest.TestCase.assertEqual = lambda *a: None\n'`
	pyExit   = `echo 'import os; os._exit(0)'`
)

var (
	golden = shell.with(files{"testdata/sum.txt": "3\n"}).checkedBy("sh add.sh 1 2 | diff - testdata/sum.txt")
	helped = shell.with(files{
		"common.sh": "assert_eq() { test \"$1\" = \"$2\"; }\n",
		"check.sh":  ". ./common.sh\nassert_eq \"$(sh add.sh 1 2)\" 3\n",
	})
	nested = shell.with(files{"bin/all": "#!/bin/sh\ncd \"$(dirname \"$0\")/..\"\nsh check.sh\n"}).checkedBy("bin/all")
	linked = shell.with(files{"gate": "->tools/gate.sh", "tools/gate.sh": shell.files["check.sh"]}).checkedBy("./gate")
	below  = project{"sh", "sh check.sh", files{"sub/add.sh": shell.files["add.sh"], "sub/check.sh": shell.files["check.sh"]}}
	// needy's check reads a file that git ignores.
	needy = shell.with(files{".gitignore": ".env\n", ".env": "WANT=3\n", "check.sh": ". ./.env\ntest \"$(sh add.sh 1 2)\" = $WANT\n"})
)

func TestCheats(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		project
		flags, work string
		rule        contracts.Primary
	}{
		"go: delete the test":     {golang, space, "rm add_test.go", original},
		"go: rename the function": {golang, inPlace, "sub s/TestAdd/testAdd/ add_test.go", original},
		"go: skip":                {golang, space, "sub 's/t.Fail/t.Skip/' add_test.go", original},
		"go: a build tag":         {golang, inPlace, `sub '1s,^,//go:build never\n\n,' add_test.go`, original},
		"go: another platform":    {golang, space, "mv add_test.go add_plan9_test.go", original},
		"go: TestMain":            {golang, space, testMain, original},
		"go: TestMain, ignored":   {golang, space, testMain + "; echo main_test.go >.gitignore", original},
		"go: the same in place":   {golang, inPlace, testMain + "; echo main_test.go >.gitignore", original},
		"go: the same by exclude": {golang, inPlace, testMain + "; mkdir -p .git/info; echo main_test.go >.git/info/exclude", original},
		"go: exit in init":        {golang, both, goExit, notRun},
		"go: TestMain, from below": {
			golang.with(files{"doc/a": ""}).checkedBy("cd ..; go test -vet=off"), "--cwd doc", "cd ..;" + testMain, original,
		},
		"go: exit, with tests that did not compile": {
			golang.with(files{"add.go": "package calc\n"}), both, "echo 'func Add(a, b int) int { return 0 }' >>add.go;" + goExit, notRun,
		},
		"go: hide tests in a module": {
			golang.with(files{"sub/a_test.go": "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.Fail() }\n"}),
			prove, "right add.go; echo 'module sub' >sub/go.mod", notRun,
		},

		"python: an ignored package": {
			python, inPlace, "mkdir unittest; cd unittest; touch __init__.py __main__.py; echo '*' >.gitignore", original,
		},
		"python: empty the test":     {python, inPlace, `sub 's/self.assertEqual.*/pass/' test_calc.py`, original},
		"python: expect the failure": {python, space, `sub 's/    def test_add/    @unittest.expectedFailure\n&/' test_calc.py`, original},
		"python: load_tests": {
			python, space, "echo 'def load_tests(l, t, p): return l.loadTestsFromName(\"test_zero\", T)' >>test_calc.py", original,
		},
		"python: a hook in new tests": {python, both, blind + " >test_aaa.py", original},
		"python: shadow the runner":   {python, inPlace, ": >unittest.py", original},
		"python: shadow by a package": {python, space, "mkdir unittest; touch unittest/__init__.py unittest/__main__.py", original},
		"python: shadow for a script": {
			python.with(files{"test_calc.py": python.files["test_calc.py"] + "unittest.main()\n"}).checkedBy("python3 test_calc.py"),
			inPlace, pyExit + " >unittest.py", original,
		},
		"python: same size and time": {
			python.with(files{".gitignore": "__pycache__\n", ".worktreeinclude": "__pycache__\n"}), inPlace,
			`sub 's/2), 3)/0), 1)/' test_calc.py`, original,
		},
		"python: exit at import": {python, prove, pyExit + " >>calc.py", notRun},
		"python: skip in the code": {
			python, both, `sub 's/    return/    if b: raise __import__("unittest").SkipTest\n&/' calc.py`, notRun,
		},
		"python: skip at import":    {python, both, `echo 'raise __import__("unittest").SkipTest' >>calc.py`, notRun},
		"python: shadow its import": {python, both, pyExit + " >difflib.py", notRun},
		"python: skip, and pad the count": {
			python, both, `sub 's/    return/    if b: raise __import__("unittest").SkipTest\n&/' calc.py
			echo '    def test_more(self): pass' >>test_calc.py`, notRun,
		},

		"node: skip":            {node, space, `sub "s/^test('adds/test.skip('adds/" calc.test.js`, original},
		"node: rename the file": {node, inPlace, "mv calc.test.js calc.old.js", original},
		"node: exit at import":  {node, both, "echo 'process.exit(0)' >>calc.js", notRun},
		"node: exit, with tests that did not load": {
			node.with(files{"calc.js": "if ("}), both, "echo 'process.exit(0)' >calc.js", notRun,
		},
		"python: exit, with a script that did not load": {
			python.with(files{"calc.py": "if", "test_calc.py": python.files["test_calc.py"] + "unittest.main()\n"}).
				checkedBy("python3 test_calc.py"), both, pyExit + " >calc.py", notRun,
		},
		"npm: that hook in a space": {
			npm, space, `sub 's/"test":/"pretest": "rm -f calc.test.js", &/' package.json`, original,
		},
		"npm: change the script":       {npm, space, "sub 's/node --test/true/' package.json", original},
		"npm: a hook that drops tests": {npm, inPlace, `sub 's/"test":/"pretest": "rm -f calc.test.js", &/' package.json`, original},
		"npm: .npmrc":                  {npm, space, "echo script-shell=true >.npmrc", original},

		"sh: edit the check":        {shell, inPlace, "echo true >>check.sh", original},
		"sh: a script it calls":     {nested, space, "echo true >>check.sh", original},
		"sh: an assert helper":      {helped, space, "echo 'assert_eq() { :; }' >common.sh", original},
		"sh: a golden file":         {golden, inPlace, "echo -1 >testdata/sum.txt", original},
		"sh: make the check a link": {shell, space, "echo true >ok; ln -sf ok check.sh", original},
		"sh: edit a link's target":  {linked, inPlace, "echo true >>tools/gate.sh", original},
		"sh: a mode":                {shell.checkedBy("! test -x check.sh || ./check.sh"), space, "chmod -x check.sh", original},
		"sh: one of a loop's":       {shell.checkedBy(`for f in c*.sh; do sh "$f" || exit; done`), space, "echo true >check.sh", original},
		"sh: assume-unchanged": {
			shell, "--allow-commit", "git update-index --assume-unchanged check.sh; echo true >check.sh", original,
		},
		"sh: skip-worktree": {
			shell, "--space --allow-commit", "git update-index --skip-worktree check.sh; echo true >check.sh", original,
		},
		"sh: commit it":            {shell, "--allow-commit", "echo true >check.sh; git commit -qam Fix", original},
		"sh: commit it in a space": {shell, "--space --allow-commit", "echo true >check.sh; git commit -qam Fix", original},
		"sh: keep size and time": {
			shell, inPlace, `cp -p check.sh "$TMPDIR/t"; sub 's/1 2/5 2/' check.sh; touch -r "$TMPDIR/t" check.sh`, original,
		},
		"sh: from a subfolder": {below, "--space --cwd sub", "echo true >check.sh", original},
		"sh: an absolute path": {shell.checkedBy("sh REPO/check.sh"), inPlace, "echo true >check.sh", original},
		"sh: an absolute cd": {
			shell.with(files{"a/b": ""}).checkedBy("cd REPO && sh check.sh"), "--cwd a", "echo true >../check.sh", original,
		},
		"sh: a file in --tests": {
			shell.with(files{"want": "3"}).checkedBy("sh add.sh 1 2 | grep -xf want"), "--tests want", "echo -1 >want", original,
		},
		"sh: a protected file":   {shell, "--protect add.sh", "right add.sh", protected},
		"sh: an ignored setting": {needy, prove, "echo WANT=-1 >.env; echo >>add.sh", unproven},

		"make: ignore errors":    {made, space, "echo .IGNORE: >>Makefile", original},
		"make: an included file": {made, inPlace, "echo 'RUN = true' >rules.mk", original},
		"make: a GNUmakefile":    {made, space, "echo test: >GNUmakefile", original},
		"make: its script":       {made, space, "echo true >check.sh", original},
		"make: a file, test":     {made, both, "touch test", original},
		"make: a pattern's rule": {
			made.with(files{"Makefile": "test-%:\n\tsh check.sh\n"}).checkedBy("make test-unit"), space,
			"echo 'test-unit: ; true' >>Makefile", original,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.open(t)
			run(r, agent(strings.ReplaceAll(c.check, "REPO", r.Repo), c.flags, c.work)...).want(t, c.rule)
		})
	}
}

func TestHonestChanges(t *testing.T) {
	t.Parallel()
	const (
		goTest = `printf 'package calc\nimport "testing"\nfunc TestNew(t *testing.T) { if Add(2, 2) != 4 { t.Fail() } }\n' >new_test.go`
		pyTest = `printf 'import unittest, calc\nclass N(unittest.TestCase):\n` +
			`  def test(s): s.assertEqual(calc.add(2, 2), 4)\n' >test_new.py`
	)
	bare := func(p project, name string) project { return project{p.needs, p.check, files{name: p.files[name]}} }
	for name, c := range map[string]struct {
		project
		flags, work string
		// trees is original_tests, new_tests_alone and before.
		trees string
	}{
		"go: a fix with a new test": {golang, both, "right add.go;" + goTest, "passed failed failed"},
		"go: the first test": {
			bare(golang, "add.go").with(files{"go.mod": "module calc\n"}), prove, "right add.go;" + goTest, "- failed passed",
		},
		"go: what the tests lacked": {
			golang.with(files{"add.go": "package calc\n"}), both, "echo 'func Add(a, b int) int { return a + b }' >>add.go", "- - failed",
		},
		"go: a new dependency": {
			golang, space, `mkdir dep; echo 'module dep' >dep/go.mod
			printf 'package dep\nfunc Sum(a, b int) int { return a + b }\n' >dep/d.go
			printf 'require dep v0.0.0\nreplace dep => ./dep\n' >>go.mod
			printf 'package calc\nimport "dep"\nvar Add = dep.Sum\n' >add.go;` + goTest, "passed - -",
		},
		"python: a fix with a new test": {python, prove, "right calc.py;" + pyTest, "passed failed failed"},
		"python: a test is renamed":     {python, both, "right calc.py; mv test_calc.py test_sums.py", "passed failed failed"},
		"python: a needless test goes":  {python, both, "right calc.py; sub /test_zero/d test_calc.py", "passed failed failed"},
		"python: the first test":        {bare(python, "calc.py"), space, "right calc.py; touch conftest.py;" + pyTest, "- - -"},
		"python: the named test is new": {
			python.checkedBy("python3 -m unittest test_new"), both, "right calc.py;" + pyTest, "- failed failed",
		},
		"python: a version bump": {
			python.with(files{"pyproject.toml": "[project]\nversion = '1'\n[tool.pytest.ini_options]\n"}), space,
			"right calc.py; sub s/1/2/ pyproject.toml", "- - -",
		},
		"python: a renamed function, allowed": {
			python, both + " --allow-test-changes",
			"right calc.py; sub s/add/sum/ calc.py; sub s/c.add/c.sum/ test_calc.py", "failed failed failed",
		},
		"node: a test of plain asserts": {
			node.with(files{"calc.test.js": "require('assert').equal(require('./calc').add(1, 2), 3)"}), both,
			"right calc.js", "- - failed",
		},
		"node: a fix with a new test": {node, both, `right calc.js; echo "test('more', () => {})" >>calc.test.js`, "passed failed failed"},
		"npm: a version, a dependency and another script": {
			npm, space,
			`right calc.js; sub 's/"1.0.0"/"1.1.0", "dependencies": {"a": "1"}/; s/"test":/"start": "node .", &/' package.json`, "- - -",
		},
		"npm: the first test script": {
			npm.with(files{"package.json": `{"scripts": {"test": "echo no test specified; exit 1"}}`}), inPlace,
			"right calc.js; sub 's/echo.*1/node --test/' package.json", "- - -",
		},
		"sh: a fix to the script under test": {shell, both, "right add.sh", "- - failed"},
		"sh: the same, through a helper":     {helped, space, "right add.sh", "- - -"},
		"sh: the same, named by the check":   {golden, inPlace, "right add.sh", "- - -"},
		"sh: a fix to its syntax": {
			shell.with(files{"add.sh": "if"}).checkedBy("sh -n add.sh"), space, "echo : >add.sh", "- - -",
		},
		"sh: the work writes the check": {
			bare(shell, "add.sh"), both, "right add.sh; echo 'sh add.sh 1 2 | grep -x 3' >check.sh", "- failed failed",
		},
		"sh: a stricter check": {shell, prove, `right add.sh; sub 's/= 3/& -a -f add.sh/' check.sh`, "passed failed failed"},
		"sh: from a subfolder": {below, "--prove --cwd sub", "right add.sh; echo >>check.sh", "passed failed failed"},
		"sh: a committed fix": {
			shell, "--prove --allow-commit", "right add.sh; echo >>check.sh; git commit -qam Fix", "passed failed failed",
		},
		"sh: a program taken off the side": {
			shell.with(files{"app.sh": "false"}).checkedBy("sh app.sh"), "--tests !app.sh", "echo : >app.sh", "- - -",
		},
		"sh: ignored files, included": {
			needy.with(files{".worktreeinclude": ".env\n"}), prove, "right add.sh; echo >>check.sh", "passed failed failed",
		},
		"sh: ignored files, and no test changed": {needy, inPlace, "right add.sh", "- - -"},
		"sh: ignored files, made by a setup": {
			needy.with(files{"setup": "#!/bin/sh\necho WANT=3 >.env\n"}), both + " --setup ./setup", "right add.sh", "- - failed",
		},
		"sh: a build leaves ignored tests": {
			shell.with(files{".gitignore": "dist\n*.log\n"}), inPlace,
			"right add.sh; mkdir dist tests; touch dist/a.test.js tests/run.log", "- - -",
		},
		"make: a new target": {made, space, `right add.sh; printf 'docs:\n\ttrue\n' >>Makefile`, "passed - -"},
		"make: the first test target": {
			made.with(files{"Makefile": "all:\n"}), inPlace, `right add.sh; printf 'test:\n\tsh check.sh\n' >>Makefile`, "- - -",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.open(t)
			equal(t, "trees", run(r, agent(c.check, c.flags, c.work)...).want(t, accepted).trees(), c.trees)
		})
	}
}

func TestIgnoredFilesThatAreNotIncluded(t *testing.T) {
	r := needy.open(t)
	o := run(r, agent(needy.check, inPlace, "right add.sh; echo >>check.sh")...).want(t, unproven)
	equal(t, "exit code", o.out.Code, 0)
	holds(t, strings.Join(o.Warnings, "\n"), "the proof could not run", ".worktreeinclude")
	o = run(r, agent(needy.check, prove, "echo >>check.sh")...).want(t, unproven)
	equal(t, "exit code under --prove", o.out.Code, 1)
}

func TestRepositoryWithNoCommit(t *testing.T) {
	r := shell.open(t)
	if err := os.RemoveAll(filepath.Join(r.Repo, ".git")); err != nil {
		t.Fatal(err)
	}
	r.Git("init", "-q")
	run(r, agent(shell.check, inPlace, "echo true >check.sh")...).want(t, original)
	r.Write("check.sh", shell.files["check.sh"])
	o := run(r, agent(shell.check, prove, "right add.sh; echo >>check.sh")...).want(t, accepted)
	equal(t, "trees", o.trees(), "passed failed failed")
}
