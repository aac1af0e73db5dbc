package proc

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOOMKillsAreReadOnEitherCgroup(t *testing.T) {
	const v1, v2 = "oom_kill_disable 1\nunder_oom 0\noom_kill 3\n", "max 9\noom 5\noom_kill 3\noom_group_kill 1\n"
	for _, c := range []struct{ groups, file, text string }{
		{"0::/\n", "memory.events", v2},
		{"0::/pods/a\n", "pods/a/memory.events", v2},
		{"5:cpu:/x\n4:memory:/pods/a\n0::/\n", "memory/memory.oom_control", v1},
		{"4:memory:/pods/a\n", "memory/pods/a/memory.oom_control", v1},
	} {
		mount := t.TempDir()
		path := filepath.Join(mount, c.file)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(c.text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
		if got := oomKills(mount, c.groups); got != 3 {
			t.Errorf("%s: got %d", c.file, got)
		}
	}
}
