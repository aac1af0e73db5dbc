package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
)

func FuzzShim(f *testing.F) {
	shims, _ := filepath.Glob("testdata/*")
	for _, path := range shims {
		text, _ := os.ReadFile(path)
		f.Add(string(text), true)
	}
	f.Add("@node \"%~dp0\\a.js\" %*\r\n", false)
	f.Fuzz(func(t *testing.T, text string, exists bool) {
		read := func(text string) (shim, bool) {
			return readShim(text, `C:\bin\`, []string{"A=b"}, func(string) bool { return exists })
		}
		s, ok := read(text)
		if !ok {
			return
		}
		if !strings.Contains(text, "%*") || strings.Contains(strings.Join(s.argv, ""), `"`) && !strings.Contains(text, `"`) {
			t.Fatalf("%q out of nothing", s.argv)
		}
		for _, more := range []string{"del x\n" + text, text + "\ndel x"} {
			if _, ok := read(more); ok {
				t.Fatalf("a command in %q was passed over", more)
			}
		}
	})
}

// programArgs splits a line with no quote but those around its words, as a Windows program does.
func programArgs(line string) (args []string) {
	for line != "" {
		arg, rest, _ := strings.Cut(line, " ")
		if quoted, ok := strings.CutPrefix(line, `"`); ok {
			arg, rest, _ = strings.Cut(quoted, `"`)
			slashes := len(arg) - len(strings.TrimRight(arg, `\`))
			arg, rest = arg[:len(arg)-slashes/2]+strings.Repeat(`"`, slashes%2), strings.TrimPrefix(rest, " ")
		}
		args, line = append(args, arg), rest
	}
	return args
}

func FuzzBatchLine(f *testing.F) {
	f.Add(`a b\`, "")
	f.Add("a&b", "(x)")
	f.Fuzz(func(t *testing.T, first, second string) {
		line, err := batchLine("a.cmd", []string{first, second})
		if err == nil && (strings.ContainsAny(line, "%!^&|<>\r\n") || !slices.Equal(programArgs(line), []string{"a.cmd", first, second})) {
			t.Fatalf("the line is %q", line)
		}
	})
}

func FuzzCmdScript(f *testing.F) {
	f.Add("npm ci\r\nrem why\nif exist a (echo %A%) || echo ^\n\"b\"")
	f.Add("a & (b\n:c")
	f.Fuzz(func(t *testing.T, script string) {
		cmd, err := cmdScript("cmd", script, []string{`A=(x86)"`})
		if err != nil {
			if !contracts.Is[contracts.BadInput](err) {
				t.Fatal(err)
			}
			return
		}
		// cmd would drop the rest, and report the success of what it ran.
		for _, text := range append(cmd.Env, cmd.Args...) {
			if strings.ContainsAny(text, "\r\n") || length(text) > maxCmdLine {
				t.Fatalf("cmd would not read all of %q", text)
			}
		}
	})
}
