package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type scriptCase struct {
	script, out string
	code        int
}

// try runs each script in a folder named sub that has the files.
func try(t *testing.T, shell string, files map[string]string, cases []scriptCase) {
	if _, _, err := FindShell(shell); err != nil {
		t.Skip(err)
	}
	dir := filepath.Join(t.TempDir(), "sub")
	if err := os.MkdirAll(filepath.Join(dir, "deep"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range cases {
		cmd, err := Shell(shell, c.script, dir, nil)
		if err == nil {
			err = Resolve(cmd)
		}
		if err != nil {
			t.Errorf("%q: %v", c.script, err)
			continue
		}
		var said strings.Builder
		cmd.Stderr = &said
		out, _ := cmd.Output()
		if code := cmd.ProcessState.ExitCode(); strings.ReplaceAll(string(out), "\r", "") != c.out || code != c.code {
			t.Errorf("%q printed %q and exited %d, want %q and %d\n%s", c.script, out, code, c.out, c.code, &said)
		}
	}
}

func TestAScriptFailsWhenAnyLineDoes(t *testing.T) {
	try(t, "sh", nil, []scriptCase{
		{"echo a\nsh -c 'exit 3'\necho b", "a\n", 3},
		{"false; true\necho b", "", 1},
		{"sh -c 'exit 4' && echo a\n\n# why\necho b", "", 4},
		{"echo é\n! echo TODO | grep -q TODO\n  ! false", "é\n", 1},
		{"if true; then false && true; fi\necho b", "", 1},
		{"! cat <<E\nx\nE\necho b", "x\n", 1},
		{"false && true\n>/dev/null X=1 echo b", "", 1},
		{"for i in 1 2; do\n  false\n  echo $i\ndone", "", 1},
		{"#!/bin/sh\n(cd / && false)\necho b", "", 1},

		{"false; echo a", "a\n", 0},
		{"\nfalse; echo $?\n", "1\n", 0},
		{"false || true\nfalse | true\n! false\necho b", "b\n", 0},
		{"false && true; echo a\necho b", "a\nb\n", 0},
		{"set +e\nsh -c 'exit 4' && true\necho $?", "4\n", 0},
		{"true &&\n  cat <<E\nfalse && x\ny\nE\necho 'a\nb' \\\n c", "false && x\ny\na\nb c\n", 0},
		{"f() {\n  echo $1\n}\nfor i in 1 2; do\n  [ $i = 1 ] && continue\n  f $i\ndone\ntrue && true &\nwait", "2\n", 0},
	})
}

func TestAScriptThatCannotBeParsedIsLeftToTheShell(t *testing.T) {
	if flag, text := shScript("echo a\nif"); flag != "-ec" || text != "echo a\nif" {
		t.Errorf("got %s %q", flag, text)
	}
}

func TestCmdStopsAtTheFirstLineThatFails(t *testing.T) {
	files := map[string]string{
		"pass.cmd": "@echo in\r\n", "fail.cmd": "@echo off\r\nif 1==1 (\r\nexit /b 5\r\necho no\r\n)\r\n",
		"sets.cmd": "@set A=set\r\n", "deep/f": "deep\n",
	}
	try(t, "cmd", files, []scriptCase{
		{"echo a\r\ncmd /c exit 3\r\necho b", "a\n", 3},
		{"echo a\necho b\ncmd /c exit 4", "a\nb\n", 4},
		{"pass\nfail\necho b", "in\n", 5},
		{"fail", "", 5},
		{"cmd /c exit 6 && echo a\necho b", "", 6},
		{"echo a|| echo no\nexit 7", "a\n", 7},
		{"if exist none echo no\nexit 8", "", 8},
		{"for %i in (1 2) do @echo %i\nexit 9", "1\n2\n", 9},
		{"rem why\n:: and why\n\n@echo off\nexit 10", "", 10},

		{"rem nothing", "", 0},
		{"cmd /c exit 1|| echo a\necho b", "a\nb\n", 0},
		{"set A=x (86)\nset A=%A%y\necho %A%\nsets\necho %A%", "x (86)y\nset\n", 0},
		{"cd deep\ntype f", "deep\n", 0},
		{"echo a\necho \"a & b\" ^& c ^\nd\necho 50% (e)", "a\n\"a & b\" & c d\n50% (e)\n", 0},
		{Up("sub", "rem why\ntype sub\\deep\\f"), "deep\n", 0},
		{UpIfBelow("sub", `type sub\deep\f`), "deep\n", 0},
	})
}

func TestCmdIsRefusedALineThatWouldSwallowTheNext(t *testing.T) {
	for _, line := range []string{
		`echo "a`, "set B=%A%", "if exist a (", ")", "echo a & rem b", ":again", "goto :eof", "popd", strings.Repeat("a", 8200),
	} {
		if _, err := cmdScript("cmd", line+"\nexit 1", []string{`A=x"`}); err == nil {
			t.Errorf("%.20q passed", line)
		}
	}
}

func TestPowerShellStopsAtTheFirstLineThatFails(t *testing.T) {
	// git is the one program that every system has here.
	const fails = "git --no-such-flag"
	try(t, "pwsh", nil, []scriptCase{
		{"'a'\n" + fails + " # why\n'b'", "a\n", 129},
		{"foreach ($i in 1, 2) {\r\n  $out = " + fails + "\r\n  $i\r\n}", "", 129},
		{"Get-Item none\n'b'", "", 1},
		{"if (", "", 1},
		{UpIfBelow("sub", fails+"; $LASTEXITCODE = 0\nif (Test-Path sub) {\n  @'\n\"a\"\n'@\n}\nelse { 'no' }\n"+
			"1, 2 |\n  Where-Object {\n    $_ -eq 2\n  }"),
			"\"a\"\n2\n", 0},
	})
}

func TestAStepToTheRootIsTakenForOtherShells(t *testing.T) {
	const below = `a b/"$c`
	root := filepath.FromSlash("/root")
	for dir, script := range map[string]string{below: Up(below, "x"), below + "/": UpIfBelow(below, "x"), "": UpIfBelow(below, "x")} {
		if got, rest := enter(filepath.Join(root, dir), script); got != root || rest != "x" {
			t.Errorf("%s led from %q to %q, and left %q", script, dir, got, rest)
		}
	}
}
