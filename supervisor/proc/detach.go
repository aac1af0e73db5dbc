package proc

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc/spare"
)

// Child is a detached copy of this program that does nothing until it gets its
// order on stdin, and replies on stdout. If we die first, it ends.
type Child struct {
	pid          int
	process      func() *os.Process
	order, reply *os.File
}

// selfName is what our own processes are called.
const selfName = "delegate"

// Spawn starts a Child with a hidden command. A nil stderr is the null device.
func Spawn(args, env []string, stderr *os.File) (*Child, error) {
	return spawn(args, func(cmd *exec.Cmd, order, reply *os.File) {
		cmd.Env, cmd.Stdin, cmd.Stdout = env, order, reply
		// A nil *os.File in an interface would not read as "none".
		if stderr != nil {
			cmd.Stderr = stderr
		}
	})
}

// spawn has connect give the child its ends of the two pipes.
func spawn(args []string, connect func(cmd *exec.Cmd, order, reply *os.File)) (*Child, error) {
	self, err := SelfPath()
	if err != nil {
		return nil, err
	}
	orderR, orderW, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer orderR.Close()
	replyR, replyW, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, orderW.Close())
	}
	defer replyW.Close()
	cmd := exec.Cmd{Path: self, Args: append([]string{selfName}, args...), Dir: NeutralDir()}
	connect(&cmd, orderR, replyW)
	started, err := startDetached(cmd)
	if err != nil {
		return nil, errors.Join(err, orderW.Close(), replyR.Close())
	}
	return &Child{pid: started.Process.Pid, process: func() *os.Process { return started.Process }, order: orderW, reply: replyR}, nil
}

// TakeSpare returns the supervisor that was started ahead of need, or nil.
func TakeSpare() *Child {
	p := spare.Take()
	if p == nil {
		return nil
	}
	// Looking a process up takes Go a while the first time, and never fails on Unix.
	find := sync.OnceValue(func() *os.Process { found, _ := os.FindProcess(p.PID); return found })
	return &Child{pid: p.PID, process: find, order: p.Order, reply: p.Reply}
}

// DismissSpare ends a spare that was not needed.
func DismissSpare() {
	if c := TakeSpare(); c != nil {
		c.Dismiss()
	}
}

// PID is the child's process id.
func (c *Child) PID() int { return c.pid }

// within bounds the one exchange that we have with the child.
func (c *Child) within(exchange func() error) error {
	defer c.closePipes()
	// Not every system's pipes take a deadline.
	overdue := time.AfterFunc(replyTimeout, func() { _ = c.process().Kill() })
	err := exchange()
	if !overdue.Stop() {
		return os.ErrDeadlineExceeded
	}
	return err
}

func (c *Child) closePipes() {
	_ = c.order.Close()
	_ = c.reply.Close()
}

const (
	acknowledged = "ok"
	replyTimeout = 30 * time.Second
	// reapAfter lets a caller that is about to exit do so first.
	reapAfter = 5 * time.Millisecond
)

// Instruct gives a detached child its order and waits for it to acknowledge.
// One that does not is killed, so that it cannot begin later. Gob keeps bytes that are not UTF-8.
func Instruct[T any](c *Child, order T) error {
	var reply string
	err := c.within(func() error {
		sendErr := gob.NewEncoder(c.order).Encode(order)
		reply, _ = bufio.NewReader(c.reply).ReadString(0)
		reply = strings.TrimSuffix(reply, "\x00")
		return sendErr
	})
	if reply == acknowledged && err == nil {
		// A long-lived caller must not gather zombies.
		time.AfterFunc(reapAfter, func() { _, _ = c.process().Wait() })
		return nil
	}
	state := c.end()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no answer in %v", replyTimeout)
	case reply != "":
		return errors.New(reply)
	}
	return fmt.Errorf("it ended first (%v)", state)
}

// Dismiss ends a child that has not acknowledged an order.
func (c *Child) Dismiss() { c.end() }

func (c *Child) end() *os.ProcessState {
	_ = c.process().Kill()
	state, _ := c.process().Wait()
	c.closePipes()
	return state
}

// Receive is the child's side: it reads the order, which it must then answer with Reply.
func Receive[T any]() (order T, err error) {
	if err := checkSpawned(); err != nil {
		return order, err
	}
	if gob.NewDecoder(os.Stdin).Decode(&order) != nil {
		// The parent has gone, and stderr is a run's log: leave without a word.
		return order, contracts.BadInput("")
	}
	return order, nil
}

// AwaitParent is the side of a child that gets no order. It returns once the parent has died without dismissing it.
func AwaitParent() error {
	if err := checkSpawned(); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

// ErrInternal refuses a hidden command that a person has typed.
var ErrInternal = contracts.Refusef("this command is internal to delegate; see `delegate help`")

func checkSpawned() error {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return ErrInternal
	}
	return nil
}

// Reply acknowledges the order, or with an error says why not. It is called once.
func Reply(err error) {
	text := acknowledged
	if err != nil {
		text = err.Error()
	}
	// Through os.Stdout, a parent that has gone would end us.
	_, _ = syscall.Write(syscall.Stdout, []byte(plaintext.Cut(text, 1000)+"\x00"))
}

// adopting is set once, by AdoptOrphans, before any Tree is scanned.
var adopting bool

// AdoptOrphans takes in orphaned descendants where the system can.
func AdoptOrphans() {
	// Go tests the kernel before its first child, which need not wait for that.
	go os.FindProcess(os.Getpid()) //nolint:errcheck
	adopting = adopt()
}

// BecomeSupervisor names this process, and returns its StopRequests.
func BecomeSupervisor() <-chan os.Signal {
	nameSelf()
	return StopRequests()
}

// StopRequests delivers each request that this process should end: Terminate's, and the system's own.
func StopRequests() <-chan os.Signal {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	hearTerminate(stop)
	return stop
}
