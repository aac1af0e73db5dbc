package proc

import (
	"cmp"
	"errors"
	"io"
	"os"
)

// Pipe carries a command's output to a writer.
type Pipe struct {
	// W is the command's end.
	W *os.File
	// Ended closes when the copying is over, as it is once every copy of W has been closed.
	Ended chan struct{}
	r     *os.File
	// waiter's finish tells the copier to take what is left and stop.
	waiter  pipeWaiter
	failure error
}

// NewPipe copies to dst in the background, and calls copied after each piece.
// After a failed write it goes on reading, so that the command is not blocked,
// and Finish reports the failure.
func NewPipe(dst io.Writer, copied func(failure error)) (*Pipe, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	waiter, err := newPipeWaiter(r)
	if err != nil {
		return nil, errors.Join(err, r.Close(), w.Close())
	}
	p := &Pipe{W: w, r: r, waiter: waiter, Ended: make(chan struct{})}
	go func() {
		defer waiter.close()
		p.failure = p.copy(dst, copied)
		close(p.Ended)
	}()
	return p, nil
}

func (p *Pipe) copy(dst io.Writer, copied func(error)) (failure error) {
	buf := make([]byte, 64<<10)
	// A pipe holds at most 1 MiB; anything beyond that is a background writer's.
	for left := 1 << 20; left > 0; {
		readable, finishing, err := p.waiter.wait()
		if !readable {
			return cmp.Or(failure, err)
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
	p.waiter.finish()
	defer p.r.Close()
	<-p.Ended
	return p.failure
}
