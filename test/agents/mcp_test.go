package agents

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"delegate/supervisor/proc"
	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// client is the SDK's client, connected to the real binary.
type client struct {
	*rig.Rig
	server   *exec.Cmd
	session  *mcp.ClientSession
	progress chan string
	called   map[string]bool
}

func connect(r *rig.Rig, flags ...string) *client { return connectAs("test", r, flags...) }

func connectAs(name string, r *rig.Rig, flags ...string) *client {
	c := &client{Rig: r, progress: make(chan string, 100), called: map[string]bool{}}
	sdk := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { c.progress <- req.Params.Message },
	})
	c.server = r.Command(append([]string{"mcp"}, flags...)...)
	var err error
	if c.session, err = sdk.Connect(context.Background(), &mcp.CommandTransport{Command: c.server}, nil); err != nil {
		r.T.Fatal(err)
	}
	r.T.Cleanup(func() { _ = c.session.Close() })
	return c
}

func (c *client) try(tool, arguments string) (text string, failed bool) {
	c.T.Helper()
	c.called[tool] = true
	result, err := c.session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		c.T.Fatalf("%s %s: %v", tool, arguments, err)
	}
	if whole, _ := json.Marshal(result); len(whole) > 20_000 {
		c.T.Errorf("%s %.200s gave %d bytes", tool, arguments, len(whole))
	}
	if !result.IsError && result.StructuredContent == nil {
		c.T.Errorf("%s has no typed output", tool)
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

// call calls a tool, and checks pairs of a gjson path and its value in the reply.
func (c *client) call(tool, arguments string, want ...string) gjson.Result {
	c.T.Helper()
	text, failed := c.try(tool, arguments)
	if failed {
		c.T.Fatalf("%s %s gave %d bytes: %.500s", tool, arguments, len(text), text)
	}
	for pair := range slices.Chunk(want, 2) {
		if got := gjson.Get(text, pair[0]); got.String() != pair[1] || !got.Exists() {
			c.T.Errorf("%s: %s is %s, want %s in %.2000s", tool, pair[0], got.Raw, pair[1], text)
		}
	}
	return gjson.Parse(text)
}

func (c *client) refused(tool, arguments, cause string) {
	c.T.Helper()
	if text, failed := c.try(tool, arguments); !failed || !strings.Contains(text, cause) {
		c.T.Errorf("%s %s gave %q, want a refusal with %q", tool, arguments, text, cause)
	}
}

func (c *client) tools() (names []string) {
	for tool, err := range c.session.Tools(context.Background(), nil) {
		if err != nil {
			c.T.Fatal(err)
		}
		names = append(names, tool.Name)
		input, _ := json.Marshal(tool.InputSchema)
		for name, property := range gjson.GetBytes(input, "properties").Map() {
			if property.Get("description").Str == "" {
				c.T.Errorf("%s: %s has no description", tool.Name, name)
			}
		}
		if output, _ := json.Marshal(tool.OutputSchema); len(gjson.GetBytes(output, "properties").Map()) == 0 {
			c.T.Errorf("%s has no output schema", tool.Name)
		}
	}
	return names
}

func id(id string, more ...string) string {
	return `{"id":"` + strings.Join(append([]string{id + `"`}, more...), ",") + "}"
}

func TestEveryTool(t *testing.T) {
	t.Parallel()
	c := connect(rig.New(t))
	c.call("doctor", `{}`, `harnesses.#(harness=="claude").condition`, "installed")

	run := c.call("start", `{"harness":"claude","task":"fake: sh echo hi > a.txt\nfake: say Made it","space":true,"verify":"test -f a.txt","constraint":["a, b"],`+
		`"output_schema":{"type":"object"}}`, "state", "running").Get("run_id").Str
	c.call("collect", id(run, `"wait":60`), "accepted", "true", "status", "successful", "dirty_paths_changed", `["a.txt"]`, "verify.0.exit_code", "0", "output.passed", "true")
	c.call("status", id(run[len(run)-6:]), "run_id", run, "state", "done")
	if answer := c.call("collect", id("last", `"answer":true`)).Get("answer").Str; !strings.HasPrefix(answer, "Made it") {
		t.Errorf("the answer is %q", answer)
	}
	if lines := c.call("logs", id(run)).Get("lines").Raw; !strings.Contains(lines, "Made it") {
		t.Errorf("the transcript is %s", lines)
	}
	if text := c.call("diff", id(run), "truncated", "false").Get("text").Str; !strings.Contains(text, "\n+hi\n") {
		t.Errorf("the patch is %q", text)
	}
	c.call("apply", id(run), "changed", `["a.txt"]`)
	if c.Read("a.txt") != "hi\n" {
		t.Error("the work was not applied")
	}
	hung := c.call("start", `{"harness":"exec","argv":["sleep","600"]}`).Get("run_id").Str
	c.call("collect", id(hung), "status", "")
	c.call("cancel", id(hung), "status", "abandoned", "provenance", "relay_aborted")
	c.call("todo", `{}`, "total_under_way", "0", "total_ready", "0")
	c.call("list", `{"limit":1}`, "runs.#.run_id", `["`+hung+`"]`, "total_runs", "2")
	steered := c.call("steer", id(c.Start("-H", "claude", "-t", "x"), `"message":"fake: say Heard."`)).Get("parent_run_id").Str
	c.call("collect", id(steered, `"wait":60`), "summary", "Heard.", "accepted", "true")

	plan, _ := json.Marshal(`{harness: claude, questions: true, tasks: {a: {gate: {question: Go on, options: [yes, no]}, prompt: "fake: sh delegate ask --question Which > answer.json"}}}`)
	c.refused("flow_start", `{"plan_text":`+string(plan)+`}`, "--dry-run")
	c.call("flow_start", `{"plan_text":`+string(plan)+`,"dry_run":true}`, "dry_run", "true", "flow_id", "", "order", `["a"]`)
	flow := c.call("flow_start", `{"plan_text":`+string(plan)+`,"live":true}`).Get("flow_id").Str
	gate := c.call("collect", id(flow, `"wait":60`), "state", "waiting").Get("gates.0.gate_id").Str
	delivery := c.call("inbox", `{"flow_id":"`+flow+`"}`, "messages.#.gate_id", `["`+gate+`"]`).Get("delivery_id").Str
	c.refused("gate_resolve", `{"gate_id":"`+gate+`","resolution":"maybe"}`, "yes, no")
	c.call("gate_resolve", `{"gate_id":"`+gate+`","resolution":"yes"}`, "resolution", "yes")
	question := c.call("inbox", `{"flow_id":"`+flow+`","ack":"`+delivery+`","wait":60}`, "messages.#.body", `["Which"]`).Get("messages.0.id").Str
	c.call("reply", `{"message_id":"`+question+`","body":"That"}`, "recipients", `["a"]`)
	c.call("collect", id(flow, `"wait":60`), "accepted", "true", "status", "successful", "paths", `["answer.json"]`)

	c.refused("work", `{"task":" "}`, "empty")
	c.Write("TODO.md", "- [ ] fake: sh touch one\n")
	const backlog = `{"backlog":"TODO.md","harness":"claude","verify":"true"`
	if plan := c.call("work", backlog+`,"dry_run":true}`).Get("plan_text").Str; !strings.Contains(plan, "touch one") {
		t.Errorf("the plan is %q", plan)
	}
	work := c.call("work", backlog+`}`).Get("flow_id").Str
	item := c.call("collect", id(work, `"wait":60`), "accepted", "true", "items.0.state", "ready").Get("items.0.short_id").Str
	work = c.call("work", `{"resume":"`+item+`","task":"fake: sh touch two"}`).Get("flow_id").Str
	c.call("collect", id(work, `"wait":60`), "accepted", "true", "items.0.paths", `["one","two"]`)
	c.refused("land", `{"ids":["`+item+`"],"verify":["false"]}`, "exited 1")
	c.call("land", `{"ids":["`+item+`"],"message":"Add two files"}`, "pieces.0.subject", "Add two files", "pieces.0.left_out", "")

	c.refused("collect", id("codex-20260131120000-a1b2c3"), "unknown run")
	c.refused("start", `{"harness":"claude","task":"x","sandbx":true}`, "sandbx")
	c.refused("start", `{"harness":"claude","task_file":"/dev/stdin"}`, "regular file")
	tools := c.tools()
	if len(tools) < 15 || slices.ContainsFunc(tools, func(name string) bool { return !c.called[name] }) {
		t.Errorf("the tools are %v, and those called %v", tools, c.called)
	}
}

func TestCollectSaysWhatWaitWouldNotAccept(t *testing.T) {
	t.Parallel()
	c := connect(rig.NewOnDisk(t))
	run := c.Start("-H", "codex", "--sandbox", "-t", "fake: sh touch written") // The stand-in lacks Codex's own sandbox.
	c.call("collect", id(run, `"wait":60`), "status", "successful", "accepted", "false", "shortfall", "it was read-only, yet the tree changed")
	c.call("collect", id(run, `"answer":true`), "accepted", "false")
}

func TestRepliesAreBounded(t *testing.T) {
	t.Parallel()
	c := connect(rig.New(t))
	run := c.Start("-H", "exec", "--", "sh", "-c", `for i in $(seq 400); do seq 300 > file-with-a-rather-long-name-$i; seq 900 | tr -d '\n'; echo; done`)
	c.call("collect", id(run, `"wait":60`), `projection.omissions.#(path=="dirty_paths_changed").total`, "400")
	c.call("collect", id(run, `"answer":true`), "projection.omissions.0.path", "answer")
	c.call("diff", id(run), "truncated", "true")
	if n := c.call("logs", id(run, `"limit":200`)).Get("lines.#").Int(); n == 0 {
		t.Error("no line is left")
	}
	// This patch is short, and long once it is escaped.
	markup := c.Start("-H", "exec", "--", "sh", "-c", `yes '""""""""""""""' | head -400 > page.html`)
	c.call("collect", id(markup, `"wait":60`), "status", "successful")
	var patch string
	for offset := "0"; offset != "null"; {
		page := c.call("diff", id(markup, `"offset":`+offset))
		patch, offset = patch+page.Get("text").Str, page.Get("next_offset").Raw
		if page.Get("truncated").Bool() == (offset == "null") {
			t.Fatalf("a page ends with %.200s", page.Raw)
		}
	}
	if patch != c.Want(0, "diff", markup).Stdout {
		t.Error("the pages do not add up to the patch")
	}
	c.refused("diff", id(markup, `"offset":-1`), "next_offset")
	// No cut of strings or lists shortens an object with many keys.
	keys := c.Start("-H", "exec", "--output-schema", c.Write("../any.json", "{}"), "--", "sh", "-c", `echo "{$(seq -f '"<%g":1,' -s '' 800)\"z\":1}"`)
	c.call("collect", id(keys, `"wait":60`), "@keys.0", "headline", "accepted", "true", `projection.omissions.#(path=="output").unit`, "bytes")
	// Every message of a batch is shown, since acknowledging takes them all.
	flow := c.Want(0, "flow", "new", "--objective", "x").Get("flow_id").Str
	for range 7 {
		c.Want(0, "send", "--flow", flow, "--subject", "long", "--body", strings.Repeat("x", 100_000))
	}
	seen := map[string]bool{}
	for batch := c.call("inbox", `{"flow_id":"`+flow+`"}`); batch.Get("messages.#").Int() > 0; {
		for _, message := range batch.Get("messages").Array() {
			seen[message.Get("id").Str] = true
		}
		batch = c.call("inbox", `{"flow_id":"`+flow+`","ack":`+batch.Get("delivery_id").Raw+`}`)
	}
	if len(seen) != 7 {
		t.Errorf("%d of 7 messages were shown", len(seen))
	}
}

func TestAWaitEndsBeforeTheClientsTimeout(t *testing.T) {
	t.Parallel()
	c := connect(rig.New(t), "--max-wait", "0.05")
	run := c.Start("-H", "exec", "--", "sleep", "600")
	if reply := c.call("collect", id(run, `"wait":"1h"`), "@keys.0", "headline", "state", "running"); reply.Get("accepted").Exists() {
		t.Errorf("a run that goes on has a verdict: %s", reply.Raw)
	}
	c.call("cancel", id(run), "@keys.0", "headline", "accepted", "false")
}

func TestALandingOutlastsItsCall(t *testing.T) {
	t.Parallel()
	c := connect(rig.New(t), "--max-wait", "0.05")
	c.Want(0, "work", "-H", "claude", "fake: sh touch one")
	check, _ := json.Marshal(`echo pass >> "$HOME/passes"; until test -e "$HOME/go"; do sleep 0.02; done`)
	arguments := `{"all":true,"verify":[` + string(check) + `]}`
	c.refused("land", arguments, "goes on")
	c.Write(filepath.Join(c.Home, "go"), "")
	text, failed := c.try("land", arguments)
	for strings.Contains(text, "goes on") {
		text, failed = c.try("land", arguments)
	}
	if passes := c.Read(filepath.Join(c.Home, "passes")); failed || gjson.Get(text, "pieces.0.commit").Str == "" || passes != "pass\n" {
		t.Errorf("it gave %s, after %q", text, passes)
	}
}

func TestCodexStartsNothingWithoutItsVariables(t *testing.T) {
	t.Parallel()
	c := connectAs("codex-mcp-client", rig.New(t))
	c.refused("start", `{"harness":"exec","argv":["true"]}`, "delegate mcp install codex")
	c.refused("flow_start", `{"live":true,"harness":"claude","blueprint":"security"}`, "delegate mcp install codex")
	c.call("list", `{}`, "total_runs", "0", "total_flows", "0")
}

func TestWaitsShowProgressAndCanBeCancelledAndRunsOutliveTheServer(t *testing.T) {
	t.Parallel()
	c := connect(rig.New(t))
	run := c.call("start", `{"harness":"codex","task":"fake: await ../go"}`).Get("run_id").Str
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-c.progress
		cancel()
	}()
	params := &mcp.CallToolParams{Name: "collect", Arguments: json.RawMessage(id(run, `"wait":100`))}
	params.SetProgressToken("wait")
	if _, err := c.session.CallTool(ctx, params); !errors.Is(err, context.Canceled) {
		t.Fatalf("the wait ended with %v", err)
	}
	c.call("status", id(run), "state", "running")
	// The server ends by itself only if that wait has ended; a kill would be an error here.
	if err := c.session.Close(); err != nil {
		t.Fatal(err)
	}
	c.Write("../go", "")
	c.Want(0, "wait", run)
}

