package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// FuzzStat has the kernel write the file, for a process that has given itself a name.
func FuzzStat(f *testing.F) {
	f.Add("a) Z 1 (\n")
	f.Fuzz(func(t *testing.T, name string) {
		want, _ := inspect(os.Getpid())
		if err := os.WriteFile("/proc/self/comm", []byte(name), 0); err != nil {
			t.Skip(err)
		}
		defer func(old string) { _ = os.WriteFile("/proc/self/comm", []byte(old), 0) }(want.Name)
		want.Name, _, _ = strings.Cut(name[:min(len(name), 15)], "\x00")
		if got, ok := inspect(os.Getpid()); !ok || got != want || got.Parent != os.Getppid() {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func FuzzTag(f *testing.F) {
	f.Add("A=\n"+RunIDVar+"=b", "/a=b")
	f.Fuzz(func(t *testing.T, other, dir string) {
		if strings.Contains(other+dir, "\x00") || strings.HasPrefix(other, "DELEGATE_") {
			t.Skip()
		}
		want := Tag{"codex-20260101000000-abcdef", dir}
		if got := tagIn([]byte(other + "\x00" + strings.Join(want.Env(), "\x00") + "\x00" + other)); got != want {
			t.Fatalf("got %+v", got)
		}
		if got := tagIn([]byte(other)); got != (Tag{}) {
			t.Fatalf("a stranger has the tag %+v", got)
		}
	})
}

func FuzzCgroups(f *testing.F) {
	f.Add("0::/a:b\n4:memory:/c\n", uint16(3))
	mount := f.TempDir()
	f.Fuzz(func(t *testing.T, groups string, kills uint16) {
		events := "oom 9\noom_kill " + strconv.Itoa(int(kills)) + "\noom_group_kill 8\n"
		if err := os.WriteFile(filepath.Join(mount, "memory.events"), []byte(events), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := oomKills(mount, groups); got != int(kills) {
			t.Fatalf("got %d", got)
		}
	})
}
