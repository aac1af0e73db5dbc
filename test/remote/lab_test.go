package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// lab is a home and a host, which home knows as "build".
type lab struct {
	*rig.Rig
	host *rig.Rig
	*link
}

// newLab gives the host a noisy login, which also records how it was called and
// takes further lines from the file "profile".
func newLab(t *testing.T) *lab {
	t.Parallel()
	l := &lab{host: rig.New(t), Rig: rig.New(t)}
	login := "#!/bin/sh\n" + fmt.Sprintf("{ echo \"command: $SSH_ORIGINAL_COMMAND\"; env; } >> '%s'\n", l.onHost("logins"))
	for _, pair := range l.host.Env {
		name, value, _ := strings.Cut(pair, "=")
		login += fmt.Sprintf("export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	login += fmt.Sprintf(`cd "$HOME"; echo 'Welcome {"body":{}}'; printf 'no newline'; echo noise >&2
. '%s'
eval "exec $SSH_ORIGINAL_COMMAND"
`, l.host.Write(l.onHost("profile"), ""))
	l.link = connect(l, l.Script(l.onHost("login"), login))
	return l
}

func (l *lab) onHost(name string) string { return filepath.Join(l.host.Root, name) }

// profile sets what the host's login runs.
func (l *lab) profile(lines string) { l.Write(l.onHost("profile"), lines+"\n") }

// filtered has the host's replies pass through a sed script.
func (l *lab) filtered(script string) *rig.Rig {
	return l.With("DELEGATE_REMOTE_BIN=" + l.Script(l.onHost("filtered"), "#!/bin/sh\ndelegate \"$@\" | sed -u '"+script+"'\n"))
}

// there starts a run on the host, with these directives for the fake CLI.
func (l *lab) there(directives string, flags ...string) string {
	l.T.Helper()
	return l.Start(task(directives, flags...)...)
}

func task(directives string, flags ...string) []string {
	return append([]string{"--on", "build", "-H", "claude", "-t", "fake: " + strings.ReplaceAll(directives, "\n", "\nfake: ")}, flags...)
}

// held is a task that counts its launches and then waits for letGo.
func (l *lab) held() string {
	return "sh echo once >> " + l.onHost("launches") + "\nawait " + l.onHost("go") + "\nsh echo done > work.txt"
}

func (l *lab) letGo() { l.Write(l.onHost("go"), "") }

func (l *lab) wantOneLaunch() {
	l.T.Helper()
	l.Same("the launches", l.Read(l.onHost("launches")), "once\n")
	l.Same("the host's runs", l.host.Want(0, "list", "--json").Get("#").Int(), int64(1))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (l *lab) onlyRun() string {
	l.T.Helper()
	rows := l.Want(0, "list", "--json")
	l.Same("the runs at home", rows.Get("#"), 1)
	return rows.Get("0.run_id").Str
}
