package proc

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Pipe carries a command's output to a writer.
type Pipe struct {
	// W is the command's end.
	W *os.File
	r *os.File
	// Closing finish tells the copier to take what is left and stop.
	finish *os.File
	done   chan error
}

// NewPipe copies to dst in the background, and calls copied after each piece.
// After a failed write it goes on reading, so that the command is not blocked,
// and Finish reports the failure.
func NewPipe(dst io.Writer, copied func(failure error)) (*Pipe, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	finished, finish, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, r.Close(), w.Close())
	}
	p := &Pipe{W: w, r: r, finish: finish, done: make(chan error, 1)}
	// The pipe stays in blocking mode, which a Standby needs, so we poll it ourselves.
	watched := []unix.PollFd{{Fd: int32(r.Fd()), Events: unix.POLLIN}, {Fd: int32(finished.Fd()), Events: unix.POLLIN}}
	go func() {
		defer finished.Close()
		p.done <- p.copy(dst, copied, watched)
	}()
	return p, nil
}

func (p *Pipe) copy(dst io.Writer, copied func(error), watched []unix.PollFd) (failure error) {
	buf := make([]byte, 64<<10)
	// A pipe holds at most 1 MiB; anything beyond that is a background writer's.
	for left := 1 << 20; left > 0; {
		if _, err := unix.Poll(watched, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		finishing := watched[1].Revents != 0
		if finishing && watched[0].Revents == 0 {
			// The two are not sampled together, so look at the pipe once more.
			if ready, _ := unix.Poll(watched[:1], 0); ready == 0 {
				break
			}
		}
		n, err := p.move(dst, buf)
		if n == 0 {
			break
		}
		if err != nil {
			dst = io.Discard
			failure = err
		}
		copied(err)
		if finishing {
			left -= n
		}
	}
	return failure
}

// move takes a piece from the pipe to dst, and returns 0 at the pipe's end.
func (p *Pipe) move(dst io.Writer, buf []byte) (n int, failure error) {
	// What we hold between a read and a write would die with us.
	if file, ok := dst.(*os.File); ok {
		if n, err := splice(p.r, file, len(buf)); err == nil {
			return n, nil
		}
	}
	n, _ = p.r.Read(buf)
	if n > 0 {
		_, failure = dst.Write(buf[:n])
	}
	return n, failure
}

// Finish copies what has been written so far. It does not wait for the pipe to
// close, which a background process could put off for ever.
func (p *Pipe) Finish() error {
	_ = p.W.Close()
	_ = p.finish.Close()
	defer p.r.Close()
	return <-p.done
}
