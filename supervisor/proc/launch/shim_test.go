package launch

import (
	"os"
	"strings"
	"testing"
)

// The files in testdata were written by npm's cmd-shim 8.0.0 and 3.0.3, and by pnpm's @zkochan/cmd-shim 7.0.0. yarn.cmd is Yarn 1's own.
func shimText(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name + ".cmd")
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(string(text))
}

func TestAShimComesToWhatItStarts(t *testing.T) {
	const dir = `C:\a & 50% (x)\`
	const tool = dir + `\node_modules\tool\`
	for _, c := range []struct {
		name, nodePath string
		ownNode        bool
		argv, env      string
	}{
		{name: "npm", argv: "node|" + tool + "cli.js"},
		{name: "npm", ownNode: true, argv: dir + `\node.exe|` + tool + "cli.js"},
		{name: "npm-flags", argv: "node|--no-warnings|" + tool + "flags.js", env: "MODE=x"},
		{name: "npm-exe", argv: tool + "tool.exe"},
		{name: "npm6", argv: "node|" + tool + "cli.js"},
		{name: "pnpm", argv: "node|" + tool + "cli.js", env: `NODE_PATH=C:\store\a;C:\store\b`},
		{name: "pnpm", nodePath: "D:", ownNode: true, argv: dir + `\node.exe|` + tool + "cli.js", env: `NODE_PATH=C:\store\a;C:\store\b;D:`},
		{name: "pnpm-exe", argv: tool + "tool.exe"},
		{name: "yarn", argv: "node|" + dir + `\yarn.js`},
	} {
		s, ok := readShim(shimText(t, c.name), dir, []string{"NODE_PATH=" + c.nodePath}, func(string) bool { return c.ownNode })
		if !ok || strings.Join(s.argv, "|") != c.argv || strings.Join(s.env, "|") != c.env {
			t.Errorf("%+v came to %+v, %v", c, s, ok)
		}
	}
}

func TestABatchFileThatDoesMoreIsNoShim(t *testing.T) {
	const hands = `node "%~dp0cli.js" %*`
	for _, text := range []string{
		"", "echo %*", "call other %*", `node "%~dp0cli.js" %1`, `node "%~dp0cli.js" "%~1" %*`, hands + " > log", hands + " & exit 0",
		"cd sub\n" + hands, hands + "\n" + hands, hands + "\nexit /b 0", hands + "\nset A=1", "set A=%1\n" + hands, "set A=1 & del x\n" + hands,
		"if defined A (\n" + hands, shimText(t, "npm") + "del x\r\n",
	} {
		if s, ok := readShim(text, `C:\bin\`, nil, func(string) bool { return false }); ok {
			t.Errorf("%q came to %+v", text, s)
		}
	}
}

func TestABatchFileGetsNothingThatCmdWouldInterpret(t *testing.T) {
	for _, c := range "\"%!^&|<>\n\r\x1a" {
		if line, err := batchLine(`C:\a.cmd`, []string{"ok", "a" + string(c) + "b"}); err == nil {
			t.Errorf("%q passed, in %s", c, line)
		}
	}
	line, err := batchLine(`C:\a & b\a.cmd`, []string{"-p", "", "a=b", `C:\x (y)\`, `C:\é\`})
	if want := `"C:\a & b\a.cmd" -p "" "a=b" "C:\x (y)\\" C:\é\`; line != want || err != nil {
		t.Errorf("got %s, %v; want %s", line, err, want)
	}
}