func TestSandboxOnly(t *testing.T) {
	t.Parallel()
	c := connect(rig.NewOnDisk(t), "--sandbox-only")
	if tools := c.tools(); slices.Contains(tools, "apply") || len(tools) != 14 {
		t.Errorf("the tools are %v", tools)
	}
	for arguments, cause := range map[string]string{
		`"sandbox":false`: "leave sandbox on", `"bypass":true`: "bypass", `"verify":["touch made"]`: "verify",
		`"space":true,"setup":"touch made"`: "setup", `"harness_arg":["--x"]`: "harness_arg", `"allow_commit":true`: "allow_commit",
		`"allow_write":"."`: "allow_write", `"space":true,"teardown":"touch made"`: "teardown",
		`"Verify":["touch made"]`: "Verify", `"on":"build"`: `"on"`,
	} {
		c.refused("start", `{"harness":"claude","task":"x",`+arguments+`}`, cause)
	}
	c.refused("start", `{"harness":"exec","argv":["touch","made"]}`, "argv")
	c.refused("start", `{"harness":"exec","task":"x"}`, "exec runs any command")
	for _, plan := range []string{
		`{tasks: {a: {prompt: x}}}`, `{tasks: {a: {argv: [touch, made], sandbox: true}}}`, `{verify: touch made, tasks: {a: {prompt: x, sandbox: true}}}`,
		`{setup: touch made, tasks: {a: {prompt: x, sandbox: true}}}`, `{tasks: {a: {prompt: x, sandbox: true, verify: touch made}}}`,
		`{teardown: touch made, tasks: {a: {prompt: x, sandbox: true}}}`,
	} {
		c.refused("flow_start", `{"live":true,"harness":"claude","plan_text":"`+plan+`"}`, "only read-only")
	}
	c.call("list", `{}`, "total_runs", "0", "total_flows", "0")

	// A resume cannot smuggle in what its parent was allowed.
	checked := c.Start("-H", "claude", "-t", "x", "--verify", "true")
	writer := c.Start("-H", "claude", "-t", "x")
	c.Want(0, "wait", checked, writer)
	c.refused("start", `{"resume":"`+checked+`","task":"x"}`, "would inherit")
	c.refused("steer", id(writer, `"message":"x"`), "only a read-only run")
	reader := c.Start("-H", "claude", "-t", "x", "--sandbox")
	c.refused("steer", id(reader, `"message":"x","rewind":true`), "not rewound")
	c.call("steer", id(reader, `"message":"x"`))
	c.call("collect", id(reader, `"wait":60`), "permission_requested", "sandbox", "accepted", "true")
	for _, arguments := range []string{`{"resume":"` + writer + `","task":"x"}`, `{"harness":"codex","task":"x"}`} {
		c.call("collect", id(c.call("start", arguments).Get("run_id").Str, `"wait":60`), "permission_requested", "sandbox")
	}
	c.refused("flow_start", `{"live":true,"harness":"claude","blueprint":"security","memory":"m"}`, "only read-only")
	flow := c.call("flow_start", `{"live":true,"harness":"claude","blueprint":"security"}`).Get("flow_id").Str
	c.call("collect", id(flow, `"wait":60`), "status", "successful")

	// Nor can it let a writer through a gate.
	flow = c.Want(0, "flow", "new", "--objective", "x").Get("flow_id").Str
	c.Want(0, "task", "add", flow, "a", "--prompt", "x")
	gate := c.Want(0, "gate", "open", flow, "a", "--question", "Go?").Get("gate_id").Str
	c.refused("gate_resolve", `{"gate_id":"`+gate+`","resolution":"yes"}`, "only read-only")
	if _, err := os.Stat(filepath.Join(c.Repo, "made")); err == nil {
		t.Error("a command was run")
	}
}

