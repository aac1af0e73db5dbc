//go:build wine

package remote

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/test/rig"
)

func TestWineAsHome(t *testing.T) {
	t.Parallel()
	l := &lab{host: rig.New(t), Rig: rig.NewUnderWine(t)}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go login(l.host, conn)
		}
	}()
	l.Setenv("SSH_STAND_IN", listener.Addr().String())
	l.Setenv("DELEGATE_REMOTE_BIN", rig.Binary())
	l.roundTrip("\r\n", l.onHost("go"))
	l.With(`DELEGATE_SSH="C:\delegate\ssh.exe" -F "a b"`).Want(0, "doctor", "--on", "build")
}

// login serves one connection of test/wine/ssh.
func login(host *rig.Rig, conn net.Conn) {
	defer conn.Close()
	in := bufio.NewReader(conn)
	command, _ := in.ReadString('\n') // Home reports a login that does nothing.
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout = host.Home, host.Env, in, struct{ io.Writer }{conn}
	_ = cmd.Run()
}

func TestWineAsHost(t *testing.T) {
	t.Parallel()
	l := &lab{host: rig.NewUnderWine(t), Rig: rig.New(t)}
	var env string
	for _, pair := range l.host.Env {
		env += " '" + strings.ReplaceAll(pair, "'", `'\''`) + "'"
	}
	l.Setenv("DELEGATE_SSH", l.Script(l.Root+"/login", "#!/bin/sh\ncd '"+l.host.Home+"'; exec env -i"+env+` wine64 ssh --serve "$2"`))
	l.Setenv("DELEGATE_SSH_TIMEOUT", "1m")
	l.Want(0, "doctor", "--on", "build")
	for _, missing := range []string{"nowhere", `C:\no where\delegate.exe`} {
		l.Has(l.With("DELEGATE_REMOTE_BIN="+missing).Run("doctor", "--on", "build").Stderr, "does not start there")
	}
	l.Has(l.With(`DELEGATE_REMOTE_BIN=C:\%OS%\delegate.exe`).Want(2, "doctor", "--on", "build").Stderr, "would interpret")
	l.Has(l.Want(2, append([]string{"start"}, task("say hi", "--confine")...)...).Stderr, "--confine", "only Linux")

	binary := l.host.Write(l.onHost("Tools (x64) & co/delegate.exe"), l.Read(os.Getenv("WINEPREFIX")+"/drive_c/delegate/delegate.exe"))
	l.Setenv("DELEGATE_REMOTE_BIN", rig.OnDriveC(binary))
	l.roundTrip("\n", rig.OnDriveC(l.onHost("go")))
}

// roundTrip has work done on the host and applies it at home, whose lines end in newline. The host knows the file "go" as latch.
func (l *lab) roundTrip(newline, latch string) {
	lines := func(words string) string { return strings.ReplaceAll(words+" ", " ", newline) }
	l.Write("src/deep/list", lines("1 2 3 4 5"))
	l.Write("src/deep/edited", lines("old"))
	l.Git("add", ".")
	l.Git("commit", "-qm", "Add a list")
	l.Write("src/deep/edited", lines("uncommitted"))
	library := filepath.Join(l.Root, "libs", "one")
	l.Git("clone", "-q", l.Repo, library)

	id := l.there("await "+latch+"\nsh sed -i s/2/two/ list && sed -i s/un// edited && printf made >../../../libs/one/new",
		"--cwd", filepath.Join("src", "deep"), "--repo", "../libs/one", "--verify", "grep two list")
	// The session that started it has ended by now.
	l.UntilStatus(id, "state", "running")
	l.letGo()
	l.Want(0, "wait", id)
	result := l.Collect(id)
	l.Same("the paths", result.DirtyPathsChanged, []string{"../libs/one/new", "src/deep/edited", "src/deep/list"})
	l.Has(l.Want(0, "diff", id).Stdout, "+++ b/src/deep/list", "+two")
	l.Want(0, "apply", id)
	l.Same("the list", l.Read("src/deep/list"), lines("1 two 3 4 5"))
	l.Same("the edited file", l.Read("src/deep/edited"), lines("committed"))
	l.Same("the library's file", l.Read(filepath.Join(library, "new")), "made")

	hung := l.there("hang")
	l.UntilStatus(hung, "state", "running")
	l.Want(0, "cancel", hung)
	l.Same("the cancelled run", l.Collect(hung).Provenance.Primary, contracts.ByRelayAborted)
}
