package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
)

// The host beats this often while it works. lastCall is the silence that is borne
// once the caller's own time is up.
const (
	beatEvery = 500 * time.Millisecond
	lastCall  = 3 * time.Second
)

// unreachable is a failure of the connection, which says nothing of any run.
type unreachable struct {
	host, cause string
	// noBinary says that the host answered, and has no delegate that serves.
	noBinary bool
}

func (u *unreachable) Error() string { return u.host + " is unreachable: " + u.cause }

func (u *unreachable) Unwrap() error {
	return contracts.OutOfReach(u.Error())
}

// lasting reports whether the host answered and turned us away, which waiting does not mend.
func (u *unreachable) lasting() bool {
	return u.noBinary || strings.Contains(u.cause, "Permission denied (") || strings.Contains(u.cause, "Host key verification failed")
}

func isUnreachable(err error) bool { return errors.As(err, new(*unreachable)) }

// conn is a connection to a host, for one goroutine at a time.
type conn struct {
	address
	*wire
	hello    hello
	ssh      *proc.Session
	said     lastWords
	patience time.Duration
	// deadline is when the caller's time is up, or zero.
	deadline time.Time
	// greeted says that the hello has come.
	greeted atomic.Bool
	// heard is when bytes last moved, in Unix nanoseconds, or zero while nothing is due.
	heard   atomic.Int64
	silence atomic.Int64
	closed  chan struct{}
	once    sync.Once
}

// silenceLimit is how long a connection may be silent before it counts as lost.
func silenceLimit() (time.Duration, error) {
	text := cmp.Or(strings.TrimSpace(os.Getenv(timeoutVar)), "15")
	seconds, err := contracts.ParseSeconds(text)
	if err != nil || seconds < 1 {
		return 0, contracts.Refusef("%s is %q; set it to a time of at least a second, such as 30 or 2m, or unset it", timeoutVar, text)
	}
	return min(seconds.Duration(), time.Hour), nil
}

// dial connects. A cancel of ctx breaks the connection. Its deadline only
// shortens our patience, so that a short wait still gets what is on its way.
func dial(ctx context.Context, a address) (*conn, error) {
	patience, err := silenceLimit()
	if err = cmp.Or(CheckHost(a.host), err, ctx.Err()); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	c := &conn{address: a, patience: patience, closed: make(chan struct{})}
	if c.ssh, err = proc.StartSession(a.argv(patience), sshEnv(), &c.said); err != nil {
		return nil, contracts.Refusef("ssh cannot be started (%v); install OpenSSH's client, or set %s", err, sshVar)
	}
	c.deadline, _ = ctx.Deadline()
	c.wire = newWire(moving{c}, moving{c})
	c.heard.Store(time.Now().UnixNano())
	go c.watch(ctx, patience)
	first, err := receive[reply](c.wire)
	if err == nil && first.Body.Hello == nil {
		err = errGarbled
	}
	if err != nil {
		return nil, c.fail(err)
	}
	c.hello = *first.Body.Hello
	c.hello.Version = plaintext.OneLine(c.hello.Version, 60)
	c.heard.Store(0)
	c.greeted.Store(true)
	if c.hello.Protocol != protocol {
		c.close()
		return nil, contracts.Refusef("delegate %s on %s speaks protocol %d, and this one (%s) speaks %d; install the same release on both",
			c.hello.Version, a.host, c.hello.Protocol, contracts.ThisBuild().Version, protocol)
	}
	return c, nil
}

// moving notes each sign of life. Before the hello, output is no such sign.
type moving struct{ *conn }

func (m moving) note(n int, err error) (int, error) {
	if m.greeted.Load() {
		m.heard.Store(time.Now().UnixNano())
	}
	return n, err
}

func (m moving) Read(p []byte) (int, error) { return m.note(m.ssh.Out.Read(p)) }

func (m moving) Write(p []byte) (written int, err error) {
	for part := range slices.Chunk(p, 16<<10) {
		n, err := m.note(m.ssh.In.Write(part))
		if written += n; err != nil {
			return written, cutOff{err}
		}
	}
	return written, nil
}

// watch breaks a connection that has gone silent, whatever carries it.
func (c *conn) watch(ctx context.Context, patience time.Duration) {
	tick := time.NewTicker(beatEvery / 2)
	defer tick.Stop()
	for done := ctx.Done(); ; {
		select {
		case <-c.closed:
			return
		case <-done:
			if done, patience = nil, min(patience, lastCall); errors.Is(ctx.Err(), context.Canceled) {
				c.interrupt()
			}
		case <-tick.C:
			if heard := c.heard.Load(); heard != 0 && time.Since(time.Unix(0, heard)) > patience {
				c.silence.Store(int64(patience))
				c.ssh.Kill()
			}
		}
	}
}

// interrupt ends every read and write. Once the connection works, nothing is
// killed for that: a master that a stand-in for ssh made may by now carry the user's sessions.
func (c *conn) interrupt() {
	if !c.greeted.Load() {
		c.ssh.Kill()
	}
	_, _ = c.ssh.In.Close(), c.ssh.Out.Close()
}

// close may be repeated.
func (c *conn) close() {
	c.once.Do(func() {
		close(c.closed)
		c.ssh.End(time.Second)
	})
}

