// Package adapters knows each agent CLI: a request goes in and an argv comes
// out; a stream goes in and telemetry comes out. It starts no process.
package adapters

import (
	"slices"
	"strings"

	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal/logs"
)

// Harness describes one CLI.
type Harness struct {
	Name    string
	Label   string
	Aliases []string
	Capabilities
	// Binary is the executable's name on PATH, and Install the command that
	// puts it there. Both are empty where the harness takes a command.
	Binary  string
	Install string
	// Tested is the version that the live tests drive.
	Tested string
	Tier   string
	// ReadOnly is exactly what --sandbox passes.
	ReadOnly string
	// LoginHint tells a user how to log in.
	LoginHint string
	// LoginDirVars name the folders that hold its login and settings, the login's first.
	// LoginKeyVars are patterns for the variables that give it another key or provider.
	LoginDirVars, LoginKeyVars []string
	// SessionCapture says when the session id becomes known. It is empty when
	// there are no sessions, and so no resume.
	SessionCapture string
	// SavesAtOnce means that the prompt is in the stored session just after the first event, and not only once the model answers.
	SavesAtOnce   bool
	CostReported  bool
	ModelReported bool
	// HidesStops means that its stream ends as a success when a length or safety stop has cut the model off.
	HidesStops bool

	// Launch is quick and changes nothing. It refuses what the CLI cannot do.
	Launch func(Request) (Launch, error)
	// Revise is set where Launch reads the working directory. It brings a Launch's
	// Args, Prompt and Permission up to date with a directory that was made, or
	// written to, since. Of the Request it reads Sandbox, Cwd and Env.
	Revise    func(*Launch, Request) error
	NewParser func() Parser
	// Interactive gives the arguments that open a session in the CLI's own interface, with its usual questions.
	// It is nil where there is none.
	Interactive func(session, model string) []string
	// LoginArgs asks the CLI whether it is logged in, without a model call, and
	// LoggedIn reads the reply: nil is unknown. Both are nil where it cannot tell.
	LoginArgs []string
	LoggedIn  func(exitCode int, output string, env []string) *bool
	// StateDirs lists where the CLI itself must be able to write.
	// Some of the folders may not exist yet.
	StateDirs func(env []string) []string
	// ProjectFiles are where it looks for a project's rules, hooks and instructions.
	ProjectFiles []string
	// DirFlag opens one more folder to a CLI whose tools keep to the working directory.
	DirFlag string
	// DirEnv does the same by variables, for one that has no flag and would otherwise ask over ACP.
	DirEnv func(env, dirs []string) []string
	// TrustEnv is set for a CLI that must be told to trust a space as it trusts dir,
	// the same folder in the user's checkout. It returns the variables that do so.
	TrustEnv func(env []string, dir string) []string
	// Transcribe gives the events in one line of stdout. It keeps no state.
	Transcribe func(line []byte) []contracts.Event
	// Pieces is set for a CLI that streams a text in several events.
	Pieces logs.Pieces

	// parser builds an agent CLI's parser around the state that they all share.
	parser func(stream.State) Parser
}

// Capabilities are how harnesses differ to the rest of the program, which tests
// these and never a name.
type Capabilities struct {
	// TakesCommand means that the caller names the program to run. There is then
	// nothing to install, the task is optional, and anything at all may be run.
	TakesCommand bool
	// HasEvents means that stdout is a stream of events, the last of which gives
	// the outcome. Otherwise it is plain text, and the exit code is the outcome.
	HasEvents bool
	// HasModel means that a model and an effort can be chosen.
	HasModel bool
	// HasReadOnlyMode means that the CLI can restrain itself under --sandbox.
	HasReadOnlyMode bool
	// HasBridge means that the CLI speaks the Agent Client Protocol, and so is started by our bridge.
	HasBridge bool
}

var agentCapabilities = Capabilities{HasEvents: true, HasModel: true, HasReadOnlyMode: true}

