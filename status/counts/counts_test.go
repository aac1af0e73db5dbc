package counts

import (
	"bytes"
	"fmt"
	"testing"
)

func TestSummaries(t *testing.T) {
	for output, want := range map[string]string{
		"--- PASS: TestA (0.00s)\n    --- PASS: TestA/b (0.00s)\n--- SKIP: TestB (0.00s)\n--- FAIL: TestC (0.01s)\n": "&{1 1 1}",
		`{"Action":"pass","Package":"x","Test":"TestA","Elapsed":0}`:                                                 "&{1 0 0}",
		"printed--- PASS: TestA (0.00s)\n# x [x.test]\n./a_test.go:3: undefined: F\n":                                "&{1 1 0}",
		"ok 1 - /my code/a.test.js\n# pass 1\n# fail 0\n":                                                            "&{0 0 0}",
		"      Tests  no tests\n": "&{0 0 0}",
		"Tests:       0 total\n":  "&{0 0 0}",
		"ok  \tx\t0.007s\n":       "<nil>",
		"Ran 5 tests in 0.001s\r\n\r\nOK (skipped=1, expected failures=1)\r\n":                    "&{3 0 2}",
		"Ran 2 tests in 0.001s\n\nFAILED (failures=7)\n":                                          "&{0 2 0}",
		"Ran 0 tests in 0.000s\n\nOK\n":                                                           "&{0 0 0}",
		"OK\nall done\n":                                                                          "<nil>",
		"\x1b[31m=== 1 failed, 2 passed, 3 skipped, 1 error in 0.12s ===\x1b[0m\n":                "&{2 1 3}",
		"no tests ran in 0.01s\n":                                                                 "&{0 0 0}",
		"Tests:       1 failed, 2 skipped, 3 passed, 6 total\n":                                   "&{3 1 2}",
		"      Tests  1 failed | 2 passed (3)\n":                                                  "&{2 1 0}",
		"  3 passing (5ms)\n  1 pending\n  2 failing\n":                                           "&{3 2 1}",
		"test result: ok. 2 passed; 0 failed; 1 ignored;\ntest result: ok. 1 passed; 0 failed;\n": "&{3 0 1}",
		"Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 1 s\n" +
			"[INFO] Tests run: 4, Failures: 1, Errors: 0, Skipped: 1\n": "&{2 1 1}",
		"3 examples, 1 failure, 1 pending\n":                           "&{1 1 1}",
		"3 runs, 5 assertions, 0 failures, 1 errors, 0 skips\n":        "&{2 1 0}",
		"ok 1 - adds\nok 2 - /x/a.test.js\n1..2\n# pass 2\n# fail 0\n": "&{1 0 0}",
		"✔ a.test.js (3ms)\nℹ pass 1\nℹ fail 0\nℹ skipped 2\n":         "&{0 0 2}",
		"1..3\nok 1 a\nnot ok 2 b\nok 3 c # skip later\n":              "&{1 1 1}",
	} {
		var whole, pieces Counter
		fmt.Fprint(&whole, output)
		for _, b := range []byte(output) {
			_, _ = pieces.Write([]byte{b})
		}
		if got, again := fmt.Sprint(whole.Counts()), fmt.Sprint(pieces.Counts()); got != want || again != want {
			t.Errorf("%q: got %s, and in pieces %s; want %s", output, got, again, want)
		}
	}
}

func FuzzCounter(f *testing.F) {
	f.Add([]byte("Ran 5 tests in 1s\n\nOK (skipped=-9, failures=99999999999999999999)\n"), 3)
	f.Add([]byte("\x1b[31m= 1 failed, 2 passed in 0.1s\nok 1 - a.js\n# pass 0\n1..2\n--- PASS: A (0s)\r\n3 examples, 9 failures"), 40)
	f.Fuzz(func(t *testing.T, output []byte, cut int) {
		cut = min(max(cut, 0), len(output))
		var whole, pieces Counter
		_, _ = whole.Write(output)
		_, _ = pieces.Write(output[:cut])
		_, _ = pieces.Write(output[cut:])
		got := whole.Counts()
		if again := pieces.Counts(); fmt.Sprint(got) != fmt.Sprint(again) || got != nil && min(got.Passed, got.Failed, got.Skipped) < 0 {
			t.Errorf("got %v, and in pieces %v", got, again)
		}
	})
}

func BenchmarkFlood(b *testing.B) {
	for name, line := range map[string]string{
		"short":    "y\n",
		"log":      "2026-01-02 10:00:00 INFO listening on a port, serving requests in a loop\n",
		"coloured": "  \x1b[32mINFO\x1b[0m listening on a port, serving requests in a loop\n",
	} {
		b.Run(name, func(b *testing.B) {
			chunk := bytes.Repeat([]byte(line), 64<<10/len(line))
			b.SetBytes(int64(len(chunk)))
			var c Counter
			for b.Loop() {
				_, _ = c.Write(chunk)
			}
		})
	}
}