// fail closes the connection and says what became of it.
func (c *conn) fail(err error) error {
	c.close()
	u := &unreachable{host: c.host, cause: cmp.Or(c.said.String(), "the connection was closed")}
	name := filepath.Base(c.binary)
	complaint := c.said.about(name)
	switch code := c.ssh.ExitCode(); {
	case c.silence.Load() != 0:
		u.cause = fmt.Sprintf("no answer for %v (%s)", time.Duration(c.silence.Load()), timeoutVar)
	case errors.Is(err, errGarbled) || errors.Is(err, errOverdue):
		u.cause = plaintext.OneLine(err.Error(), 300)
	case c.greeted.Load():
	case strings.HasPrefix(u.cause, sshVar+":"):
		u.cause += "; mend " + sshVar
	// The C shells exit 1, as many a stand-in for ssh does for its own failures.
	case code == 126 || code == 127 || code == contracts.ExitUsage || code == 1 && strings.Contains(complaint, name+": "):
		u.noBinary = true
		u.cause = fmt.Sprintf("%s does not start there, or is too old to serve (%s); install delegate there, or give its path in %s", c.binary, cmp.Or(complaint, u.cause), binaryVar)
	default:
		u.cause += "; check that `" + c.trial() + "` works without a prompt"
	}
	return u
}

// call makes one request. take, if there is one, reads the reply's files. After
// any error but the host's own the connection is closed.
func (c *conn) call(req request, files []file, take func([]file) error) (reply, error) {
	if err := c.require(req.Op); err != nil {
		return reply{}, err
	}
	c.heard.Store(time.Now().UnixNano())
	defer c.heard.Store(0)
	req.Protocol = protocol
	err := send(c.wire, req, files...)
	got := frame[reply]{Body: reply{Beat: true}}
	for err == nil && got.Body.Beat {
		if got, err = receive[reply](c.wire); err != nil {
			err = cutOff{err}
		} else if len(got.Files) > 0 && (take == nil || got.Body.Beat || got.Body.Error != "") {
			err = errGarbled
		} else if got.Body.Beat && c.overdue(req.Op) {
			err = errOverdue
		}
	}
	if err == nil && len(got.Files) > 0 {
		err = take(got.Files)
	}
	switch {
	case errors.As(err, new(cutOff)) || errors.Is(err, errGarbled) || errors.Is(err, errOverdue):
		return reply{}, c.fail(err)
	case err != nil:
		c.close()
		return reply{}, err
	case got.Body.Error != "":
		return got.Body, hostError(c.host, got.Body)
	}
	return got.Body, nil
}

var errOverdue = errors.New("it was still busy when the time to wait was up")

// overdue reports whether a host that only beats has outlasted the caller's time.
// A start or a fetch is seen through, or short waits would never finish one.
func (c *conn) overdue(op string) bool {
	return (op == opFollow || op == opRelease) && !c.deadline.IsZero() && time.Since(c.deadline) > lastCall
}

// hostError passes on a failure, which must never come to read as a success.
func hostError(host string, r reply) error {
	if r.Code < contracts.ExitUsage || r.Code > contracts.ExitIO || r.Code == contracts.ExitNeedsAnswer {
		r.Code = contracts.ExitIO
	}
	return contracts.FromExitCode(r.Code, "on "+host+": "+plaintext.OneLine(r.Error, 2000))
}

// lacks returns those of some features that the host does not have, as a user knows them.
func (c *conn) lacks(wanted ...string) []string {
	names := []string{}
	for _, feature := range wanted {
		if slices.Contains(c.hello.Features, feature) {
			continue
		}
		if key, ok := strings.CutPrefix(feature, featureOption); ok {
			feature = "--" + strings.ReplaceAll(key, "_", "-")
		}
		names = append(names, strings.Replace(feature, featureHarness, "--harness ", 1))
	}
	return names
}

func (c *conn) require(wanted ...string) error {
	if missing := c.lacks(wanted...); len(missing) > 0 {
		return contracts.Refusef("delegate %s on %s lacks %s; upgrade it there, or do without", c.hello.Version, c.host, strings.Join(missing, ", "))
	}
	return nil
}

// lastWords keeps the end of what ssh says, which comes after any banner.
type lastWords struct {
	mu   sync.Mutex
	text []byte
}

func (l *lastWords) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	l.text = l.text[max(0, len(l.text)-4096):]
	return len(p), nil
}

func (l *lastWords) lines() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.FieldsFunc(logs.NewRedactor(logs.Secrets(os.Environ())).Log(string(l.text)), func(r rune) bool { return r == '\n' || r == '\r' })
}

func (l *lastWords) String() string {
	lines := l.lines()
	return clause(strings.Join(lines[max(0, len(lines)-2):], " "))
}

// about finds a shell's complaint of a program, after which fish goes on to repeat the command.
func (l *lastWords) about(program string) string {
	for _, line := range slices.Backward(l.lines()) {
		if strings.Contains(line, program) && strings.Contains(line, ": ") && !strings.Contains(line, ServeCommand) {
			return clause(line)
		}
	}
	return ""
}

func clause(text string) string { return strings.TrimSuffix(plaintext.OneLine(text, 400), ".") }

// Doctor examines a host, and the way to it.
func Doctor(ctx context.Context, host string) (contracts.Doctor, error) {
	began := time.Now()
	c, err := dial(ctx, addressOf(host, ""))
	if err != nil {
		return contracts.Doctor{}, err
	}
	defer c.close()
	health := &contracts.RemoteHealth{
		Host: host, ConnectMS: time.Since(began).Milliseconds(), LocalVersion: contracts.ThisBuild().Version, Lacks: c.lacks(features()...),
	}
	got, err := c.call(request{Op: opDoctor}, nil, nil)
	if err == nil && got.Doctor == nil {
		err = c.fail(errGarbled)
	}
	report := contracts.Value(got.Doctor)
	report.Version, report.Remote = c.hello.Version, health
	return report, err
}
