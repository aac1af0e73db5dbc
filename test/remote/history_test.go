package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"delegate/supervisor/remote/mirror"
	"delegate/test/rig"
)

// inHome reaches the host as a pod does: with folders of its own, and history that it shares. What is sent is kept.
func (l *lab) inHome(name string) *rig.Rig {
	home := l.onHost("homes/" + name)
	return l.With("DELEGATE_REMOTE_BIN=" + l.Script(l.onHost("enter-"+name), "#!/bin/sh\nexport XDG_STATE_HOME="+home+
		" DELEGATE_RUNS_DIR="+home+"/runs DELEGATE_HISTORY_DIR="+l.onHost("history")+"\ntee -a "+l.onHost("sent-"+name)+` | delegate "$@"`+"\n"))
}

func TestHomesShareHistoryUntilTheLastGoes(t *testing.T) {
	l := newLab(t)
	names, sent := []string{"a", "b", "c"}, ""
	var runs []func() rig.Output
	for _, name := range names {
		home := &lab{Rig: l.inHome(name)}
		runs = append(runs, home.Background("run", "--on", "build", "-H", "exec", "--", "sh", "-c", "git gc -q --prune=now && git fsck"))
	}
	for i, run := range runs {
		out := run()
		l.Same(out.String(), out.Code, 0)
		sent += l.Read(l.onHost("sent-" + names[i]))
	}
	l.Same("the packs sent", strings.Count(sent, `"commit.pack"`), 1)
	for _, name := range names {
		stores, _ := filepath.Glob(l.onHost("history/[^.]*"))
		l.Same("the stores while "+name+" is there", len(stores), 1)
		l.Same("the home's removal", os.RemoveAll(l.onHost("homes/"+name)), nil)
		l.Same("the sweep", mirror.SweepHistory(t.Context(), l.onHost("history")), nil)
	}
	left, _ := filepath.Glob(l.onHost("history/*"))
	l.Same("what is left", left, []string{l.onHost("history/.lock")})
}
