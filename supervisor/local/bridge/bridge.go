// Package bridge makes an agent that speaks the Agent Client Protocol into one more
// CLI: it reads a prompt on stdin, has the agent take one turn, and prints records.
// It holds the agent's pipes, so the agent outlives a supervisor as other CLIs do.
// It judges nothing; adapters/acp does.
package bridge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"delegate/adapters/acp"
	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/supervisor/proc"
)

// Command is the hidden command that runs Run.
const Command = "__acp"

const (
	// setupTimeout bounds each request before the prompt. A handshake has been seen to take 28 s.
	setupTimeout = 2 * time.Minute
	// exitPatience is how long an agent has to save its session and go.
	exitPatience = 3 * time.Second
	// cancelTimeout is how long it has to confirm a cancel, and then to go.
	cancelTimeout = time.Second
)

type bridge struct {
	model, resume string
	readOnly      bool
	// dirs are the further repositories.
	dirs []string

	agent   *agent
	out     *json.Encoder
	signals <-chan os.Signal
	lastID  int
	session string
	// prompting is true while the prompt awaits its reply. Updates before that are
	// a loaded session's history.
	prompting, cancelled bool
	updates              updates
	exitCode             int
}

// failure ends a turn early, with the record that says why.
type failure acp.Record

func (f *failure) Error() string { return f.Text }

func failed(kind contracts.FailureKind, text string) *failure {
	return &failure{Type: acp.Error, Kind: string(kind), Text: text}
}

// Run is the bridge's process. If the agent dies, it exits with the agent's code.
func Run() error {
	b := &bridge{out: json.NewEncoder(os.Stdout), signals: proc.StopRequests()}
	b.out.SetEscapeHTML(false)
	b.updates = updates{out: b.out, tools: map[string]*tool{}}
	flags := pflag.NewFlagSet(Command, pflag.ContinueOnError)
	flags.StringVar(&b.model, "model", "", "")
	flags.StringVar(&b.resume, "resume", "", "")
	flags.StringArrayVar(&b.dirs, "dir", nil, "")
	flags.BoolVar(&b.readOnly, "read-only", false, "")
	if err := flags.Parse(os.Args[2:]); err != nil || flags.NArg() == 0 {
		return contracts.Refusef("%s is for delegate's own use; start an agent with `delegate run`", Command)
	}
	prompt, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if b.agent, err = startAgent(flags.Args()); err != nil {
		b.updates.print(acp.Record(*failed(contracts.FailUsage, "the agent could not be started: "+err.Error())))
		return nil
	}
	if err := b.turn(string(prompt)); err != nil {
		f := failed(contracts.FailOther, err.Error())
		errors.As(err, &f)
		b.updates.print(acp.Record(*f))
	}
	if b.cancelled {
		b.agent.stop(cancelTimeout)
	} else {
		b.agent.stop(exitPatience)
	}
	os.Exit(b.exitCode)
	return nil
}

func (b *bridge) turn(prompt string) error {
	offers, err := b.initialize()
	if err != nil {
		return err
	}
	session, err := b.openSession(offers)
	if err != nil {
		return err
	}
	if err := b.chooseModel(session); err != nil {
		return err
	}
	b.prompting = true
	reply, err := b.call("session/prompt", params{Session: b.session, Prompt: []textBlock{{"text", prompt}}})
	if err != nil {
		return err
	}
	reason := reply.Get("stopReason").Str
	if b.cancelled {
		// Some agents confirm a cancel with end_turn.
		reason = "cancelled"
	}
	b.updates.print(acp.Record{Type: acp.Ended, Name: reason, Usage: stream.RawUsage(reply.Get("usage"))})
	return nil
}

// initialize returns the agent's capabilities.
func (b *bridge) initialize() (stream.Value, error) {
	reply, err := b.call("initialize", params{
		ProtocolVersion: protocolVersion, Capabilities: &struct{}{}, Client: &clientInfo{"delegate", contracts.ThisBuild().Version},
	})
	if err != nil {
		return reply, err
	}
	b.updates.print(acp.Record{
		Type: acp.Started, Version: acp.Version, Name: reply.Get("agentInfo.name").Str, Text: reply.Get("agentInfo.version").Str,
	})
	if version := reply.Get("protocolVersion"); version.Int() != protocolVersion {
		return reply, failed(contracts.FailUsage, fmt.Sprintf("the agent speaks version %s of ACP, and delegate version %d; "+
			"use a release of the agent that speaks that", cmp.Or(version.Raw, "(none)"), protocolVersion))
	}
	return reply.Get("agentCapabilities"), nil
}

func (b *bridge) openSession(offers stream.Value) (reply stream.Value, err error) {
	cwd, err := os.Getwd()
	if err != nil {
		return reply, err
	}
	var method string
	switch {
	case b.resume == "":
		method = "session/new"
	case offers.Get("sessionCapabilities.resume").IsObject():
		method = "session/resume"
	case stream.IsTrue(offers.Get("loadSession")):
		method = "session/load"
	default:
		return reply, failed(contracts.FailUsage, "the agent cannot resume a session; start a new run")
	}
	request := params{Session: b.resume, Cwd: cwd, MCPServers: []struct{}{}}
	if offers.Get("sessionCapabilities.additionalDirectories").IsObject() {
		request.Dirs = b.dirs
	}
	reply, err = b.call(method, request)
	if err != nil {
		return reply, err
	}
	b.session = cmp.Or(reply.Get("sessionId").Str, b.resume)
	if b.session == "" {
		return reply, failed(contracts.FailOther, "the agent's reply to session/new names no session")
	}
	b.updates.print(acp.Record{Type: acp.Session, ID: b.session, OK: b.resume != ""})
	return reply, nil
}

// chooseModel uses whichever of the protocol's two ways the session offers.
func (b *bridge) chooseModel(session stream.Value) (err error) {
	if b.model == "" {
		return nil
	}
	switch option := session.Get(`configOptions.#(category=="model").id`).Str; {
	case option != "":
		_, err = b.call("session/set_config_option", params{Session: b.session, ConfigID: option, Value: b.model})
	case session.Get("models").IsObject():
		_, err = b.call("session/set_model", params{Session: b.session, ModelID: b.model})
	default:
		return failed(contracts.FailUsage, "the agent offers no choice of model; drop --model, and give its own flag with --harness-arg")
	}
	if f, refused := errors.AsType[*failure](err); refused && f.Code != 0 {
		f.Kind = string(contracts.FailModel)
	}
	if err == nil {
		b.updates.print(acp.Record{Type: acp.Model, Name: b.model})
	}
	return err
}
