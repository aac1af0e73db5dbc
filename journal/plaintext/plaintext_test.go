package plaintext

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"delegate/contracts"
)

func decodeText(b []byte) (string, error) {
	return ReadText(strings.NewReader(string(b)), 1<<20, "the text")
}

func inUTF16(s string, order binary.AppendByteOrder) (b []byte) {
	for _, unit := range utf16.Encode([]rune(s)) {
		b = order.AppendUint16(b, unit)
	}
	return b
}

func TestReadTextReadsEveryWayOfSaving(t *testing.T) {
	for _, clean := range []string{"Fix it.\nThen test.\n", "café 😀\n", "버그를 고쳐 주세요\n테스트\n", "Исправь ошибку\n", "修复这个错误并且运行测试。\n"} {
		for _, eol := range []string{"\n", "\r\n", "\r"} {
			for _, mark := range []string{"", "\ufeff"} {
				s := mark + strings.ReplaceAll(clean, "\n", eol)
				for _, saved := range [][]byte{[]byte(s), inUTF16("\ufeff"+s, binary.LittleEndian), inUTF16("\ufeff"+s, binary.BigEndian)} {
					if got, err := decodeText(saved); got != clean || err != nil {
						t.Errorf("%q: got %q, %v", saved, got, err)
					}
				}
			}
		}
	}
}

func TestReadTextRefuses(t *testing.T) {
	for in, want := range map[string]string{
		"a\x00b":                             "NUL byte on line 1",
		"do\x00this!":                        "NUL",
		"task\nwith\x00nul!!!":               "NUL byte on line 2",
		"ab\x00c":                            "NUL",
		"\x00\x00\x00\x00":                   "NUL",
		"\x89PNG\r\n\x1a\n\x00\x00\x00\r":    "NUL",
		"\xff\xfe\x00\x00a\x00\x00\x00":      "NUL",
		"\xff\xfea\x00b":                     "damaged",
		"\xff\xfe\x00\xd8a\x00":              "damaged",
		"\x1f\x8b\x08\x01":                   "encoding",
		"ok\r\ncaf\xe9":                      "on line 2; save it as UTF-8",
		"\xef\xbb\xbfcaf\xe9":                "save it as UTF-8",
		"h\x00i\x00":                         "save it as UTF-8",
		"fix this: \xb9\xf6\xb1\xd7\xb8\xa6": "encoding",
		"a café in UTF-8, then \xff":         "encoding",
	} {
		if got, err := decodeText([]byte(in)); !contracts.Is[contracts.BadInput](err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %q", in, got, err, want)
		}
	}
}

func TestReadTextStopsAtTheLimit(t *testing.T) {
	r := strings.NewReader(strings.Repeat("x", 5000))
	if _, err := ReadText(r, 1024, "the task"); err == nil || !strings.Contains(err.Error(), "the task is larger than the limit of 1 KiB") || r.Len() != 5000-1025 {
		t.Errorf("got %v with %d bytes unread", err, r.Len())
	}
	if got, err := ReadText(strings.NewReader("ab\r\n"), 4, "the task"); got != "ab\n" || err != nil {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
}

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		"a\tb\r\n한 👩‍💻":                            "a\tb\n한 👩‍💻",
		"\x1b[1;31mred\x1b[0m\x1b[?25l":            "red",
		"a\x1b]0;title\ab":                         "ab",
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\": "link",
		"a\x1bPq#0\x1b\\b\x1b(Bc\x1bcd":            "abcd",
		"a\u009b2Jb\u009d0;t\u009cc":               "abc",
		"a\x1b]never ends\nnext":                   "a\nnext",
		"a\u202eb\u2066c\b\x00\x7f\x1b":            "abc",
		"a\x9b2J":                                  "a\ufffd2J",
	} {
		if got := Printable(in); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
	rng := rand.New(rand.NewPCG(1, 1))
	parts := []string{"\x1b", "[", "]", "P", "\\", "\a", "\xc2", "\x9b", "1", "m", "\r", "é"}
	for range 5000 {
		var in strings.Builder
		for range 10 {
			in.WriteString(parts[rng.IntN(len(parts))])
		}
		if got := Printable(in.String()); !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("%q: got %q", in.String(), got)
		}
	}
}

func TestOneLine(t *testing.T) {
	for _, c := range []struct {
		in    string
		width int
		want  string
	}{
		{"  a\n\tb\rc \x1b[0m ", 9, "a b c"}, {"한국어다", 4, "한국어다"}, {"한국어입니다", 4, "한국어…"},
		{"ab cd", 4, "ab…"}, {"abc  \n", 3, "abc"}, {"ab", 1, "…"}, {"ab", 0, ""},
	} {
		if got := OneLine(c.in, c.width); got != c.want {
			t.Errorf("%q at %d: got %q, want %q", c.in, c.width, got, c.want)
		}
	}
}

func TestCut(t *testing.T) {
	for in, want := range map[string]string{" a\r\n": " a\r\n", "한국어다": "한국어다", "한국어입니다": "한국어…", "\xffabcd": "\xffab…", "": ""} {
		if got := Cut(in, 4); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	known := []string{"start", "status", "collect", "list", "claude", "codex", "pi", "--timeout", "--task", "--task-file"}
	for word, want := range map[string]string{
		"satrt": "start", "stauts": "status", "colect": "collect", "CLAUDE": "claude", "claude-code": "claude", "coll": "collect",
		"--timout": "--timeout", "--taskfile": "--task-file", "lst": "list", "banana": "", "x": "", "": "", "--zzzz": "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func BenchmarkOneLine(b *testing.B) {
	s := strings.Repeat("word ", 16<<20/5)
	for b.Loop() {
		OneLine(s, 80)
	}
}

func TestQuotingForWindows(t *testing.T) {
	for word, want := range map[string]string{
		"main": "main", "": `""`, "@a": `"@a"`, `C:\a b\c`: `"C:\a b\c"`, "it's": `"it's"`,
		`C:\`: `'C:\'`, `\\server\a`: `'\\server\a'`, "$(rm x)": "'$(rm x)'", `"a" 'b’`: `'"a" ''b’’'`, "a“;b": "'a“;b'",
	} {
		if got := WindowsWord(word); got != want {
			t.Errorf("%s is quoted as %s, not %s", word, got, want)
		}
	}
	for path, want := range map[string]string{
		`C:\bin\delegate.exe`: "C:/bin/delegate.exe", `d:/Program Files (x86)\a&b.exe`: `d:/"Program Files (x86)"/"a&b.exe"`,
		`C:\%OS%\a.exe`: "", `C:\$a\a.exe`: "", "/usr/bin/delegate": "",
	} {
		if got, _ := WindowsProgram(path); got != want {
			t.Errorf("%s is spelled %s, not %s", path, got, want)
		}
	}
}
