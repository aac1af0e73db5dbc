// Package conn is the client's connection to a host, by ssh or to a pod: its greeting, its requests, and how long it may be silent.
package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
	"delegate/supervisor/remote/wire"
)

// timeoutVar says how long a connection may be silent before it counts as lost.
const timeoutVar = "DELEGATE_SSH_TIMEOUT"

// FinalReadTimeout bounds a read after the caller's deadline has passed.
const FinalReadTimeout = 3 * time.Second

// stream is the stdin and stdout of the protocol's server. explain is for after end.
type stream struct {
	*proc.Session
	end     func(patience time.Duration)
	explain func(worked bool) failure
}

var errOverdue = errors.New("it was still busy when the time to wait was up")

// Conn is a connection to a host, for one goroutine at a time.
type Conn struct {
	*wire.Conn
	host   string
	stream stream
	// hello is nil until the host has spoken. Interrupt reads it from other goroutines.
	hello atomic.Pointer[wire.Hello]
	// Timeout is the longest silence, and allowed what the latest read or write was given.
	Timeout, allowed time.Duration
	// deadline is the caller's, or zero.
	deadline time.Time
	// Close may be repeated.
	Close func()
}

// greet opens a stream and reads the host's hello. A cancel of ctx breaks the connection.
// Its deadline only shortens the timeout, so that a short wait still gets what is on its way.
func greet(ctx context.Context, host string, open func(timeout time.Duration) (stream, error)) (*Conn, error) {
	text := cmp.Or(strings.TrimSpace(os.Getenv(timeoutVar)), "15")
	seconds, err := contracts.ParseSeconds(text)
	if err != nil || seconds < 1 {
		return nil, contracts.Refusef("%s is %q; set it to a time of at least a second, such as 30 or 2m, or unset it", timeoutVar, text)
	}
	if Cancelled(ctx) {
		return nil, ctx.Err()
	}
	c := &Conn{host: host, Timeout: min(seconds.Duration(), time.Hour)}
	if c.stream, err = open(c.Timeout); err != nil {
		return nil, err
	}
	c.Conn = wire.NewConn(c, c)
	c.deadline, _ = ctx.Deadline()
	stopWatching := context.AfterFunc(ctx, func() {
		if Cancelled(ctx) {
			c.Interrupt()
		}
	})
	c.Close = sync.OnceFunc(func() {
		stopWatching()
		c.stream.end(time.Second)
	})
	c.restartTimeout()
	first, err := wire.Receive[wire.Reply](c.Conn)
	hello := first.Body.Hello
	if err != nil || hello == nil {
		return nil, c.Fail(cmp.Or(err, wire.ErrGarbled))
	}
	hello.Version = plaintext.OneLine(hello.Version, 60)
	c.hello.Store(hello)
	if hello.Protocol != wire.Protocol {
		c.Close()
		return nil, contracts.Refusef("delegate %s on %s speaks protocol %d, and this one (%s) speaks %d; install the same release on both",
			hello.Version, host, hello.Protocol, contracts.ThisBuild().Version, wire.Protocol)
	}
	return c, nil
}

func Cancelled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

func (c *Conn) greeted() bool { return c.hello.Load() != nil }

func (c *Conn) restartTimeout() {
	c.allowed = c.Timeout
	if !c.deadline.IsZero() {
		c.allowed = min(c.Timeout, max(time.Until(c.deadline), FinalReadTimeout))
	}
	c.stream.SetDeadline(time.Now().Add(c.allowed))
}

func (c *Conn) Read(p []byte) (int, error) {
	// What a login prints before the hello is no sign of life.
	if c.greeted() {
		c.restartTimeout()
	}
	return c.stream.Out.Read(p)
}

