// Package test runs scripts/*.txtar against the real binary, with testscript.
//
// A script starts in $REPO, a git repository whose one commit holds README.md and
// the archive's files under repo/. Its other files are in $WORK. $RUNS is the runs
// folder, and test/fakecli ($FAKE) stands in for Claude Code and Codex. $NL is a
// line break, and $BIN a folder with only those two programs. A script fails
// if it leaves a process behind, or if what it stores or prints does not fit
// contracts/schemas.
//
// Beside testscript's own commands:
//
//	delegate ARG...                   run it; it must exit 0
//	exits CODE PROGRAM ARG...         run a program, which must exit with CODE
//	refused REGEXP ARG...             delegate must exit 2, print only one line, on stderr, and make no run
//	start VAR ARG...                  delegate start ARG..., with the run's id saved in $VAR
//	result ID                         wait for a run; its result's JSON is stdout
//	[!] json FROM PATH WANT...        FROM is stdout, stderr or a file; more PATH WANT pairs may follow
//	save VAR FROM PATH                set $VAR to a JSON value
//	await file PATH [REGEXP]          wait until the file exists, and matches
//	await state ID STATE              wait until `status` shows the state
//	await status ID PATH WANT         wait until `status` shows the value; that status is stdout
//	await gone PID                    wait until the process has ended
//	signal NAME PID                   send TERM, INT, HUP, KILL, STOP or CONT to a process of this script's
//	runnable FILE                     let a #! script be started by its name, on Windows too
//
// PATH is in gjson's syntax and must exist; a .jsonl file reads as an array. WANT
// is a string's text, any other value's compact JSON, or ~REGEXP.
//
// On Windows these paths have slashes, since sh would take a backslash for an escape. So do the absolute paths in what
// the commands above print or read. It has no INT or HUP.
//
// The conditions [root] and [landlock] say what the machine offers, and [portable] that this is `make test-portable`.
//
// To run one script: go test ./test -run Scripts/NAME -v
package test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"delegate/supervisor/proc"
	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestScripts(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("scripts/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var confined, others []string
	for _, file := range files {
		script, err := os.ReadFile(file)
		switch {
		case err != nil:
			t.Fatal(err)
		case confines.Match(script):
			confined = append(confined, file)
		default:
			others = append(others, file)
		}
	}
	runScripts(t, confined, rig.DiskDir(t))
	runScripts(t, others, "")
}

var confines = regexp.MustCompile(`landlock|sandbox|confine`)

// runScripts makes the scripts' folders in root, or else in the temporary folder.
func runScripts(t *testing.T, files []string, root string) {
	testscript.Run(t, testscript.Params{
		Files: files, WorkdirRoot: root, Setup: setup, RequireUniqueNames: true,
		Condition: func(name string) (bool, error) {
			switch name {
			case "root":
				return os.Geteuid() == 0, nil
			case "portable":
				return rig.Portable, nil
			case "landlock":
				_, err := proc.Confinement()
				return err == nil, nil
			}
			return false, errors.New("no such condition")
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"delegate": command(0, func(ts *testscript.TestScript, args []string) { delegate(ts, args...) }),
			"exits":    command(2, exits),
			"refused":  command(1, refused),
			"start":    command(1, start),
			"result":   command(1, result),
			"json":     checkJSON,
			"save":     command(3, save),
			"await":    command(2, await),
			"signal":   command(2, signal),
			"runnable": command(1, func(ts *testscript.TestScript, args []string) { ts.Check(rig.Runnable(ts.MkAbs(args[0]))) }),
		},
	})
}

func setup(env *testscript.Env) error {
	w, err := rig.NewWorld(env.WorkDir)
	if err != nil {
		return err
	}
	env.Vars = append(env.Vars, w.Env...)
	for name, path := range map[string]string{
		"WORK": w.Root, "HOME": w.Home, "REPO": w.Repo, "RUNS": w.Runs, "FAKE": rig.Fake(), "BIN": filepath.Dir(rig.Binary()),
	} {
		env.Setenv(name, filepath.ToSlash(path))
	}
	env.Setenv("NL", "\n")
	// With an empty cache, a script's `go test` would compile the standard library.
	cache, _ := os.UserCacheDir()
	env.Vars = append(env.Vars, "BUILD_CACHE="+cmp.Or(os.Getenv("GOCACHE"), filepath.Join(cache, "go-build")))
	env.Cd, env.Values["world"] = w.Repo, w
	t := env.T()
	env.Defer(func() {
		if err := errors.Join(w.Close(rig.LeakGrace), auditRuns(w.Runs)); err != nil {
			t.Fatal(err)
		}
	})
	return nil
}

// command makes a script command that takes at least so many arguments and no "!".
func command(least int, do func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("wrong usage: see the top of script_test.go")
		}
		do(ts, args)
	}
}

func delegate(ts *testscript.TestScript, args ...string) {
	exits(ts, append([]string{"0", "delegate"}, args...))
}