// agentCLI fills in what all agent CLIs have in common. Each passes the whole
// table in test/live, which is what its tier says.
func agentCLI(h Harness) *Harness {
	h.Capabilities, h.Tier = agentCapabilities, "verified"
	h.NewParser = func() Parser { return h.parser(stream.State{Transcribe: h.Transcribe}) }
	return &h
}

// The values of Harness.SessionCapture.
const (
	// Streaming means that the stream names the session as it begins.
	Streaming = "streaming"
	// Preassigned means that Launch.Session names it before the CLI starts.
	Preassigned = "preassigned"
)

// Agents returns the agent CLIs, in order of preference. A new one is listed here
// and nowhere else.
func Agents() []*Harness {
	return []*Harness{
		claude,
		codex,
		opencode,
		gemini,
		copilot,
		pi,
	}
}

// All returns the agent CLIs, then Command.
func All() []*Harness { return append(Agents(), Command) }

// Names lists the harnesses for help text.
func Names() string {
	var names []string
	for _, h := range Agents() {
		names = append(names, h.Name)
	}
	return strings.Join(names, ", ") + ", an ACP preset, " + ACP + " with --acp, or " + Command.Name + " for any command"
}

// Named is Lookup for a name that was stored. One that this build does not know
// is taken for an agent CLI, of which only the capabilities are set.
func Named(name string) *Harness {
	if h, known := Lookup(name); known {
		return h
	}
	return &Harness{Name: name, Capabilities: agentCapabilities}
}

// Lookup finds a harness by its name or an alias.
func Lookup(name string) (*Harness, bool) {
	for _, h := range All() {
		if h.Name == name || slices.Contains(h.Aliases, name) {
			return h, true
		}
	}
	for _, h := range Bridged() {
		if h.Name == name {
			return h, true
		}
	}
	return nil, false
}

// Request is what a run asks of a CLI.
type Request struct {
	Prompt  string
	Sandbox bool
	// Raw means that the prompt does not ask for a result block.
	Raw    bool
	Model  string
	Effort string
	// Resume is the session to continue, or empty.
	Resume string
	// Extra holds each --harness-arg, or the command, where the harness takes one.
	Extra []string
	Cwd   string
	// Dirs are the further repositories of the run's space.
	Dirs []string
	// Scratch is a private folder, inside the run's, that the CLI may write to.
	Scratch string
	// Env is the environment that the CLI will get, before Launch.Env.
	Env []string
}

// Launch is how to start a CLI for a Request.
type Launch struct {
	// Args follow the executable, or are the whole command where the harness takes one.
	Args []string
	// Bridge holds the bridge's own flags, where the harness has one.
	Bridge []string
	// Env holds the NAME=value pairs to set.
	Env []string
	// Files are written into Request.Scratch first, by base name.
	Files map[string]string
	// Prompt is the exact text for stdin.
	Prompt string
	// Permission becomes the result's permission_mode_applied.
	Permission string
	// Session is the id given to a new session up front, if any.
	Session string
	// OwnSandbox is true when the CLI confines itself in a way that cannot
	// start inside ours.
	OwnSandbox bool
}

// StderrParser is a Parser for a CLI that tells some things only on stderr.
type StderrParser interface {
	// StderrLine is as Line. The two streams are not read in step.
	StderrLine(line []byte)
}

// Parser reads one CLI's stdout. Its whole state survives a round trip through
// encoding/json, which is how a run is recovered once its spool has been freed,
// and that state does not grow with the length of the stream.
type Parser interface {
	// Line takes one raw line without its newline, and does not keep it.
	Line(line []byte)
	// Progress is cheap enough to call after every read.
	Progress() stream.Progress
	// Answer is the final answer as far as it is known.
	Answer() string
	// Finish sums the run up once the stream has ended.
	Finish(stream.End) contracts.Telemetry
}
