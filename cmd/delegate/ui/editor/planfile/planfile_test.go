package planfile

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"delegate/contracts"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree lists every path below dir, with the text of each plain file.
func tree(t *testing.T, dir string) (all []string) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var text []byte
		if err == nil && entry.Type().IsRegular() {
			text, err = os.ReadFile(path)
		}
		all = append(all, path+" "+string(text))
		return err
	}))
	return all
}

func TestOnlyPlansInsideTheRepositoryAreReadOrWritten(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Join(dir, "repo")
	for _, name := range []string{"../out.yaml", ".git/x.yaml", "sub/.git/x.yaml", ".delegate.yaml", "sub/.delegate.yaml", ".env"} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte("secret"), 0o644))
	}
	for link, target := range map[string]string{
		"out.yaml": "../out.yaml", "up": "..", "git": ".git", "env.yaml": ".env", "config.yaml": ".delegate.yaml",
		"nowhere.yaml": "../new.yaml", "unborn": ".git/new", "loop.yaml": "loop.yaml",
	} {
		must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	must(t, exec.Command("mkfifo", filepath.Join(root, "fifo.yaml")).Run())
	before, repo := tree(t, dir), Repo(root)
	named, err := repo.Beside("plan.yaml")
	must(t, err)
	for _, name := range []string{
		"", "../out.yaml", filepath.Join(dir, "out.yaml"), ".git/x.yaml", ".GIT/x.yaml", "sub/.git/x.yaml", ".delegate.yaml",
		"sub/.Delegate.yaml", ".env", "out.yaml", "up/out.yaml", "up/new.yaml", "git/x.yaml", "git/new.yaml", "env.yaml",
		"config.yaml", "nowhere.yaml", "unborn/x.yaml", "unborn/sub/x.yaml", "loop.yaml", "fifo.yaml", "nul\x00.yaml",
		".git./x.yaml", "GIT~1/x.yaml", ".g\u200cit/x.yaml",
	} {
		if file, err := repo.Read(name); err == nil {
			t.Errorf("read %q: %q", name, file.Text)
		}
		if text, err := named.Read(filepath.Join(named.Dir, name), "schema"); err == nil {
			t.Errorf("a plan read %q: %q", name, text)
		}
		if _, err := repo.Save(File{Path: name, Text: "new"}); err == nil {
			t.Errorf("saved %q", name)
		}
	}
	if after := tree(t, dir); !slices.Equal(before, after) {
		t.Errorf("the files were\n%s\nand are\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
}

func TestSavingKeepsTheFormAndALink(t *testing.T) {
	wide := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
	}
	plain, marked := func(text string) string { return text }, func(text string) string { return "\ufeff" + text }
	for _, encode := range []func(string) string{plain, marked, wide(unicode.LittleEndian), wide(unicode.BigEndian)} {
		for _, text := range []string{"é: 1\nb: old\n", "é: 1\r\nb: old\r\n\r\nc: 3", "b: old\ré: 1\r", "é: 1\r\nb: old\nc: 3\nd: 4\r\n"} {
			repo := Repo(t.TempDir())
			path := filepath.Join(string(repo), "plan.yaml")
			must(t, os.WriteFile(path, []byte(encode(text)), 0o644))
			must(t, os.Symlink("plan.yaml", filepath.Join(string(repo), "link.yaml")))
			file, err := repo.Read("link.yaml")
			must(t, err)
			file.Text = strings.Replace(file.Text, "old", "new", 1)
			_, err = repo.Save(file)
			must(t, err)
			if got, _ := os.ReadFile(path); string(got) != encode(strings.Replace(text, "old", "new", 1)) {
				t.Errorf("%q became %q", encode(text), got)
			}
			if _, err = repo.Save(file); !contracts.Is[contracts.Rejected](err) {
				t.Errorf("saving over a later version: %v", err)
			}
			if left := tree(t, string(repo)); len(left) != 3 {
				t.Errorf("the folder holds %q", left)
			}
		}
	}
}