func TestTypingAtTheServerSaysWhatItIsFor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	cmd := r.Command("mcp")
	cmd.Stdin = strings.NewReader("help\n")
	if out := r.Exec(cmd); out.Code != 2 || out.Get("error.code").Int() != -32700 || !strings.Contains(out.Stderr, "an MCP client is to start") {
		t.Error(out)
	}
}

func TestAConfigDoesNotWidenSandboxOnly(t *testing.T) {
	t.Parallel()
	c := connect(rig.NewOnDisk(t), "--sandbox-only")
	c.Write(".delegate.yaml", `{defaults: {agent: loose, space: true, setup: "false", verify: "false"},
  agents: {loose: {harness: claude, sandbox: false, verify: "false", allow_write: .}, other: {acp: [touch, made]}}}`)
	c.refused("start", `{"task":"x"}`, "not trusted")
	c.Want(0, "config", "trust")
	c.refused("start", `{"agent":"other","task":"x"}`, "only read-only")
	c.refused("flow_start", `{"live":true,"plan_text":"{tasks: {a: {prompt: x, sandbox: true, fallback: other}}}"}`, "only read-only")
	run := c.call("start", `{"task":"x"}`).Get("run_id").Str
	c.call("collect", id(run, `"wait":60`), "status", "successful", "permission_requested", "sandbox")
	if started := c.call("start", `{"task":"x","space":false}`); started.Get("space").Exists() {
		t.Errorf("space: false gave %s", started.Raw)
	} else {
		c.Want(0, "wait", started.Get("run_id").Str)
	}
	flow := c.call("flow_start", `{"live":true,"plan_text":"{tasks: {a: {prompt: x, sandbox: true}}}"}`).Get("flow_id").Str
	c.call("collect", id(flow, `"wait":60`), "status", "successful")
}

