package include

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

func TestVirtualenvIsRelocatedOrLeaks(t *testing.T) {
	top := disk.RealPath(t.TempDir())
	s := Space{Path: filepath.Join(top, "space"), Origin: filepath.Join(top, "my checkout")}
	in := &Plan{from: git.Checkout{Root: s.Origin}, space: s.Path}
	in.all = []*Plan{in}
	files := func(root string) map[git.Name]string {
		return map[git.Name]string{
			"env/Lib/site-packages/a.pth":             root + `\src` + "\r\n",
			"env/Lib/site-packages/editable.py":       "M = {'a': '" + strings.ReplaceAll(root+`\src`, `\`, `\\`) + "'}",
			"env/Lib/site-packages/a/direct_url.json": `"file:///` + escapePath(filepath.ToSlash(root)) + `"`,
			"env/Scripts/pytest.exe":                  "MZ\x00#!\"" + root + `\env\Scripts\python.exe"` + "\r\nPK\x03\x04\x00",
		}
	}
	copyIn := func(name git.Name, text string) string {
		for _, root := range []string{s.Origin, s.Path} {
			_ = os.MkdirAll(filepath.Dir(name.From(root)), 0o777)
		}
		_ = os.WriteFile(name.From(s.Origin), []byte(text), 0o666)
		if err := in.copyRelocated(name, 0o666); err != nil || !namesPaths(name) {
			t.Fatalf("%s: %v", name, err)
		}
		got, _ := os.ReadFile(name.From(s.Path))
		return string(got)
	}
	for name, text := range files(s.Origin) {
		if got, want := copyIn(name, text), files(s.Path)[name]; got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
	env := filepath.Join(s.Path, "env")
	if leak := s.importLeak(env) + s.launcherLeak(env); leak != "" {
		t.Error(leak)
	}
	copyIn("env/Scripts/other.exe", "MZ\x00"+s.Origin+`\env\Scripts\python.exe`+"\x00UVSC")
	if leak := s.launcherLeak(env); !strings.Contains(leak, "other.exe") {
		t.Errorf("the leak is %q", leak)
	}
}
