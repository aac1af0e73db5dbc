package test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"delegate/test/rig"
)

// terminal is delegate running on a pseudo-terminal of 60 columns.
type terminal struct {
	*rig.Rig
	cmd      *exec.Cmd
	keyboard *os.File
	drained  chan struct{}

	mu    sync.Mutex
	shown strings.Builder
}

func onTerminal(r *rig.Rig, args ...string) *terminal {
	must := func(err error) {
		if err != nil {
			r.T.Fatal(err)
		}
	}
	outer, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		r.T.Skipf("no pseudo-terminals here: %v", err)
	}
	r.T.Cleanup(func() { outer.Close() })
	must(unix.IoctlSetPointerInt(int(outer.Fd()), unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(int(outer.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 60}))
	number, err := unix.IoctlGetInt(int(outer.Fd()), unix.TIOCGPTN)
	must(err)
	inner, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(err)
	defer inner.Close()

	t := &terminal{Rig: r, cmd: r.Command(args...), keyboard: outer, drained: make(chan struct{})}
	t.cmd.Stdin, t.cmd.Stdout, t.cmd.Stderr = inner, inner, inner
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t.cmd.Start())
	go func() {
		defer close(t.drained)
		_, _ = io.Copy(t, outer) // It ends with an error when the other side is closed.
	}()
	return t
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.shown.Write(p)
}

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.shown.String()
}

func (t *terminal) expect(pattern string) string {
	t.T.Helper()
	re := regexp.MustCompile(pattern)
	if !rig.Eventually(rig.Patience, func() bool { return re.MatchString(t.text()) }) {
		t.T.Fatalf("no %#q in %q", pattern, t.text())
	}
	return re.FindString(t.text())
}

// end returns the exit code, and checks that nothing detached holds the terminal.
func (t *terminal) end() int {
	_ = t.cmd.Wait() // The code tells.
	t.Until("the terminal is let go", func() bool {
		select {
		case <-t.drained:
			return true
		default:
			return false
		}
	})
	return t.cmd.ProcessState.ExitCode()
}

const idFirst = `\Aclaude-\d{14}-[0-9a-f]{6}`

func TestRunShowsALiveLineAndCtrlCCancels(t *testing.T) {
	t.Parallel()
	term := onTerminal(rig.New(t), "run", "-H", "claude", "-t", "fake: sh sleep 600")
	id := term.expect(idFirst)
	term.expect(`\r[^\n]*\d+(\.\d)?s [^\n]*sleep 600[^\n]*\x1b\[K`)
	if _, err := term.keyboard.WriteString("\x03"); err != nil {
		t.Fatal(err)
	}
	if code := term.end(); code != 130 || !strings.Contains(term.text(), "\x1b[33mabandoned") {
		t.Errorf("exit %d after %q", code, term.text())
	}
	if out := term.Run("status", id); out.Get("provenance").Str != "relay_aborted" {
		t.Error(out)
	}
}

func TestATerminalOffersToTrustAConfig(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(".delegate.yaml", "defaults: {agent: claude, verify: echo checked}\n")
	for _, c := range []struct {
		answer string
		code   int
	}{{"\n", 2}, {"y\n", 0}} {
		term := onTerminal(r, "run", "-t", "x")
		term.expect(`(?s)echo checked.*Trust it`)
		if _, err := term.keyboard.WriteString(c.answer); err != nil {
			t.Fatal(err)
		}
		if code := term.end(); code != c.code {
			t.Errorf("exit %d after %q", code, term.text())
		}
	}
	r.Want(0, "config")
}

func TestOtherSignalsLeaveTheRunGoing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		term := onTerminal(r, "run", "-H", "claude", "-t", "fake: await "+signal.String())
		id := term.expect(idFirst)
		if err := syscall.Kill(-term.cmd.Process.Pid, signal); err != nil {
			t.Fatal(err)
		}
		if term.end() == 0 {
			t.Errorf("exit 0 after %v", signal)
		}
		r.Write(signal.String(), "")
		r.Want(0, "wait", id)
	}
}

func TestAnAgentCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const task = "fake: say before\\e[2J\\e]0;title\a\u009b2Jafter"
	for _, args := range [][]string{{"run"}, {"run", "--answer"}, {"run", "--json"}} {
		term := onTerminal(r.With("TERM=dumb"), append(args, "-H", "claude", "-t", task)...)
		if code := term.end(); code != 0 || !strings.Contains(term.text(), "after") || strings.ContainsAny(term.text(), "\x1b\a\u009b") {
			t.Errorf("%s: exit %d after %q", args, code, term.text())
		}
	}
}

func TestAListFitsTheTerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Collect(r.Start("-H", "claude", "-t", strings.Repeat("long ", 40)))
	term := onTerminal(r.With("NO_COLOR=1"), "list")
	term.end()
	if line := strings.TrimSpace(term.text()); len([]rune(line)) != 60 || strings.Contains(line, "\x1b") {
		t.Errorf("got %q", line)
	}
}
