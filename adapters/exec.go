package adapters

import (
	"slices"
	"strings"

	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal/plaintext"
)

const execReadOnly = "nothing is passed; --sandbox confines it where there is Landlock, and any change is reported"

// Command is the harness that supervises any command.
var Command = &Harness{
	Name: "exec", Label: "Any command", Tier: "generic", ReadOnly: execReadOnly,
	Capabilities: Capabilities{TakesCommand: true},
	Launch:       launchExec,
	NewParser:    func() Parser { return &execParser{} },
	StateDirs:    func([]string) []string { return nil },
	Transcribe:   stream.PlainLine,
}

func launchExec(r Request) (Launch, error) {
	switch {
	case len(r.Extra) == 0 || r.Extra[0] == "":
		return Launch{}, contracts.Refusef("exec needs a command; put it after --, as in: --harness exec -- make test")
	case r.Model != "":
		return Launch{}, contracts.Refusef("exec has no way to pass --model; put the command's own flag after --")
	case r.Effort != "":
		return Launch{}, contracts.Refusef("exec has no way to pass --effort; put the command's own flag after --")
	case r.Resume != "":
		return Launch{}, contracts.Refusef("exec has no session to resume; start a new run")
	}
	l := Launch{Args: slices.Clone(r.Extra), Prompt: r.Prompt, Permission: "exec: unrestricted"}
	if r.Sandbox {
		l.Permission = "exec: " + execReadOnly
	}
	return l, nil
}

// execParser takes stdout for the answer, and each line for an event.
type execParser struct {
	Lines  int64
	Stdout stream.Tail
	// Recent is the start of the last line with anything in it.
	Recent []byte
}

func (p *execParser) Line(line []byte) {
	p.Lines++
	p.Stdout.Write(line)
	p.Stdout.Write([]byte{'\n'})
	if len(line) > 0 {
		p.Recent = append(p.Recent[:0], line[:min(len(line), 4*stream.ActivityChars)]...)
	}
}

func (p *execParser) Progress() stream.Progress {
	return stream.Progress{Events: p.Lines, Activity: plaintext.OneLine(string(p.Recent), stream.ActivityChars)}
}

func (p *execParser) Answer() string { return p.Stdout.String() }

func (p *execParser) Finish(end stream.End) contracts.Telemetry {
	t := contracts.Telemetry{Events: p.Lines, Notes: p.Stdout.Notes(), Usage: stream.Tally{}.Usage(false)}
	if end.ExitCode == nil || *end.ExitCode != 0 {
		// A test log that mentions a 401 says nothing about anyone's login.
		t.Message, t.Kind = stream.LastLines(strings.Split(end.Stderr, "\n")), contracts.FailOther
	}
	// Test runners report on stdout.
	if t.Message == "" && contracts.Value(end.ExitCode) != 0 {
		t.Message = stream.LastLines(strings.Split(end.Stdout, "\n"))
	}
	return t
}
