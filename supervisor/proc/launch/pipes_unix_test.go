//go:build unix

package launch

import "testing"

func TestAFilterHidesNoFailure(t *testing.T) {
	for _, c := range []struct {
		script, out string
		code        int
	}{
		{"(echo a; echo b; exit 3) 2>&1 | tail -n 1", "b\n", 3},
		{"echo a | tee log | tail -n 1 >out; cat out", "a\n", 0},
		{"(seq 100000; exit 3) | head -n 1", "1\n", 3},
		{"(exit 141) | tail", "", 141},
		{"yes | head -n 1", "y\n", 0},
		{"yes | sed 1q", "y\n", 0},
		{"yes | (read -r a; exit 3) | cat", "", 3},
		{"echo a | grep b | tail", "", 0},
		{"(echo a; exit 3) | grep -v b", "a\n", 3},
		{"false | tail && echo on", "", 1},
		{"false | tail || echo caught", "caught\n", 0},
		{"for i in 1; do { false | cat; } | cat; done", "", 1},
		{"{ false; echo on; } | # why\n  cat\necho next", "", 1},
		{"cat <<E | tail -n 1\na\nE\necho next", "a\nnext\n", 0},
		{"echo a | tee no/file 2>/dev/null", "a\n", 1},
		// The last command is the test, or the status is not the script's.
		{"(echo usage; exit 2) | grep -q usage", "", 0},
		{"! (echo warning; exit 2) | grep -v ok", "warning\n", 1},
		{"a=$(false | tail)\necho 'a | tail'", "a | tail\n", 0},
	} {
		for _, shell := range []string{"sh", "bash"} {
			cmd, err := Shell(shell, c.script, t.TempDir(), nil)
			if err != nil {
				t.Fatal(err)
			}
			out, _ := cmd.Output()
			if code := cmd.ProcessState.ExitCode(); code != c.code || string(out) != c.out {
				t.Errorf("%s: %q gave %d and %q, want %d and %q", shell, c.script, code, out, c.code, c.out)
			}
		}
	}
}
