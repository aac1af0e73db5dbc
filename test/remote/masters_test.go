//go:build sshd

package remote

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestTheUsersControlMasterIsJoinedAndNeverMadeOrEnded(t *testing.T) {
	l := newLab(t)
	sockets, err := os.MkdirTemp("", "cm") // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	config := l.onHost("ssh_config")
	l.Write(config, l.Read(config)+"ControlMaster auto\nControlPersist 60\nControlPath "+sockets+"/s\n")
	ssh := func(args ...string) error {
		return exec.Command("ssh", append([]string{"-F", config, "-oRemoteCommand=none", "build"}, args...)...).Run()
	}
	t.Cleanup(func() {
		_ = ssh("-O", "exit") // There is none after an early failure.
		os.RemoveAll(sockets)
	})
	id := l.there(l.held())
	l.Same("a master of ours", exists(sockets+"/s"), false)

	l.Same("the user's master", ssh("-TfN"), nil)
	connections := l.connections()
	l.Write(l.onHost("logins"), "")
	wait := l.Command("wait", id)
	l.Same("the wait", wait.Start(), nil)
	l.Until("the wait has connected", func() bool { return l.Read(l.onHost("logins")) != "" })
	l.Same("the signal", wait.Process.Signal(syscall.SIGINT), nil)
	_ = wait.Wait() // It was interrupted.
	l.letGo()
	l.Want(0, "wait", id)
	l.Same("the master afterwards", []any{ssh("-O", "check"), l.connections()}, []any{nil, connections})
}

func TestNoJumpBecomesAMaster(t *testing.T) {
	l := newLab(t)
	sockets, err := os.MkdirTemp("", "cm")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(sockets)
	// Each hop is the one sshd. The first is reached by a command, the second by ProxyJump.
	config := l.onHost("ssh_config")
	all := strings.NewReplacer("Host build", "Host *", "RemoteCommand tmux attach", "", "RequestTTY force", "").Replace(l.Read(config))
	l.Write(config, "Host build\nProxyJump second\nHost second\nProxyCommand ssh -F "+config+" -W %h:%p first\n"+all+"ControlMaster auto\nControlPath "+sockets+"/%n\n")
	l.profile("ls " + sockets + " > " + l.onHost("masters"))
	l.Want(0, "doctor", "--on", "build")
	l.Same("the connections, and the masters among them", []any{l.connections(), l.Read(l.onHost("masters"))}, []any{3, ""})
}
