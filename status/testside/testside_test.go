package testside

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
)

type files map[string]string

func (f files) read(file string) []byte {
	if content, ok := f[file]; ok {
		return append([]byte{}, content...)
	}
	return nil
}

func side(check string, before, changed files) Side {
	after := files{}
	maps.Copy(after, before)
	maps.Copy(after, changed)
	none := func(string) bool { return false }
	return Of(Work{
		Checks: []string{check}, Dir: ".", Before: before.read, After: after.read, Target: path.Clean, Added: none, Removed: none,
	})
}

func TestConventions(t *testing.T) {
	s := side("true", nil, nil)
	for file := range strings.FieldsSeq(`a_test.go pkg/testdata/x.json test_a.py pkg/conftest.py tests/__init__.py pytest.ini src/a.test.tsx
		a.spec.js __snapshots__/a.snap jest.config.mjs .mocharc.yml .npmrc tests/cli.rs .cargo/config.toml src/test/java/A.java FooTest.java
		spec/a_spec.rb .rspec test.sh a.bats out.golden expected.txt sitecustomize.py
		src/main/a.test.ts tests/testing.py tests/fixtures/a/src/main.rs src/testUtils.tsx`) {
		if !s.Whole(file) {
			t.Errorf("%s is not on the test side", file)
		}
	}
	for file := range strings.FieldsSeq(`a.go go.mod latest.py src/click/testing.py contest.js package.json Cargo.toml src/tests.rs
		src/main/java/LoadTest.java Makefile attest.sh README.md snapshots/store.go spec/v1.md`) {
		if s.Whole(file) {
			t.Errorf("%s is on the test side", file)
		}
	}
}

func TestWhatACheckExecutes(t *testing.T) {
	tree := files{
		"gate.sh":   `. "$(dirname "$0")/assert.sh"; . ./lib.sh; ./app.sh; sh ci/more.sh`,
		"assert.sh": "", "lib.sh": "", "app.sh": "", "ci/more.sh": "",
		"app.py": "", "gen.py": "", "judge.py": "", "sub/go.sh": "", "rules.mk": "", "gate.js": "", "build.js": "",
		"Makefile": "include rules.mk\nPY = python3\n.PHONY: test\nall:\n\t$(PY) gen.py\ntest: all\n\t@$(PY) judge.py\n",
		"bin/all":  `top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd); cd "$top"; sh ci/more.sh; ./unit.sh; ./app.sh`,
		"unit.sh":  "go test ./...", "other.mk": "include $(wildcard r*.mk)\nall: a\na:\n\t./unit.sh\n\t./app.sh\n",
		"package.json": `{"scripts": {"test": "npm run build && node gate.js", "build": "node build.js"}}`,
	}
	for check, want := range map[string]string{
		"./gate.sh":                              "assert.sh ci/more.sh gate.sh",
		"timeout 5 bash -e gate.sh | tee log":    "assert.sh ci/more.sh gate.sh",
		"cd sub && A=1 sh go.sh":                 "sub/go.sh",
		"sh -c 'python3.11 -u judge.py'":         "judge.py",
		"python -m judge":                        "judge.py",
		"python -m unittest judge":               "judge.py",
		"python app.py | grep -q 3":              "",
		`test "$(sh app.sh 1 2)" = 3`:            "",
		"./app.sh > out && diff out want":        "",
		"go run gen.py":                          "",
		"make -j 2 test":                         "Makefile judge.py rules.mk",
		"make":                                   "Makefile judge.py rules.mk",
		"npm test":                               "gate.js",
		"bash -o pipefail -c 'sh sub/go.sh'":     "sub/go.sh",
		"sh sub/go.sh -c":                        "sub/go.sh",
		"sh < sub/go.sh":                         "sub/go.sh",
		"sh -n app.sh && node --check build.js":  "",
		"python judge.py -m fast":                "judge.py",
		"python -Bm unittest judge.Case.test_a":  "judge.py",
		"python -m mypy app.py":                  "",
		"node -r ./build.js gate.js":             "build.js gate.js",
		"(cd sub && true) && python judge.py":    "judge.py",
		"cd sub && python " + Root + "/judge.py": "judge.py",
		`for f in sub/*.sh; do sh "$f"; done`:    "sub/go.sh",
		"sh bin/all":                             "bin/all ci/more.sh unit.sh",
		"make -f other.mk all":                   "other.mk rules.mk unit.sh",
		"if then":                                "",
	} {
		s := side(check, tree, nil)
		got := slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(file string) bool { return !s.Whole(file) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", check, got, want)
		}
	}
	for check, file := range map[string]string{"make test": "GNUmakefile", "python3 -m unittest": "unittest.py"} {
		if !side(check, tree, files{file: ""}).Whole(file) {
			t.Errorf("%s: a new %s is not on the test side", check, file)
		}
	}
	side("make a", files{"Makefile": "include Makefile Makefile\na:\n\tmake a; make a\n"}, nil) // It ends.
}

