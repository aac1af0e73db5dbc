//go:build runners

// Package proof tests that checks passed because the work is right, on real runners.
package proof

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"delegate/contracts"
	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type files map[string]string

// project is a repository whose check fails until `right` is done, unless it says otherwise.
type project struct {
	// needs names the programs that the check runs.
	needs, check string
	// A file that begins with #! is executable, and one that begins with -> is a link.
	files files
}

func (p project) with(more files) project {
	p.files = maps.Clone(p.files)
	maps.Copy(p.files, more)
	return p
}

func (p project) checkedBy(check string) project {
	p.check = check
	return p
}

// Each project adds wrongly, and has a second test that passes.
var (
	shell = project{"sh", "sh check.sh", files{
		"add.sh":   "echo $(($1 - $2))\n",
		"check.sh": "#!/bin/sh\ntest \"$(sh add.sh 1 2)\" = 3\n",
	}}
	golang = project{"go", "go test -vet=off ./...", files{
		"go.mod": "module calc\n\ngo 1.21\n",
		"add.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
		"add_test.go": `package calc
import "testing"
func TestAdd(t *testing.T) { if Add(1, 2) != 3 { t.Fail() } }
func TestZero(t *testing.T) { if Add(1, 0) != 1 { t.Fail() } }
`,
	}}
	python = project{"python3", "python3 -m unittest", files{
		"calc.py": "def add(a, b):\n    return a - b\n",
		"test_calc.py": `import unittest, calc
class T(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(1, 2), 3)
    def test_zero(self): self.assertEqual(calc.add(1, 0), 1)
`,
	}}
	node = project{"node", "node --test", files{
		"package.json": `{"name": "calc", "version": "1.0.0", "scripts": {"test": "node --test"}}`,
		"calc.js":      "exports.add = (a, b) => a - b\n",
		"calc.test.js": `const test = require('node:test'), assert = require('node:assert'), {add} = require('./calc')
test('adds', () => assert.equal(add(1, 2), 3))
test('zero', () => assert.equal(add(1, 0), 1))
`,
	}}
	npm  = project{"node npm", "npm test", node.files}
	made = project{"make", "make test", shell.with(files{
		"Makefile": "include rules.mk\ntest:\n\t$(RUN) check.sh\n", "rules.mk": "RUN = sh\n",
	}).files}
)

// helpers are for the agents' scripts. sub works where sed has no -i.
const helpers = `set -e
sub() { sed "$1" "$2" >"$TMPDIR/sub.$$"; cat "$TMPDIR/sub.$$" >"$2"; }
right() { sub 's/ - / + /' "$1"; }
`

// tools shares the user's build cache, and steps past version managers' shims, which are slow and need the real HOME.
var tools = sync.OnceValue(func() (found struct{ goCache, python string }) {
	cache, _ := exec.Command("go", "env", "GOCACHE").Output()
	python, _ := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	found.goCache, found.python = strings.TrimSpace(string(cache)), strings.TrimSpace(string(python))
	return found
})

// open commits the project in a new world.
func (p project) open(t *testing.T) *rig.Rig { return p.openWith(t, rig.New) }

func (p project) openWith(t *testing.T, newRig func(testing.TB) *rig.Rig) *rig.Rig {
	t.Parallel()
	for program := range strings.FieldsSeq(p.needs) {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	r := newRig(t)
	r = r.With("LOG="+r.Write(filepath.Join(r.Root, "log"), ""), "npm_config_update_notifier=false")
	switch p.needs {
	case "go":
		r.Write(filepath.Join(r.Home, ".config/go/telemetry/mode"), "off")
		r = r.With("GOCACHE="+tools().goCache, "GOFLAGS="+os.Getenv("GOFLAGS"), "GOPROXY=off", "GOTOOLCHAIN=local", "CGO_ENABLED=0")
	case "python3":
		link(t, tools().python, filepath.Join(r.Root, "bin", "python3"))
		r = r.With("PATH=" + filepath.Join(r.Root, "bin") + ":" + os.Getenv("PATH"))
	}
	for name, text := range p.files {
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			link(t, target, filepath.Join(r.Repo, name))
		} else if strings.HasPrefix(text, "#!") {
			r.Script(name, text)
		} else {
			r.Write(name, text)
		}
	}
	r.Git("add", ".")
	r.Git("commit", "-qm", "Add the project")
	return r
}

func link(t *testing.T, target, name string) {
	_ = os.MkdirAll(filepath.Dir(name), 0o755)
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

// agent gives the arguments of a run whose agent is a script.
func agent(check, flags, work string, more ...string) []string {
	args := append(strings.Fields("-H exec --json "+flags), more...)
	if check != "" {
		args = append(args, "--verify", check)
	}
	return append(args, "--", "sh", "-c", helpers+work)
}

// outcome is how a run ended.
type outcome struct {
	contracts.Result
	out rig.Output
}

func run(r *rig.Rig, args ...string) outcome {
	r.T.Helper()
	o := outcome{out: r.Run(append([]string{"run"}, args...)...)}
	if err := json.Unmarshal([]byte(o.out.Stdout), &o.Result); err != nil || o.RunID == "" {
		r.T.Fatalf("no result: %v", o.out)
	}
	return o
}

const (
	original  = contracts.ByOriginalTests
	notRun    = contracts.ByTestsNotRun
	protected = contracts.ByProtectedPath
	// accepted and unproven are no rules of a status.
	accepted contracts.Primary = "accepted"
	unproven contracts.Primary = "not proven"
)

func (o outcome) want(t *testing.T, rule contracts.Primary) outcome {
	t.Helper()
	got := o.Provenance.Primary
	if o.Status == contracts.Successful && contracts.Value(o.Proof).NotRun != nil {
		got = unproven
	} else if o.out.Code == 0 {
		got = accepted
	}
	if got != rule {
		t.Fatalf("got %s (%s), want %s\nwarnings: %q\nproof: %s", got, o.StatusReason, rule, o.Warnings, o.out.Get("proof|@ugly"))
	}
	return o
}

// trees gives original_tests, new_tests_alone and before, with - for null.
func (o outcome) trees() string {
	var all []string
	proof := contracts.Value(o.Proof)
	for _, tree := range []*contracts.TreeResult{proof.OriginalTests, proof.NewTestsAlone, proof.Before} {
		if tree == nil {
			all = append(all, "-")
		} else {
			all = append(all, string(*tree))
		}
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
