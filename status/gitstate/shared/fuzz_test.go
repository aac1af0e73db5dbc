package shared

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzTrace(f *testing.F) {
	f.Add(`{"event":"start","sid":"a","argv":["git","worktree","add","-f","--","x"]}` + "\n" +
		`{"event":"cmd_name","sid":"a","name":"worktree"}` + "\n" + `{"event":"start","sid":"a/b","argv":[]}` + "\n" +
		`{"event":"def_repo","sid":"a/b","worktree":"gone/x"}` + "\n" + `{"event":"cmd_name","sid":"a/b","name":"reset"}` + "\n" +
		`{"event":"atexit","sid":"a","code":0}` + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		file := filepath.Join(t.TempDir(), "trace")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		trace := ReadTrace(file, "common")
		for _, command := range trace {
			if !strings.Contains(writers, " "+command.name+" ") || len(trace) > strings.Count(text, "\n") {
				t.Fatalf("%+v is taken for a write", command)
			}
		}
	})
}
