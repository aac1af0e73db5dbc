//go:build sshd

package remote

import (
	"os"
	"os/exec"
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
	l.same("a master of ours", exists(sockets+"/s"), false)

	l.same("the user's master", ssh("-TfN"), nil)
	connections := l.connections()
	l.Write(l.onHost("logins"), "")
	wait := l.Command("wait", id)
	l.same("the wait", wait.Start(), nil)
	l.Until("the wait has connected", func() bool { return l.Read(l.onHost("logins")) != "" })
	l.same("the signal", wait.Process.Signal(syscall.SIGINT), nil)
	_ = wait.Wait() // It was interrupted.
	l.letGo()
	l.Want(0, "wait", id)
	l.same("the master afterwards", []any{ssh("-O", "check"), l.connections()}, []any{nil, connections})
}
