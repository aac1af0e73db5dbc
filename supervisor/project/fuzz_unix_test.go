//go:build unix

package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"delegate/status/gitstate/git"
	"delegate/supervisor/options/document"
)

// FuzzMakefile asks make itself. The file is put together from pieces that run nothing, and no name has an = in it.
func FuzzMakefile(f *testing.F) {
	pieces := []string{"test", " ", ":", "\n", "a", " = ", "\t", "#", ";", " \\\n", "\ndefine b\n", "\nendef\n"}
	f.Add([]byte{4, 1, 0, 2, 1, 7, 5, 3})
	f.Add([]byte{0, 9, 2})
	f.Add([]byte{0, 1, 4, 5, 2, 4, 1, 4, 5})
	f.Add([]byte{10, 0, 2, 11})
	if _, err := exec.LookPath("make"); err != nil {
		f.Skip(err)
	}
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, picks []byte) {
		text := ""
		for _, pick := range picks {
			text += pieces[int(pick)%len(pieces)]
		}
		if err := os.WriteFile(filepath.Join(root, "Makefile"), []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		ask := exec.Command("make", "--dry-run", "--no-builtin-rules", "test")
		ask.Dir, ask.Env = root, []string{}
		said, err := ask.CombinedOutput()
		if err != nil && !strings.Contains(string(said), "No rule to make target") {
			t.Skip("it is no makefile")
		}
		// Make names the target in quotes that differ between its versions.
		want := !strings.Contains(strings.ReplaceAll(string(said), "`", "'"), "target 'test'.")
		if hasTestTarget(tree{root: root}) != want {
			t.Fatalf("of %q make says: %s", text, said)
		}
	})
}

func FuzzScalar(f *testing.F) {
	f.Add("./a && b #c: 'd'\n")
	f.Add("null")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		if root, err := document.Parse("f", "config", scalar(text)+"\n"); err != nil || root.Text != text || root.JSON()[0] != '"' {
			t.Fatalf("%s reads as %+v, %v", scalar(text), root, err)
		}
	})
}

func FuzzIncludePattern(f *testing.F) {
	f.Add("#a [b]*\\\n/!c  ")
	root := f.TempDir()
	if _, err := git.In(root).Git(f.Context(), "init", "--quiet"); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if !git.Name(name).Contained() {
			t.Skip()
		}
		line := pattern(git.Name(name))
		if err := os.WriteFile(filepath.Join(root, ".gitignore"), []byte(line+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		asked := "./" + name + "\x00"
		if got, err := git.In(root).Feed(t.Context(), asked+"./other"+asked[2:], "check-ignore", "--no-index", "-z", "--stdin"); got != asked {
			t.Fatalf("%q picks %q, %v", line, got, err)
		}
	})
}
