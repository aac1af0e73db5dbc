package life

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/test/rig"
)

// smallDisk moves the runs folder to a tmpfs. It is mounted in a namespace that
// ends with the test, and reached through the root of a process there.
func (l lab) smallDisk() lab {
	dir := l.home("disk")
	l.must(os.Mkdir(dir, 0o700))
	holder := exec.Command("unshare", "-rm", "sh", "-c", `mount -t tmpfs -o size=2m tmpfs "$0" && echo mounted && read _`, dir)
	hold, _ := holder.StdinPipe()
	said, _ := holder.StdoutPipe()
	if err := holder.Start(); err != nil {
		l.Skipf("no unshare: %v", err)
	}
	l.Cleanup(func() { hold.Close(); _ = holder.Wait() })
	if line, _ := bufio.NewReader(said).ReadString('\n'); line != "mounted\n" {
		l.Skip("this user may not mount a tmpfs in a namespace of its own")
	}
	runs := fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)
	l = l.with("DELEGATE_RUNS_DIR=" + runs)
	l.Runs = runs
	return l
}

func TestAFullDiskIsAClearErrorAndHarmsNoRun(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		l = l.smallDisk()
		finished := l.Start(k.args(":")...)
		before := l.Want(0, "collect", finished, "--json", "--wait", "60").Stdout
		ends, goesOn, stopped := l.latch("ends"), l.latch("goes-on"), l.latch("stopped")
		ending := l.Start(k.args(fmt.Sprintf("%s; echo 1 >work.txt", ends))...)
		other, cancelled := l.Start(k.args(goesOn.String())...), l.Start(k.args(stopped.String())...)
		for _, g := range []latch{ends, goesOn, stopped} {
			g.reached()
		}
		filler := filepath.Join(l.Runs, "filler")
		fill := func() {
			f, err := os.OpenFile(filler, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
			l.must(err)
			defer f.Close()
			if _, err := f.Write(make([]byte, 2<<20)); !errors.Is(err, syscall.ENOSPC) {
				l.Fatalf("filling the disk: %v", err)
			}
		}
		refused := func(args ...string) {
			l.Helper()
			fill()
			if out := l.Want(9, args...); !strings.Contains(out.Stderr, "no space left") {
				l.Errorf("%s does not name the cause: %v", args[0], out)
			}
		}

		refused(append([]string{"start"}, k.args(":")...)...)
		ends.open()
		refused("collect", ending, "--wait", "60")
		refused("cancel", cancelled)
		if left := l.marked(cancelled); len(left) > 0 && !rig.Eventually(rig.LeakGrace, func() bool { return len(l.marked(cancelled)) == 0 }) {
			l.Errorf("the cancel left %v", left)
		}
		l.wantState(other, contracts.Running)
		if l.Want(0, "collect", finished, "--json").Stdout != before || l.Want(0, "list", "--json").Get("#").Int() != 4 {
			l.Error("a finished run has changed, or a refused one has appeared")
		}

		l.must(os.Remove(filler))
		if result := l.audit(ending); !slices.Equal(result.DirtyPathsChanged, []string{"work.txt"}) {
			l.Errorf("delta %q", result.DirtyPathsChanged)
		}
		if l.audit(cancelled).Status == contracts.Successful {
			l.Error("the cancelled run succeeded")
		}
		goesOn.open()
		l.succeeds(other)
	})
}

func TestOutputLostToAFullDiskIsNoSuccess(t *testing.T) {
	l := newLab(t).smallDisk()
	// The supervisor dies with its closing snapshot journalled, so a collector judges.
	id := l.With("DELEGATE_FAILPOINT=git_after,writing_answer.txt=hold", "DELEGATE_FAILPOINT_HOLD="+l.home("hold")).
		Start(command.args(`cat /dev/zero >$DELEGATE_RUNS_DIR/filler; seq 100000; rm $DELEGATE_RUNS_DIR/filler`)...)
	l.ends(id, contracts.Failed, contracts.ByParseError, "full disk")
}

func (l lab) terminal() (master, slave *os.File) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		l.Skipf("no terminals here: %v", err)
	}
	l.must(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	l.must(err)
	slave, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	l.must(err)
	l.Cleanup(func() { master.Close(); slave.Close() })
	return master, slave
}