func exits(ts *testscript.TestScript, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	stdout, stderr := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	if slashed(stdout+stderr) != stdout+stderr {
		fmt.Fprint(ts.Stdout(), slashed(stdout))
		fmt.Fprint(ts.Stderr(), slashed(stderr))
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
	if args[1] == "delegate" && code == 0 {
		ts.Check(auditPrinted(args[2:], stdout))
	}
}

var windowsPath = regexp.MustCompile(`\b[A-Z]:(?:\\\\[^\s\\"']+)+|\b[A-Z]:(?:\\[^\s\\"']+)+`)

// slashed spells each absolute Windows path with slashes, in plain text or in JSON.
func slashed(text string) string {
	return windowsPath.ReplaceAllStringFunc(text, strings.NewReplacer(`\\`, "/", `\`, "/").Replace)
}

func refused(ts *testscript.TestScript, args []string) {
	runs := func() []string {
		found, _ := filepath.Glob(filepath.Join(ts.Getenv("DELEGATE_RUNS_DIR"), "*-*-*"))
		return found
	}
	before := runs()
	exits(ts, append([]string{"2", "delegate"}, args[1:]...))
	switch said := ts.ReadFile("stderr"); {
	case ts.ReadFile("stdout") != "" || strings.Count(said, "\n") != 1:
		ts.Fatalf("want one line on stderr and nothing else")
	case !matches(ts, args[0], said):
		ts.Fatalf("no match for %#q", args[0])
	case !slices.Equal(before, runs()):
		ts.Fatalf("a run's folder was left")
	}
}

func start(ts *testscript.TestScript, args []string) {
	delegate(ts, append([]string{"start"}, args[1:]...)...)
	save(ts, []string{args[0], "stdout", "run_id"})
}

func result(ts *testscript.TestScript, args []string) {
	delegate(ts, "collect", args[0], "--json", "--wait", strconv.Itoa(int(rig.Patience.Seconds())))
}

func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) < 3 || len(args)%2 == 0 {
		ts.Fatalf("usage: json FROM PATH WANT [PATH WANT]...")
	}
	for pair := range slices.Chunk(args[1:], 2) {
		if got := lookUp(ts, args[0], pair[0]); is(ts, got, pair[1]) == negated {
			ts.Fatalf("%s is %s; compared with %s", pair[0], text(got), pair[1])
		}
	}
}

func save(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], text(lookUp(ts, args[1], args[2])))
}

func lookUp(ts *testscript.TestScript, from, path string) gjson.Result {
	document := slashed(ts.ReadFile(from))
	if strings.HasSuffix(from, ".jsonl") {
		document = "[" + strings.ReplaceAll(strings.TrimSpace(document), "\n", ",") + "]"
	}
	if !gjson.Valid(document) {
		ts.Fatalf("%s is not JSON", from)
	}
	value := gjson.Get(document, path)
	if !value.Exists() {
		ts.Fatalf("%s has no %s", from, path)
	}
	return value
}

func text(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return gjson.Get(value.Raw, "@ugly").Raw
}

func is(ts *testscript.TestScript, value gjson.Result, want string) bool {
	if pattern, ok := strings.CutPrefix(want, "~"); ok {
		return matches(ts, pattern, text(value))
	}
	return text(value) == want
}

func matches(ts *testscript.TestScript, pattern, text string) bool {
	re, err := regexp.Compile("(?m)" + pattern)
	ts.Check(err)
	return re.MatchString(text)
}

func await(ts *testscript.TestScript, args []string) {
	var holds func() bool
	var seen []byte
	if args[0] == "state" && len(args) == 3 {
		args = []string{"status", args[1], "state", args[2]}
	}
	switch {
	case args[0] == "file":
		holds = func() bool {
			if _, err := os.Stat(ts.MkAbs(args[1])); err != nil || len(args) == 2 {
				return err == nil
			}
			return matches(ts, args[2], ts.ReadFile(args[1]))
		}
	case args[0] == "gone":
		holds = func() bool { return !slices.Contains(processes(ts), pid(ts, args[1])) }
	case args[0] == "status" && len(args) == 4:
		holds = func() bool {
			// Not ts.Exec, which would log every attempt.
			cmd := exec.Command(rig.Binary(), "status", "--json", args[1])
			cmd.Dir = ts.MkAbs(".")
			cmd.Env = append(slices.Clone(ts.Value("world").(*rig.World).Env), "DELEGATE_RUNS_DIR="+ts.Getenv("DELEGATE_RUNS_DIR"))
			seen, _ = cmd.Output()
			value := gjson.GetBytes(seen, args[2])
			return value.Exists() && is(ts, value, args[3])
		}
	default:
		ts.Fatalf("wrong usage: see the top of script_test.go")
	}
	ok := rig.Eventually(rig.Patience, holds)
	_, err := ts.Stdout().Write(seen)
	ts.Check(err)
	if !ok {
		ts.Fatalf("gave up waiting")
	}
}

func signal(ts *testscript.TestScript, args []string) {
	if !slices.Contains(processes(ts), pid(ts, args[1])) {
		ts.Fatalf("no such process in this script")
	}
	ts.Check(rig.Signal(pid(ts, args[1]), args[0]))
}

func processes(ts *testscript.TestScript) []int { return ts.Value("world").(*rig.World).Processes() }

func pid(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}
