package watch

import (
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"golang.org/x/sys/unix"

	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	up, down, left, right = "\x1b[A", "\x1b[B", "\x1b[D", "\x1b[C"
	pageUp, enter         = "\x1b[5~", "\r"
)

// terminal is a program on a pseudo-terminal, and the screen that it draws.
type terminal struct {
	*rig.Rig
	cmd     *exec.Cmd
	pty     *os.File
	drained chan struct{}
	// trimmed leaves the spaces at the ends of lines out of the screen.
	trimmed bool

	// mu guards emulator and raw.
	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder
}

func dashboard(r *rig.Rig, width, height int, flags ...string) *terminal {
	return onTerminal(r, r.Command(append([]string{"watch"}, flags...)...), width, height, color.Black)
}

func onTerminal(r *rig.Rig, cmd *exec.Cmd, width, height int, background color.Color) *terminal {
	outer, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		r.T.Skipf("no pseudo-terminals here: %v", err)
	}
	t := &terminal{Rig: r, cmd: cmd, pty: outer, drained: make(chan struct{}), emulator: vt.NewEmulator(width, height)}
	t.emulator.SetBackgroundColor(background)
	t.must(unix.IoctlSetPointerInt(int(outer.Fd()), unix.TIOCSPTLCK, 0))
	t.resize(width, height)
	number, err := unix.IoctlGetInt(int(outer.Fd()), unix.TIOCGPTN)
	t.must(err)
	inner, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	t.must(err)
	defer inner.Close()

	cmd.Env = append([]string{"TERM=xterm-256color"}, cmd.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = inner, inner, inner
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	t.must(cmd.Start())
	// The emulator answers the program's queries, and blocks until they are taken.
	go func() {
		for buf := make([]byte, 1024); ; {
			n, err := t.emulator.Read(buf)
			if err != nil {
				return
			}
			_, _ = outer.Write(buf[:n]) // The program may have ended.
		}
	}()
	go func() {
		defer close(t.drained)
		_, _ = io.Copy(t, outer) // It ends with an error when the other side is closed.
	}()
	r.T.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended.
		t.end()
		outer.Close()
	})
	return t
}

func (t *terminal) must(err error) {
	t.T.Helper()
	if err != nil {
		t.T.Fatal(err)
	}
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.raw.Write(p)
	return t.emulator.Write(p)
}

func (t *terminal) resize(width, height int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(width, height)
	t.must(unix.IoctlSetWinsize(int(t.pty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(height), Col: uint16(width)}))
}

func (t *terminal) screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := ansi.Strip(t.emulator.Render())
	if t.trimmed {
		return regexp.MustCompile(`(?m) +$`).ReplaceAllString(text, "")
	}
	return text
}

// written is every byte that the program has sent.
func (t *terminal) written() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.raw.String()
}

// expect waits until the screen matches a pattern, or with a leading "!" does not.
func (t *terminal) expect(patterns ...string) {
	t.T.Helper()
	for _, pattern := range patterns {
		bare, negated := strings.CutPrefix(pattern, "!")
		re := regexp.MustCompile("(?m)" + bare)
		if !rig.Eventually(rig.Patience, func() bool { return re.MatchString(t.screen()) != negated }) {
			t.T.Fatalf("no %#q on the screen:\n%s", pattern, t.screen())
		}
	}
}

// press types keys, and waits for what should follow.
func (t *terminal) press(keys string, patterns ...string) {
	t.T.Helper()
	_, err := t.pty.WriteString(keys)
	t.must(err)
	t.expect(patterns...)
}

// end waits for the program and all that it wrote, and returns its exit code.
func (t *terminal) end() int {
	_ = t.cmd.Wait() // The code tells.
	<-t.drained
	return t.cmd.ProcessState.ExitCode()
}
