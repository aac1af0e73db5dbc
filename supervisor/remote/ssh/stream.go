package ssh

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/proc"
)

// Stream is the stdin and stdout of a subcommand of delegate on a host.
type Stream struct {
	*proc.Session
	Address
	subcommand string
	// stderr keeps the end of what ssh says, which comes after any banner.
	stderr plaintext.Tail
}

// Open starts ssh, which by itself gives up on a host that is silent for longer than timeout.
func Open(a Address, subcommand string, timeout time.Duration) (_ *Stream, err error) {
	if err := options.CheckHost(a.Host); err != nil {
		return nil, err
	}
	argv, err := a.argv(subcommand, timeout)
	if err != nil {
		return nil, err
	}
	// With no terminal and no askpass, nothing that stands in for ssh can prompt either.
	env := standInForShell(append(os.Environ(), "SSH_ASKPASS_REQUIRE=never"))
	s := &Stream{Address: a, subcommand: subcommand}
	if s.Session, err = proc.StartSession(argv, env, &s.stderr); err != nil {
		return nil, contracts.Refusef("ssh cannot be started (%v); install OpenSSH's client, or set %s", err, sshVar)
	}
	return s, nil
}

// Failure is why a stream ended.
type Failure struct {
	Cause string
	// NoBinary says that the host answered, and has no delegate that serves.
	NoBinary bool
}

// Permanent reports whether the host answered and turned us away, which waiting does not mend.
func (f Failure) Permanent() bool {
	return f.NoBinary || strings.Contains(f.Cause, "Permission denied (") || strings.Contains(f.Cause, "Host key verification failed")
}

// cmdNotFound is the code that cmd can give for a missing program. Only Windows keeps all of its bits.
const cmdNotFound = 9009

// Explain says, after End, what went wrong. If the stream never worked, it adds what to do.
func (s *Stream) Explain(worked bool) Failure { return s.explain(worked, s.ExitCode()) }

func (s *Stream) explain(worked bool, code int) Failure {
	said := logs.OwnRedactor().Log(string(s.stderr))
	lines := strings.FieldsFunc(said, func(r rune) bool { return r == '\n' || r == '\r' })
	cause := cmp.Or(clause(strings.Join(lines[max(0, len(lines)-2):], " ")), "the connection was closed")
	name := s.Binary[1+strings.LastIndexAny(s.Binary, `/\`):]
	complaint := s.complaintAbout(name, lines)
	switch {
	case worked:
	case strings.HasPrefix(cause, sshVar+":"):
		cause += "; mend " + sshVar
	// The C shells and those of Windows exit 1, as many a stand-in for ssh does for its own failures. Of a path, cmd names nothing.
	case code == 126 || code == 127 || code == contracts.ExitUsage,
		(code == 1 || code&0xff == cmdNotFound&0xff) &&
			(strings.Contains(complaint, name+": ") || strings.Contains(said, "'"+name) || plaintext.HasDrive(s.Binary)):
		cause = fmt.Sprintf("%s does not start there, or is too old to serve (%s); install delegate there, or give its path in %s",
			s.Binary, cmp.Or(complaint, cause), binaryVar)
		return Failure{Cause: cause, NoBinary: true}
	default:
		cause += "; check that `" + s.testCommand() + "` works without a prompt"
	}
	return Failure{Cause: cause}
}

// complaintAbout finds a shell's complaint of a program. fish and PowerShell go on to repeat the command.
func (s *Stream) complaintAbout(program string, lines []string) string {
	for _, line := range slices.Backward(lines) {
		if strings.Contains(line, program) && strings.Contains(line, ": ") && !strings.Contains(line, s.subcommand) {
			return clause(line)
		}
	}
	return ""
}

func clause(text string) string { return strings.TrimSuffix(plaintext.OneLine(text, 400), ".") }
