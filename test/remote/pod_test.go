package remote

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"delegate/contracts"
	"delegate/supervisor/remote/pod/layout"
	"delegate/supervisor/remote/wire"
	"delegate/test/rig"
)

// podLab is a lab whose host runs the roles of a pod, as plain processes, in an image that sets all it should not.
type podLab struct {
	*lab
	pod *rig.Rig
}

func newPodLab(t *testing.T) *podLab {
	l := &podLab{lab: newLab(t)}
	env := []string{
		layout.StateVar + "=" + l.onHost("state"), layout.HistoryVar + "=" + l.onHost("state/history"), "HOME=/nonexistent",
		"XDG_STATE_HOME=/nonexistent", "XDG_DATA_HOME=/nonexistent", "DELEGATE_RUNS_DIR=/nonexistent",
	}
	l.pod = l.host.With(env...)
	l.profile("export '" + strings.Join(env, "' '") + "'")
	l.useHome("one")
	return l
}

func (l *podLab) useHome(name string) {
	l.Setenv("DELEGATE_REMOTE_BIN", l.Script(l.onHost("serve-"+name), "#!/bin/sh\nexec delegate __pod serve "+name+"\n"))
}

// attend starts pid 1 of a run in the home "one".
func (l *podLab) attend(id, keep string) *exec.Cmd {
	cmd := l.pod.Command(layout.Command, layout.Run, "one", id, keep)
	if err := cmd.Start(); err != nil {
		l.T.Fatal(err)
	}
	l.UntilFile(l.onHost("state/homes/one/pods/" + id))
	return cmd
}

func (l *podLab) wantExit(cmd *exec.Cmd, code int) {
	l.T.Helper()
	_ = cmd.Wait() // The exit code says it all.
	if got := cmd.ProcessState.ExitCode(); got != code {
		l.T.Fatalf("pid 1 exited %d, not %d", got, code)
	}
}

func (l *podLab) ready() bool { return l.pod.Run(layout.Command, layout.Ready).Code == 0 }

func (l *podLab) left(dir string) string {
	names, _ := filepath.Glob(l.onHost("state/" + dir + "/[^.]*"))
	for i, name := range names {
		names[i] = filepath.Base(name)
	}
	return strings.Join(names, " ")
}

func TestAPodCallsItsClientAndEndsOnceFetched(t *testing.T) {
	l := newPodLab(t)
	id := l.there(l.held() + "\nsh echo \"$HOME $XDG_DATA_HOME.\" > env.txt")
	pid1 := l.attend(id, "600")
	l.Same("ready while it works", l.ready(), false)
	l.letGo()
	l.Until("the pod is ready", l.ready)
	l.Want(0, "apply", l.Collect(id).RunID)
	l.wantExit(pid1, 0)
	l.Same("the agent's folders", l.Read("env.txt"), l.onHost("state/homes/one/home")+" .\n")

	l.useHome("two")
	other := l.Collect(l.there("sh echo more > more.txt")).RunID
	l.Setenv("DELEGATE_REMOTE_BIN", "") // Each run goes by the one that it began with.
	l.prune()
	l.Same("the homes, of which one has unapplied work", l.left("homes"), "two")
	l.Same("history is kept for it", l.left("history") != "", true)
	l.Want(0, "apply", other)
	l.prune()
	l.Same("what is left", l.left("homes")+l.left("history"), "")
}

func TestAPodThatIsToldToEndGivesItsPartialPatch(t *testing.T) {
	l := newPodLab(t)
	id := l.there("sh echo half > half.txt\n" + l.held())
	pid1 := l.attend(id, "600")
	l.UntilFile(l.onHost("launches"))
	_ = pid1.Process.Signal(syscall.SIGTERM)
	l.Until("the pod is ready", l.ready)
	l.Same("the verdict", l.Collect(id).Provenance.Primary, contracts.ByPodDeleted)
	l.Has(l.Want(0, "diff", id).Stdout, "+half")
	l.wantExit(pid1, layout.ExitTerminated)
}

func TestAPodRecoversALostRunAndEndsUnfetched(t *testing.T) {
	l := newPodLab(t)
	id := l.there("sh echo half > half.txt\n" + l.held())
	pid1 := l.attend(id, "0")
	l.UntilFile(l.onHost("launches"))
	folder := l.onHost("state/homes/one/home/.local/state/delegate/runs/" + id)
	supervisor, _ := os.FindProcess(int(rig.Output{Stdout: l.Read(folder + "/meta.json")}.Get("supervisor_pid").Int()))
	if supervisor.Pid <= 1 || supervisor.Kill() != nil {
		t.Fatalf("the supervisor %d cannot be killed", supervisor.Pid)
	}
	l.letGo()
	l.wantExit(pid1, layout.ExitUnfetched)
	l.Has(l.Read(folder+"/result.json"), string(contracts.BySupervisorLost), "half.txt")
}

func TestAPodIsReadyUntilItsMailHasArrived(t *testing.T) {
	l := newPodLab(t)
	_, id := l.byHand("delegate send --to b --body hello\nuntil [ -e go ]; do sleep 0.05; done")
	pid1 := l.attend(id, "600")
	l.Until("the pod is ready", l.ready)
	l.Until("the client has said that it has the mail", func() bool { l.Want(0, "status", id); return !l.ready() })
	l.Has(l.Read(filepath.Join(l.Runs, id, wire.OutboxFile)), "hello")
	l.letGo()
	l.Collect(id)
	l.wantExit(pid1, 0)
}

func TestAPodRefusesBadArguments(t *testing.T) {
	l := newPodLab(t)
	for _, args := range []string{"", "serve", "serve ../up", "run one no-id 1", "ready more"} {
		l.Has(l.pod.Want(2, append([]string{layout.Command}, strings.Fields(args)...)...).Stderr, "internal")
	}
	l.Write(l.onHost("state"), "a file")
	l.Has(l.pod.Want(2, layout.Command, layout.Read).Stderr, "must be writable")
}