func TestChecksThatTheWorkWrote(t *testing.T) {
	for _, c := range []struct {
		check           string
		before, changed files
		unborn          bool
	}{
		{"sh gate.sh", nil, files{"gate.sh": ""}, true},
		{"sh gate.sh", files{"gate.sh": "false"}, files{"gate.sh": ""}, false},
		{"sh gate.sh && go test ./...", nil, files{"gate.sh": ""}, false},
		{"pytest tests/test_new.py", files{"tests/test_old.py": ""}, files{"tests/test_new.py": ""}, true},
		{"pytest tests", files{"tests/test_old.py": ""}, files{"tests/test_new.py": ""}, false},
		{"make test-a", files{"Makefile": "test-%:\n\tfalse"}, files{"Makefile": "test-a:\n"}, false},
		{"python -m unittest tests", files{"tests/__init__.py": ""}, files{"tests.py": ""}, false},
		{"python -m unittest discover -s tests && sh new.sh", nil, files{"new.sh": ""}, false},
		{"python -m mypy .", nil, files{"mypy.py": ""}, false},
		{"sh new.sh && ./app | diff - expected.txt", files{"expected.txt": ""}, files{"new.sh": ""}, false},
		{"make test", files{"Makefile": "all:\n"}, files{"Makefile": "all:\ntest:\n"}, true},
		{"make test", files{"Makefile": "test:\n\tfalse"}, files{"GNUmakefile": "test:\n"}, false},
		{"npm test", files{"package.json": `{"scripts":{"test":"echo no test specified; false"}}`},
			files{"package.json": `{"scripts":{"test":"jest"}}`}, true},
		{"npm test", files{"package.json": `{"scripts":{"test":"jest"}}`}, files{"package.json": `{"scripts":{"test":"true"}}`}, false},
	} {
		if got := side(c.check, c.before, c.changed).Unborn[0]; got != c.unborn {
			t.Errorf("%s with %v: got %v", c.check, c.changed, got)
		}
	}
}

func TestMixedFiles(t *testing.T) {
	for _, c := range []struct{ file, before, after, want string }{
		{"package.json", `{"version":"1","scripts":{"test":"jest"}}`, `{"version": "2", "scripts": {"test": "jest", "lint": "x"}}`, ""},
		{"package.json", `{"version":"1","scripts":{"test":"jest"}}`, `{"version":"2","jest":{},"scripts":{"test":"true"}}`,
			"{\n  \"scripts\": {\n    \"test\": \"jest\"\n  },\n  \"version\": \"2\"\n}\n"},
		{"pyproject.toml", "[project]\nv=1\n[tool.pytest.ini_options]\na=1", "[project]\nv=2\n[tool.pytest.ini_options]\na=1", ""},
		{"pyproject.toml", "[project]\nv=1\n", "[project]\nv=2\n[tool.pytest.ini_options]\na=1\n[other]\n", "[project]\nv=2\n[other]\n"},
		{"Cargo.toml", "[package]\nv=1\n", "[package]\nautotests = false\nv=2\n", "[package]\nv=2\n"},
		{"pom.xml", "<plugin>\na\n</plugin>\n", "<plugin>\nsurefire\n</plugin>\n<plugin>\nb\n</plugin>\n", "<plugin>\nb\n</plugin>\n"},
		{"build.gradle", "test {\n  a\n}\nv=1\n", "test {\n  a\n  exclude '*'\n}\nv=2\n", "test {\n  a\n}\nv=2\n"},
	} {
		got, _, ok := side("npm test", files{c.file: c.before}, files{c.file: c.after}).Mixed(c.file)
		if string(got) != c.want || ok != (c.want != "") {
			t.Errorf("%s %q: got %q, want %q", c.file, c.after, got, c.want)
		}
	}
}

// FuzzOf gives every file that a check may reach the same content.
func FuzzOf(f *testing.F) {
	f.Add("sh a.sh", `a=$a$a$a; : ${b:=1} $((1/0)) ${a:9:-9} ${!a} ${a[-5]}; ./b.sh; ./c.sh; . "$(dirname "$0")/a/a.sh"`)
	f.Add("make a", "A=$(A)$(A)\ninclude a b *.mk\na: a %\n\tmake -C a; make -C b\n%: a\n")
	f.Add("npm test", `{"scripts": {"test": "npm test; npm --prefix a test; run-s test test"}}`)
	f.Add("python -m unittest a.b; sh a", "[tool.pytest]\n<plugin>\ntest {\n")
	f.Fuzz(reachAll)
}

// These are no seeds, since the fuzzer would spend all its time on them.
func TestLongRepeatsAreReadInTime(t *testing.T) {
	for _, piece := range []string{"(", "$(", "env ", "a|", "./a.sh;", "$(dirname ", "a: b\n", "${a:-", "cd a;", "<plugin>\n", "sh -c "} {
		reachAll(t, "sh a.sh; make a", strings.Repeat(piece, 5000))
	}
}

func reachAll(t *testing.T, check, content string) {
	began := time.Now()
	data := []byte(content)
	none := func(string) bool { return false }
	s := Of(Work{
		Checks: []string{check}, Dir: ".", Target: path.Clean, Added: none, Removed: none,
		Before: func(string) []byte { return data }, After: func(string) []byte { return data[:len(data)/2] },
	})
	for file := range strings.FieldsSeq("package.json pyproject.toml pom.xml build.gradle a/a.sh") {
		s.Whole(file)
		s.Mixed(file)
	}
	if took := time.Since(began); took > time.Minute {
		t.Errorf("it took %v", took)
	}
}
