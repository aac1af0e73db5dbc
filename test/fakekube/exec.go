//go:build unix

package fakekube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
)

func (c *Cluster) exec(k *call) (err error) {
	var container Container
	c.change(func() {
		err = cmp.Or(c.request("get", "pods"), c.request("create", "pods/exec"))
		switch i := slices.IndexFunc(c.pods, func(p *pod) bool { return p.Metadata.Name == k.words[1] }); {
		case err != nil:
		case i < 0:
			err = refusal("NotFound", fmt.Sprintf("pods %q not found", k.words[1]))
		case c.pods[i].ended():
			err = fmt.Errorf("error: cannot exec into a container in a completed pod; current phase is %s", c.pods[i].Status.Phase)
		case c.pods[i].container == nil:
			err = errors.New(`error: Internal error occurred: unable to upgrade connection: container not found ("delegate")`)
		default:
			container = c.pods[i].container
		}
	})
	if err != nil {
		return err
	}
	// The far process outlives a broken connection, and reads the end of its input.
	stdin, feed := io.Pipe()
	go func() {
		_, _ = io.Copy(&stream{cluster: c, call: k, toPod: true, to: feed}, k.stdin) // Any failure is that end.
		feed.Close()
	}()
	ended := make(chan int, 1)
	c.working.Go(func() {
		defer stdin.Close()
		ended <- container.Exec(k.command, stdin, &stream{cluster: c, call: k, to: k.stdout}, k.stderr)
	})
	select {
	case <-k.ctx.Done():
	case k.code = <-ended:
	}
	if k.code != 0 && k.ctx.Err() == nil {
		return fmt.Errorf("command terminated with exit code %d", k.code)
	}
	return context.Cause(k.ctx)
}

// stream is one direction of an exec.
type stream struct {
	cluster *Cluster
	call    *call
	toPod   bool
	to      io.Writer
	carried int64
}

func (s *stream) Write(p []byte) (int, error) {
	c := s.cluster
	c.mu.Lock()
	s.carried += int64(len(p))
	c.counts.Carried += int64(len(p))
	if c.cut != nil && c.cut.ToPod == s.toPod && s.carried > c.cut.After {
		c.cut = nil
		c.counts.Faults++
		s.call.end(errors.New("error: error reading from error stream: next reader: websocket: close 1006 (abnormal closure): unexpected EOF"))
	}
	c.mu.Unlock()
	if err := s.call.ctx.Err(); err != nil {
		return 0, err
	}
	return s.to.Write(p)
}