func TestTheKernelHoldsSandboxOnlyRuns(t *testing.T) {
	t.Parallel()
	if _, err := proc.Confinement(); err != nil {
		t.Skip(err)
	}
	c := connect(rig.NewOnDisk(t), "--sandbox-only")
	loose := c.Start("-H", "claude", "-t", "x", "--sandbox", "--confine=false")
	c.Want(0, "wait", loose)
	task := "fake: sh touch " + c.Root + "/made || true"
	for _, started := range []string{
		c.call("start", `{"harness":"claude","confine":false,"task":"`+task+`"}`).Get("run_id").Str,
		c.call("start", `{"resume":"`+loose+`","task":"`+task+`"}`).Get("run_id").Str,
		c.call("flow_start", `{"live":true,"harness":"claude","plan_text":"{tasks: {a: {sandbox: true, prompt: '`+task+`'}}}"}`).Get("flow_id").Str,
	} {
		c.call("collect", id(started, `"wait":60`), "status", "successful")
	}
	if _, err := os.Stat(filepath.Join(c.Root, "made")); err == nil {
		t.Error("an agent wrote")
	}
}

func TestASignalEndsTheServerThoughACallWaits(t *testing.T) {
	t.Parallel()
	c := connect(rig.New(t))
	run := c.Start("-H", "exec", "--", "sleep", "600")
	go func() {
		<-c.progress
		_ = c.server.Process.Signal(syscall.SIGTERM) // Otherwise the call outlasts the rig's patience.
	}()
	params := &mcp.CallToolParams{Name: "collect", Arguments: json.RawMessage(id(run, `"wait":"1h"`))}
	params.SetProgressToken("wait")
	_, _ = c.session.CallTool(t.Context(), params) // It may get a last reply, or none.
	if _ = c.session.Wait(); c.server.ProcessState == nil || !c.server.ProcessState.Success() {
		t.Errorf("the server ended with %v", c.server.ProcessState)
	}
	c.Want(0, "cancel", run)
}
