package proc

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"delegate/contracts"
)

// Child is a detached copy of this program that does nothing until it gets its
// order on stdin, and replies on stdout. If we die first, it ends.
type Child struct {
	cmd          *exec.Cmd
	order, reply *os.File
}

// selfName is what our own processes are called.
const selfName = "delegate"

// Spawn starts a Child with a hidden command. A nil stderr is the null device.
func Spawn(args, env []string, stderr *os.File) (*Child, error) { return spawn(args, env, stderr, nil) }

func spawn(args, env []string, stderr *os.File, extra []*os.File) (*Child, error) {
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
	cmd := exec.Cmd{
		Path: self, Args: append([]string{selfName}, args...), Env: env, Dir: NeutralDir(),
		Stdin: orderR, Stdout: replyW, ExtraFiles: extra,
	}
	// A nil *os.File in an interface would not read as "none".
	if stderr != nil {
		cmd.Stderr = stderr
	}
	started, err := startDetached(cmd)
	if err != nil {
		return nil, errors.Join(err, orderW.Close(), replyR.Close())
	}
	return &Child{cmd: started, order: orderW, reply: replyR}, nil
}

// PID is the child's process id.
func (c *Child) PID() int { return c.cmd.Process.Pid }

// exchange sends the order and returns the reply, which is empty if the child closed its
// stdout without one. Both travel as gob, which keeps bytes that are not UTF-8.
func exchange[T any](c *Child, order T) (reply string, _ error) {
	defer c.closePipes()
	// Not every system's pipes take a deadline.
	overdue := time.AfterFunc(replyTimeout, func() { _ = c.cmd.Process.Kill() })
	sendErr := gob.NewEncoder(c.order).Encode(order)
	err := gob.NewDecoder(c.reply).Decode(&reply)
	switch {
	case !overdue.Stop():
		return "", os.ErrDeadlineExceeded
	case err == nil:
		return reply, nil
	case errors.Is(err, io.EOF):
		return "", sendErr
	}
	return "", errors.Join(sendErr, err)
}

func (c *Child) closePipes() {
	_ = c.order.Close()
	_ = c.reply.Close()
}

const (
	acknowledged = "ok"
	replyTimeout = 30 * time.Second
)

// Instruct gives a detached child its order and waits for it to acknowledge.
// One that does not is killed, so that it cannot begin later.
func Instruct[T any](c *Child, order T) error {
	reply, err := exchange(c, order)
	if reply == acknowledged {
		// A long-lived caller must not gather zombies.
		go func() { _ = c.cmd.Wait() }()
		return nil
	}
	c.Dismiss()
	switch {
	case reply != "":
		return errors.New(reply)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no answer in %v", replyTimeout)
	}
	return fmt.Errorf("it ended first (%v)", c.cmd.ProcessState)
}

// Dismiss ends a child that has not acknowledged an order.
func (c *Child) Dismiss() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
	c.closePipes()
}

// Receive is the child's side: it reads the order and returns the way to reply.
func Receive[T any]() (order T, reply Reply, err error) {
	if err := checkSpawned(); err != nil {
		return order, reply, err
	}
	if gob.NewDecoder(os.Stdin).Decode(&order) != nil {
		// The parent has gone, and stderr is a run's log: leave without a word.
		return order, reply, contracts.BadInput("")
	}
	return order, Reply{os.Stdout}, nil
}

// AwaitParent is the side of a child that gets no order. It returns once the parent has died without dismissing it.
func AwaitParent() error {
	if err := checkSpawned(); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func checkSpawned() error {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return contracts.Refusef("this command is internal to delegate; see `delegate help`")
	}
	return nil
}

// Reply answers the parent, once.
type Reply struct{ to *os.File }

// Send acknowledges the order, or with an error says why not.
func (r Reply) Send(err error) {
	text := acknowledged
	if err != nil {
		text = err.Error()
	}
	// A parent that has gone needs no answer, and that must not end us.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	defer signal.Stop(broken)
	_ = gob.NewEncoder(r.to).Encode(text)
}

// adopting is set once, by BecomeSupervisor, before any Tree is scanned.
var adopting bool

// BecomeSupervisor takes in orphaned descendants where the system can, and
// returns the signals that ask a supervisor to stop.
func BecomeSupervisor() <-chan os.Signal {
	adopting = adopt()
	return BecomeScheduler()
}

// BecomeScheduler is BecomeSupervisor for a process whose children supervise themselves.
func BecomeScheduler() <-chan os.Signal {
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
