//go:build unix

package proc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// pipeWaiter polls a pipe that stays in blocking mode, which a Standby needs.
type pipeWaiter struct {
	watched            []unix.PollFd
	finished, finisher *os.File
}

func newPipeWaiter(pipe *os.File) (pipeWaiter, error) {
	finished, finisher, err := os.Pipe()
	if err != nil {
		return pipeWaiter{}, err
	}
	watched := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLIN}, {Fd: int32(finished.Fd()), Events: unix.POLLIN}}
	return pipeWaiter{watched, finished, finisher}, nil
}

// wait returns once a read would not block, or finish has been called.
func (w pipeWaiter) wait() (readable, finishing bool, err error) {
	for _, err = unix.Poll(w.watched, -1); errors.Is(err, unix.EINTR); {
		_, err = unix.Poll(w.watched, -1)
	}
	if err != nil {
		return false, false, err
	}
	finishing = w.watched[1].Revents != 0
	if finishing && w.watched[0].Revents == 0 {
		// The two are not sampled together, so look at the pipe once more.
		ready, _ := unix.Poll(w.watched[:1], 0)
		return ready != 0, true, nil
	}
	return true, finishing, nil
}

func (w pipeWaiter) finish() { _ = w.finisher.Close() }
func (w pipeWaiter) close()  { _ = w.finished.Close() }