func TestARunOutlivesItsCallersTerminalAndGroup(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		g := l.latch("go")
		master, slave := l.terminal()
		caller := l.Command(append([]string{"run"}, k.args(g.String())...)...)
		caller.Stdin, caller.Stdout, caller.Stderr = slave, slave, slave
		caller.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		l.must(caller.Start())
		g.reached()
		master.Close()
		l.must(syscall.Kill(-caller.Process.Pid, syscall.SIGKILL))
		_ = caller.Wait()
		g.open()
		l.succeeds(l.Want(0, "list", "--json").Get("0.run_id").String())
	})
}

func TestARunHoldsNoneOfItsCallersDescriptors(t *testing.T) {
	eachKind(t, func(l lab, k kind) {
		g := l.latch("go")
		r, w, err := os.Pipe()
		l.must(err)
		defer r.Close()
		start := l.Command(append([]string{"start"}, k.args(g.String())...)...)
		start.Stdin, start.ExtraFiles = w, slices.Repeat([]*os.File{w}, 40)
		id := l.Exec(start).Get("run_id").String()
		w.Close()
		g.reached()
		l.must(r.SetReadDeadline(time.Now().Add(rig.Patience)))
		if _, err := io.ReadAll(r); err != nil {
			l.Errorf("the caller's pipe stays open: %v", err)
		}
		g.open()
		l.succeeds(id)
	})
}

func TestARunSurvivesItsBinaryBeingReplaced(t *testing.T) {
	l := newLab(t)
	g, binary := l.latch("go"), l.home("delegate")
	l.must(exec.Command("cp", rig.Binary(), binary).Run())
	// A check needs a new copy of the program after the old one has gone.
	start := l.Command(append([]string{"start"}, agent.args(g.String(), "--verify", "true")...)...)
	start.Path = binary
	id := l.Exec(start).Get("run_id").String()
	g.reached()
	l.must(os.Rename(l.Write(l.home("other"), "not a program"), binary))
	g.open()
	l.succeeds(id, "`true` passed")
}

// nodeRun writes the folder of an unfinished run of the Node driver.
func (l lab) nodeRun(supervisor, cli contracts.Process, at time.Time) string {
	id, stamp := journal.NewID("codex", at), at.UTC().Format("2006-01-02T15:04:05.000Z")
	l.Write(l.file(id, journal.MetaFile), fmt.Sprintf(`{"run_id":%q,"harness":"codex","task":"Mend it","cwd":%q,"permission":"bypass",`+
		`"timeout_ms":86400000,"started_at":%q,"supervisor_pid":%d}`, id, l.Repo, stamp, supervisor.PID))
	l.Write(l.file(id, journal.JournalFile), fmt.Sprintf(`{"t":%[1]q,"state":"supervisor_started","pid":%[2]d}
{"t":%[1]q,"state":"git_baseline","root":%[4]q,"dirty":0}
{"t":%[1]q,"state":"child_started","pid":%[3]d}
`, stamp, supervisor.PID, cli.PID, l.Repo))
	l.Write(l.file(id, journal.StdoutLog), `{"type":"item.completed","item":{"type":"agent_message","text":"half way"}}`+"\n")
	return id
}

func TestANodeDriverRunIsJudgedByPid(t *testing.T) {
	l := newLab(t)
	supervisor, cli := l.stranger(), l.stranger()

	reused := l.nodeRun(supervisor, cli, time.Now().Add(-time.Hour))
	l.wantState(reused, contracts.Lost)
	l.Want(0, "cancel", reused)
	if result := l.ends(reused, contracts.Abandoned, contracts.BySupervisorLost); result.Summary != "half way" || result.CoverageComplete {
		t.Errorf("summary %q, coverage %v", result.Summary, result.CoverageComplete)
	}
	if !proc.Alive(supervisor) || !proc.Alive(cli) {
		t.Fatal("a process that only inherited the pid was stopped")
	}

	id := l.nodeRun(supervisor, cli, time.Now())
	l.wantState(id, contracts.Running)
	l.Want(3, "collect", id, "--wait", "0.05")
	l.kill(supervisor) // It stays a zombie.
	l.wantState(id, contracts.Adrift)
	l.Want(0, "cancel", id)
	l.ends(id, contracts.Abandoned, contracts.ByRelayAborted)
	if proc.Alive(cli) {
		t.Error("the cancel left the CLI running")
	}
}
