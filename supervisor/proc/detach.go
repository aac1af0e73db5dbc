package proc

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// Child is a copy of this program, in a session of its own, that does nothing
// until it gets its order. If we die first, it ends.
type Child struct {
	cmd          *exec.Cmd
	order, reply *os.File
}

// selfName is what our own processes are called.
const selfName = "delegate"

// Stdio holds a child's three streams; nil is the null device.
type Stdio struct{ In, Out, Err *os.File }

// Spawn starts a Child with a hidden command.
func Spawn(args, env []string, stdio Stdio) (*Child, error) {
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
	cmd := &exec.Cmd{
		Path: self, Args: append([]string{selfName}, args...), Env: env, Dir: "/",
		ExtraFiles:  []*os.File{orderR, replyW},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	// A nil *os.File in an interface would not read as "none".
	if stdio.In != nil {
		cmd.Stdin = stdio.In
	}
	if stdio.Out != nil {
		cmd.Stdout = stdio.Out
	}
	if stdio.Err != nil {
		cmd.Stderr = stdio.Err
	}
	closeInheritedOnExec()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, orderW.Close(), replyR.Close())
	}
	return &Child{cmd: cmd, order: orderW, reply: replyR}, nil
}

// closeInheritedOnExec keeps our caller's descriptors from our children. One that held
// the caller's pipe would keep it waiting for the length of the run.
func closeInheritedOnExec() {
	entries, _ := os.ReadDir(fdDir)
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
}

// PID is the child's process id.
func (c *Child) PID() int { return c.cmd.Process.Pid }

// exchange sends the order and returns all that the child replies. The order
// travels as gob, which keeps bytes that are not UTF-8.
func exchange[T any](c *Child, order T) (string, error) {
	defer c.closePipes()
	deadline := time.Now().Add(replyTimeout)
	if err := errors.Join(c.order.SetDeadline(deadline), c.reply.SetDeadline(deadline)); err != nil {
		return "", err
	}
	sendErr := gob.NewEncoder(c.order).Encode(order)
	reply, err := io.ReadAll(c.reply)
	if len(reply) > 0 {
		return string(reply), nil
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
	c.closePipes()
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

// Receive is the child's side: it reads the order and returns the reply pipe.
func Receive[T any]() (order T, reply Reply, err error) {
	orders, err := openOrders()
	if err != nil {
		return order, reply, err
	}
	defer orders.Close()
	if gob.NewDecoder(orders).Decode(&order) != nil {
		// The parent has gone, and stderr is a run's log: leave without a word.
		return order, reply, contracts.BadInput("")
	}
	return order, Reply{}, nil
}

// AwaitParent is the side of a child that gets no order. It returns once the parent has died without dismissing it.
func AwaitParent() error {
	orders, err := openOrders()
	if err != nil {
		return err
	}
	defer orders.Close()
	_, err = io.Copy(io.Discard, orders)
	return err
}

func openOrders() (*os.File, error) {
	var pipe unix.Stat_t
	if unix.Fstat(orderFD, &pipe) != nil || pipe.Mode&unix.S_IFMT != unix.S_IFIFO {
		return nil, contracts.Refusef("this command is internal to delegate; see `delegate help`")
	}
	closeInheritedOnExec()
	return os.NewFile(orderFD, "order"), nil
}

// The descriptors on which a Child finds its pipes.
const orderFD, replyFD = 3, 4

// Reply answers the parent, once.
type Reply struct{}

// Send acknowledges the order, or with an error says why not.
func (Reply) Send(err error) {
	text := acknowledged
	if err != nil {
		text = err.Error()
	}
	_, _ = unix.Write(replyFD, []byte(text)) // A parent that has gone needs no answer.
	_ = unix.Close(replyFD)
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
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	return stop
}

// SignalName returns a name such as SIGTERM.
func SignalName(sig os.Signal) string {
	if number, ok := sig.(syscall.Signal); ok && unix.SignalName(number) != "" {
		return unix.SignalName(number)
	}
	return sig.String()
}