// Write goes in pieces, so that a slow link does not count as a silent one.
func (c *Conn) Write(p []byte) (written int, _ error) {
	for piece := range slices.Chunk(p, 16<<10) {
		c.restartTimeout()
		n, err := c.stream.In.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Interrupt ends every read and write. Once the connection works, nothing is killed
// for that: a stand-in for ssh may have made a master that now carries the user's sessions.
func (c *Conn) Interrupt() {
	if !c.greeted() {
		c.stream.Kill()
	}
	c.stream.ClosePipes()
}

// Fail closes the connection and says what became of it.
func (c *Conn) Fail(err error) error {
	u := &Unreachable{Host: c.host}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.stream.Kill()
		u.Cause = fmt.Sprintf("no answer for %v (%s)", c.allowed.Round(100*time.Millisecond), timeoutVar)
	} else if errors.Is(err, wire.ErrGarbled) || errors.Is(err, errOverdue) {
		u.Cause = plaintext.OneLine(err.Error(), 300)
	}
	c.Close()
	if u.Cause == "" {
		u.failure = c.stream.explain(c.greeted())
	}
	return u
}

// Call makes one request. take, if there is one, reads the reply's files. After
// any error but the host's own the connection is closed.
func (c *Conn) Call(req wire.Request, files []wire.File, take func([]wire.File) error) (wire.Reply, error) {
	if err := c.Require(req.Op); err != nil {
		return wire.Reply{}, err
	}
	reply, err := c.exchange(req, files, take)
	switch {
	case errors.As(err, new(wire.Broken)) || errors.Is(err, wire.ErrGarbled) || errors.Is(err, errOverdue):
		return wire.Reply{}, c.Fail(err)
	case err != nil:
		c.Close()
		return wire.Reply{}, err
	case reply.Error != "":
		return reply, reply.Failure(c.host)
	}
	return reply, nil
}

func (c *Conn) exchange(req wire.Request, files []wire.File, take func([]wire.File) error) (none wire.Reply, _ error) {
	req.Protocol = wire.Protocol
	if err := wire.Send(c.Conn, req, files...); err != nil {
		return none, err
	}
	// A start or a fetch is seen through, or short waits would never finish one.
	bounded := (req.Op == wire.OpFollow || req.Op == wire.OpRelease) && !c.deadline.IsZero()
	for {
		got, err := wire.Receive[wire.Reply](c.Conn)
		switch {
		case err != nil:
			return none, err
		case len(got.Files) > 0 && (take == nil || got.Body.Heartbeat || got.Body.Error != ""):
			return none, wire.ErrGarbled
		case len(got.Files) > 0:
			return got.Body, take(got.Files)
		case !got.Body.Heartbeat:
			return got.Body, nil
		case bounded && time.Since(c.deadline) > FinalReadTimeout:
			return none, errOverdue
		}
	}
}

// Lacks returns those of some features that the host does not have, as a user knows them.
func (c *Conn) Lacks(wanted ...string) []string {
	names := []string{}
	for _, feature := range wanted {
		if slices.Contains(c.hello.Load().Features, feature) {
			continue
		}
		if key, ok := strings.CutPrefix(feature, wire.FeatureOption); ok {
			feature = "--" + strings.ReplaceAll(key, "_", "-")
		}
		names = append(names, strings.Replace(feature, wire.FeatureHarness, "--harness ", 1))
	}
	return names
}

func (c *Conn) Require(wanted ...string) error {
	if missing := c.Lacks(wanted...); len(missing) > 0 {
		return contracts.Refusef("delegate %s on %s lacks %s; upgrade it there, or do without",
			c.hello.Load().Version, c.host, strings.Join(missing, ", "))
	}
	return nil
}

// AtLeast is ctx with a deadline no sooner than d from now, so that short waits still get somewhere.
func AtLeast(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) >= d || Cancelled(ctx) {
		return context.WithCancel(ctx)
	}
	longer, cancel := context.WithTimeout(context.WithoutCancel(ctx), d)
	stop := context.AfterFunc(ctx, func() {
		if Cancelled(ctx) {
			cancel()
		}
	})
	return longer, func() {
		stop()
		cancel()
	}
}
