package bridge

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"delegate/supervisor/proc"
	"delegate/supervisor/proc/launch"
)

const (
	// maxLine bounds the memory that one message can take.
	maxLine = 64 << 20
	// maxUnsent is how many messages may wait for an agent that does not read.
	maxUnsent = 4096
)

// agent is the process at the other end. It stays in our process group, so that
// the run counts as alive while either of us is.
type agent struct {
	cmd    *exec.Cmd
	unsent chan []byte
	// lines is closed at the end of stdout, and exited once cmd.ProcessState is set.
	lines  chan []byte
	exited chan struct{}
}

func startAgent(argv []string) (*agent, error) {
	stdout, copied := io.Pipe()
	pipe, err := proc.NewPipe(copied, func(error) {})
	if err != nil {
		return nil, err
	}
	defer pipe.W.Close()
	a := &agent{
		cmd:    launch.Command(argv[0], argv[1:]...),
		unsent: make(chan []byte, maxUnsent), lines: make(chan []byte), exited: make(chan struct{}),
	}
	a.cmd.Stdout, a.cmd.Stderr = pipe.W, os.Stderr
	if err := launch.Resolve(a.cmd); err != nil {
		return nil, err
	}
	stdin, err := a.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := a.cmd.Start(); err != nil {
		return nil, err
	}
	go a.write(stdin)
	go a.readLines(stdout)
	go func() {
		// After the exit we get what the pipe still holds, but do not follow a child that goes on writing.
		select {
		case <-a.exited:
		case <-pipe.Ended:
		}
		_ = copied.CloseWithError(pipe.Finish())
	}()
	go func() {
		_ = a.cmd.Wait() // ProcessState holds the outcome.
		close(a.exited)
	}()
	return a, nil
}

func (a *agent) write(stdin io.WriteCloser) {
	defer stdin.Close()
	for line := range a.unsent {
		_, _ = stdin.Write(line) // An agent that has gone shows on its stdout.
	}
}

func (a *agent) readLines(stdout io.Reader) {
	defer close(a.lines)
	reader := bufio.NewReaderSize(stdout, 64<<10)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) <= maxLine {
			line = append(line, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) > maxLine {
			line = fmt.Appendf(nil, "(a line of over %d MiB was skipped)", maxLine>>20)
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			a.lines <- line
		}
		if err != nil {
			return
		}
		line = nil
	}
}

// send never blocks, or an agent that writes without reading would deadlock us.
func (a *agent) send(m message) {
	m.Version = "2.0"
	select {
	case a.unsent <- append(encode(m), '\n'):
	default:
	}
}

// stop ends the agent: by closing its stdin, then by signals, with patience between the steps.
func (a *agent) stop(patience time.Duration) {
	close(a.unsent)
	go func() {
		for range a.lines {
			// It must not block in its last words.
		}
	}()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if a.exitsWithin(patience) {
			return
		}
		_ = a.cmd.Process.Signal(signal) // It may just have ended.
	}
	a.exitsWithin(patience)
}

func (a *agent) exitsWithin(wait time.Duration) bool {
	select {
	case <-a.exited:
		return true
	case <-time.After(wait):
		return false
	}
}

// death says how an agent ended whose stdout has, and gives the exit code to pass on.
func (a *agent) death() (how string, code int) {
	if !a.exitsWithin(exitPatience) {
		return "closed its stdout", 0
	}
	if status, ok := a.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return "died of " + proc.SignalName(status.Signal()), 128 + int(status.Signal())
	}
	return "ended", a.cmd.ProcessState.ExitCode()
}

// encode is for our own types, which always can be.
func encode[T message | params | permissionReply](v T) json.RawMessage {
	text, _ := json.Marshal(v)
	return text
}
