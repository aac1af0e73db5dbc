package launch

import "testing"

func TestAScriptFailsWhenAnyLineDoes(t *testing.T) {
	for _, c := range []struct {
		script, out string
		code        int
	}{
		{"echo a\nsh -c 'exit 3'\necho b", "a\n", 3},
		{"false; true\necho b", "", 1},
		{"sh -c 'exit 4' && echo a\n\n# why\necho b", "", 4},
		{"echo é\n! echo TODO | grep -q TODO\n  ! false", "é\n", 1},
		{"if true; then false && true; fi\necho b", "", 1},
		{"! cat <<E\nx\nE\necho b", "x\n", 1},
		{"false && true\n>/dev/null X=1 echo b", "", 1},
		{"for i in 1 2; do\n  false\n  echo $i\ndone", "", 1},
		{"#!/bin/sh\n(cd / && false)\necho b", "", 1},
		{"echo a\nif", "a\n", 2},

		{"false; echo a", "a\n", 0},
		{"\nfalse; echo $?\n", "1\n", 0},
		{"false || true\nfalse | cat\n! false\necho b", "b\n", 0},
		{"false && true; echo a\necho b", "a\nb\n", 0},
		{"set +e\nsh -c 'exit 4' && true\necho $?", "4\n", 0},
		{"true &&\n  cat <<E\nfalse && x\ny\nE\necho 'a\nb' \\\n c", "false && x\ny\na\nb c\n", 0},
		{"f() {\n  echo $1\n}\nfor i in 1 2; do\n  [ $i = 1 ] && continue\n  f $i\ndone\ntrue && true &\nwait", "2\n", 0},
	} {
		cmd, err := Shell("sh", c.script, "", nil)
		if err != nil {
			t.Skip(err)
		}
		if out, _ := cmd.Output(); string(out) != c.out || cmd.ProcessState.ExitCode() != c.code {
			t.Errorf("%q printed %q and exited %d, want %q and %d", c.script, out, cmd.ProcessState.ExitCode(), c.out, c.code)
		}
	}
}
