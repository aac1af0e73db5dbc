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
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// The variables that say how a host is reached.
const (
	sshVar     = "DELEGATE_SSH"
	binaryVar  = "DELEGATE_REMOTE_BIN"
	timeoutVar = "DELEGATE_SSH_TIMEOUT"
)

// ServeCommand is the hidden command that runs Serve.
const ServeCommand = "__serve"

// The host beats this often while it works. lastCall is the silence that is borne
// once the caller's own time is up.
const (
	beatEvery = 500 * time.Millisecond
	lastCall  = 3 * time.Second
)

func isPlain(r rune, others string) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune(others, r)
}

func allPlain(s, others string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !isPlain(r, others) })
}

// CheckHost refuses what ssh could take for an option, or hand to a ProxyCommand's shell.
func CheckHost(host string) error {
	_, name, _ := strings.Cut(host, "@")
	if strings.HasPrefix(host, "-") || strings.HasPrefix(name, "-") {
		return contracts.Refusef("the host %q starts with -, as an option of ssh does; name a host, and put options in ~/.ssh/config or %s", contracts.Cut(host, 80), sshVar)
	}
	if len(host) > 255 || !allPlain(host, "._-@:/[]%+") {
		return contracts.Refusef("%q is not a host; give a name from ~/.ssh/config, user@host, or ssh://user@host:port", contracts.Cut(host, 80))
	}
	return nil
}

// address is how to start delegate on a host.
type address struct{ host, binary string }

// addressOf prefers the environment's binary to the one that a run began with.
func addressOf(host, binary string) address {
	return address{host, cmp.Or(os.Getenv(binaryVar), binary, "delegate")}
}

// argv is the same for every request, so nothing of a run is ever in it.
func (a address) argv(patience time.Duration) []string {
	home, path := "", a.binary
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, path = "~/", rest
	}
	argv, program := []string{"ssh"}, "ssh"
	if command := strings.TrimSpace(os.Getenv(sshVar)); command != "" {
		argv, program = []string{"/bin/sh", "-c", command + ` "$@"`, sshVar}, strings.Trim(strings.Fields(command)[0], `'"`)
	}
	// As with git, a program of another name gets only the host and the command.
	if filepath.Base(program) == "ssh" {
		seconds := int(patience.Seconds()) + 1
		argv = append(argv, "-T", "-a", "-x", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oRemoteCommand=none",
			// These end an ssh that outlives us.
			fmt.Sprint("-oConnectTimeout=", seconds), fmt.Sprint("-oServerAliveInterval=", seconds))
	}
	return append(argv, a.host, home+shellWord(path)+" "+ServeCommand)
}

func shellWord(s string) string {
	if allPlain(s, "._-/") {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// unreachable is a failure of the connection, which says nothing of any run.
type unreachable struct {
	host, cause string
	// noBinary says that the host answered, and has no delegate that serves.
	noBinary bool
}

func (u *unreachable) Error() string { return u.host + " is unreachable: " + u.cause }

func (u *unreachable) Unwrap() error {
	return &contracts.Error{Code: contracts.ExitUnsettled, Message: u.Error()}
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
	hello hello
	ssh   *proc.Session
	said  lastWords
	// heard is when bytes last moved, in Unix nanoseconds, or zero while nothing is due.
	heard   atomic.Int64
	silence atomic.Int64
	closed  chan struct{}
	once    sync.Once
}

// dial connects. A cancel of ctx breaks the connection. Its deadline only
// shortens our patience, so that a short wait still gets what is on its way.
func dial(ctx context.Context, a address) (*conn, error) {
	seconds, err := run.Setting(timeoutVar, 15, 1)
	if err = cmp.Or(CheckHost(a.host), err, ctx.Err()); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	patience := time.Duration(min(seconds, 3600) * float64(time.Second))
	c := &conn{address: a, closed: make(chan struct{})}
	// With no terminal and no askpass, nothing that stands in for ssh can prompt either.
	if c.ssh, err = proc.StartSession(a.argv(patience), append(os.Environ(), "SSH_ASKPASS_REQUIRE=never"), &c.said); err != nil {
		return nil, contracts.Refusef("ssh cannot be started (%v); install OpenSSH's client, or set %s", err, sshVar)
	}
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
	c.hello.Version = contracts.OneLine(c.hello.Version, 60)
	c.heard.Store(0)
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
	if m.hello.Protocol != 0 {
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
				c.ssh.Kill()
			}
		case <-tick.C:
			if heard := c.heard.Load(); heard != 0 && time.Since(time.Unix(0, heard)) > patience {
				c.silence.Store(int64(patience))
				c.ssh.Kill()
			}
		}
	}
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
	switch code := c.ssh.ExitCode(); {
	case c.silence.Load() != 0:
		u.cause = fmt.Sprintf("no answer for %v (%s)", time.Duration(c.silence.Load()), timeoutVar)
	case errors.Is(err, errGarbled):
		u.cause = contracts.OneLine(err.Error(), 300)
	case c.hello.Protocol != 0:
	case strings.HasPrefix(u.cause, sshVar+":"):
		u.cause += "; mend " + sshVar
	case code == 126 || code == 127 || code == contracts.ExitUsage:
		u.noBinary = true
		u.cause = fmt.Sprintf("%s does not start there, or is too old to serve (%s); install delegate there, or give its path in %s", c.binary, u.cause, binaryVar)
	default:
		u.cause += "; check that `ssh " + c.host + " true` works without a prompt"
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
		}
	}
	if err == nil && len(got.Files) > 0 {
		err = take(got.Files)
	}
	switch {
	case errors.As(err, new(cutOff)) || errors.Is(err, errGarbled):
		return reply{}, c.fail(err)
	case err != nil:
		c.close()
		return reply{}, err
	case got.Body.Error != "":
		return got.Body, hostError(c.host, got.Body)
	}
	return got.Body, nil
}

// hostError passes on a failure, which must never come to read as a success.
func hostError(host string, r reply) error {
	if r.Code < contracts.ExitUsage || r.Code > contracts.ExitIO || r.Code == contracts.ExitNeedsAnswer {
		r.Code = contracts.ExitIO
	}
	return contracts.Errorf(r.Code, "on %s: %s", host, contracts.OneLine(r.Error, 2000))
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

func (l *lastWords) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := strings.FieldsFunc(logs.NewRedactor(logs.Secrets(os.Environ())).Log(string(l.text)), func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.TrimSuffix(contracts.OneLine(strings.Join(lines[max(0, len(lines)-2):], " "), 400), ".")
}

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
