// Package mcpserver serves delegate's Service as MCP tools.
package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// Options say what a server offers.
type Options struct {
	// SandboxOnly allows only read-only agent runs.
	SandboxOnly bool
	// MaxWait bounds the wait of one call.
	MaxWait time.Duration
	// EnvListed says that the client's entry names the variables to pass on.
	EnvListed bool
	// Usage returns what the help says of a command's flag, so that both say the same.
	Usage func(command, flag string) string
}

// DefaultMaxWait is inside the shortest timeout that clients have for a call, which is 60 s.
const DefaultMaxWait = 50 * time.Second

const instructions = `delegate supervises other coding agents for you, and measures what they did.
Call work for a change, or start for one run; then collect with wait until the reply has accepted. Runs outlive this server.
The agent sees only your task text, so make it complete.
Believe accepted, status, status_provenance and dirty_paths_changed, which are measured, before summary, which is the agent's claim.
Agents may write anything unless you give sandbox. Give space to keep the user's files untouched until you call apply.`

// Serve answers on stdin and stdout until the client goes or ctx ends.
func Serve(ctx context.Context, service *supervisor.Service, o Options) error {
	s := &server{service: service, Options: o, landings: landings{asked: map[string]*landing{}}}
	defer s.landings.stop()
	about := &mcp.Implementation{Name: "delegate", Version: contracts.ThisBuild().Version}
	mcpServer := mcp.NewServer(about, &mcp.ServerOptions{Instructions: instructions})
	for _, t := range s.tools() {
		if err := s.add(mcpServer, t); err != nil {
			return fmt.Errorf("the tool %s: %w", t.name, err)
		}
	}
	mcpServer.AddReceivingMiddleware(survive)
	return mcpServer.Run(ctx, stdio(ctx))
}

// survive keeps a panic to the request that caused it, since others may be waiting.
func survive(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if fault := recover(); fault != nil {
				fmt.Fprintf(os.Stderr, "panic: %v\n%s", fault, debug.Stack())
				result, err = nil, fmt.Errorf("%s failed inside delegate: %v", method, fault)
			}
		}()
		return next(ctx, method, req)
	}
}

// ToolArguments lists each tool's arguments.
func ToolArguments() map[string][]string {
	all := map[string][]string{}
	for _, t := range (&server{}).tools() {
		all[t.name] = t.arguments
	}
	return all
}

type server struct {
	Options
	service  *supervisor.Service
	landings landings
}

// tool is one row of the table of tools.
type tool struct {
	name, description string
	// command is the one whose flags its arguments are named after.
	command  string
	readOnly bool
	// starts is set where runs get the server's environment.
	starts bool
	// allowed, if set, are the only arguments offered.
	allowed   []string
	arguments []string
	input     func() (*jsonschema.Schema, error)
	// output has a schema for each shape that the reply can take.
	output []func() (*jsonschema.Schema, error)
	call   func(context.Context, json.RawMessage) (json.RawMessage, error)
}

// typed fills in a tool from its handler's argument type.
func typed[In any](t tool, handle func(context.Context, In) (json.RawMessage, error)) tool {
	t.arguments, t.input = contracts.Keys[In](), schemaOf[In]
	t.call = func(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return nil, contracts.Refusef("the arguments cannot be read: %v", err)
		}
		return handle(ctx, in)
	}
	return t
}

// targeted is typed for a tool that acts on one run or flow, whose full id the handler
// gets. Only a tool that reads takes `last`.
func targeted[In interface{ givenID() string }](s *server, t tool, handle func(context.Context, string, In) (json.RawMessage, error)) tool {
	return typed(t, func(ctx context.Context, in In) (json.RawMessage, error) {
		id, err := s.service.Resolve(in.givenID(), t.readOnly)
		if err != nil {
			return nil, err
		}
		return handle(ctx, id, in)
	})
}

func (s *server) add(to *mcp.Server, t tool) error {
	input, err := t.inputSchema(s.Usage)
	if err != nil {
		return err
	}
	output, err := t.outputSchema()
	if err != nil {
		return err
	}
	to.AddTool(&mcp.Tool{
		Name: t.name, Description: t.description, InputSchema: input, OutputSchema: output,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.readOnly},
	}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		defer reportProgress(ctx, req)()
		arguments, err := checkArguments(input, req.Params.Arguments)
		if err == nil && t.starts {
			err = s.checkEnvironment(req.ClientInfo())
		}
		var reply json.RawMessage
		if err == nil {
			reply, err = t.call(ctx, arguments)
		}
		if err != nil {
			text := &mcp.TextContent{Text: plaintext.OneLine(err.Error(), maxError)}
			return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{text}}, nil
		}
		return &mcp.CallToolResult{StructuredContent: reply, Content: []mcp.Content{&mcp.TextContent{Text: string(reply)}}}, nil
	})
	return nil
}

// checkEnvironment refuses work that would go without its keys and proxies, into another
// runs folder than the user's, and free of the limit on depth.
func (s *server) checkEnvironment(client *mcp.Implementation) error {
	if s.EnvListed || client == nil || client.Name != "codex-mcp-client" {
		return nil
	}
	return contracts.Refusef("Codex hides keys, proxies and delegate's own variables from this server, so nothing was started; " +
		"have the user run `delegate mcp install codex`, which lists them in the server's entry, and then restart Codex")
}

// reportProgress tells a client that asked for it that a call is still waiting,
// which in some clients also keeps the timeout off.
func reportProgress(ctx context.Context, req *mcp.CallToolRequest) (stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	return view.Repeat(250*time.Millisecond, 5*time.Second, func(waited time.Duration) {
		// A client that has gone ends the call too.
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: token, Progress: waited.Seconds(),
			Message: fmt.Sprintf("%s has waited %.0f s", req.Params.Name, waited.Seconds()),
		})
	})
}
