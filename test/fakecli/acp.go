package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// acp is an agent that speaks the Agent Client Protocol. Its arguments shape the handshake:
//
//	load, resume  offer that way to continue a session
//	lost          know no earlier session
//	models        offer the model "good"
//	v2            answer with version 2
//	locked        demand a login
//	mute          answer nothing
//
// If $FAKE_ACP_LOG names a file, all that it is sent is added to that. It confirms a
// cancel with end_turn, as a real agent has been seen to.
type acp struct {
	args     []string
	requests chan gjson.Result
	promptID int64
	stop     string
	calls    int
}

// newACP returns once it has been given a prompt.
func newACP(args []string) (a *acp, prompt string) {
	a = &acp{args: args, requests: make(chan gjson.Result, 16), stop: "end_turn"}
	go a.listen()
	for request := range a.requests {
		if request.Get("method").Str == "session/prompt" {
			return a, request.Get("params.prompt.0.text").Str
		}
		if !a.has("mute") {
			a.setUp(request)
		}
	}
	os.Exit(0)
	return nil, ""
}

func (a *acp) has(arg string) bool { return slices.Contains(a.args, arg) }

func (a *acp) listen() {
	defer close(a.requests)
	in := bufio.NewReader(os.Stdin)
	for line, err := in.ReadString('\n'); err == nil; line, err = in.ReadString('\n') {
		if log, err := os.OpenFile(os.Getenv("FAKE_ACP_LOG"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
			must(log.WriteString(line))
			log.Close()
		}
		request := gjson.Parse(line)
		switch request.Get("method").Str {
		case "session/prompt":
			a.promptID = request.Get("id").Int()
		case "session/cancel":
			a.message("<<<DELEGATION_RESULT>>>\nstatus: successful\nsummary: Cancelled.\n<<<END_DELEGATION_RESULT>>>")
			a.completed("", 0, 0)
			os.Exit(0)
		}
		a.requests <- request
	}
}

func (a *acp) setUp(request gjson.Result) {
	reply := func(member string) { fmt.Printf(`{"jsonrpc":"2.0","id":%d,%s}`+"\n", request.Get("id").Int(), member) }
	switch method := request.Get("method").Str; {
	case method == "initialize" && a.has("v2"):
		reply(`"result":{"protocolVersion":2}`)
	case method == "initialize" && a.has("resume"):
		reply(`"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"resume":{}}}}`)
	case method == "initialize":
		reply(`"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":` + strconv.FormatBool(a.has("load")) + `}}`)
	case a.has("locked"):
		reply(`"error":{"code":-32000,"message":"Who are you?"}`)
	case method == "session/new" && a.has("models"):
		reply(`"result":{"sessionId":"s-1","configOptions":[{"id":"m","category":"model"}]}`)
	case method == "session/new":
		reply(`"result":{"sessionId":"s-1"}`)
	case a.has("lost"):
		reply(`"error":{"code":-32002,"message":"Resource not found"}`)
	case method == "session/load" || method == "session/resume":
		a.message("An answer from history.")
		reply(`"result":null`)
	case request.Get("params.value").Str == "good":
		reply(`"result":{}`)
	default:
		reply(`"error":{"code":-32602,"message":"Invalid params"}`)
	}
}

func (a *acp) update(members string, args ...any) int {
	return emit(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s-1","update":{"sessionUpdate":`+members+`}}}`, args...)
}

func (a *acp) begin() {}

// message sends each line as a piece, and a line with a | in it as several.
func (a *acp) message(text string) (size int) {
	for line := range strings.Lines(text) {
		for piece := range strings.SplitSeq(line, "|") {
			size += a.update(`"agent_message_chunk","content":{"type":"text","text":%s}`, piece)
		}
	}
	return size
}

func (a *acp) call(command string) {
	a.calls++
	a.update(`"tool_call","toolCallId":"c%d","kind":"execute","title":"bash","status":"pending"`, a.calls)
	a.update(`"tool_call_update","toolCallId":"c%d","status":"in_progress","rawInput":{"command":%s}`, a.calls, command)
}

func (a *acp) returned(_, output string, ok bool) {
	status := "failed"
	if ok {
		status = "completed"
	}
	a.update(`"tool_call_update","toolCallId":"c%d","status":%s,"content":[{"type":"content","content":{"text":%s}}]`, a.calls, status, output)
}

// ask makes a request that no client knows, then asks permission, and returns both replies.
func (a *acp) ask(kind string) string {
	a.calls++
	emit(`{"jsonrpc":"2.0","id":%d,"method":"vendor/extra"}`, a.promptID)
	code := (<-a.requests).Get("error.code").Raw
	emit(`{"jsonrpc":"2.0","id":"p","method":"session/request_permission","params":{"toolCall":{"toolCallId":"c%d","kind":%s,"title":"a step"},`+
		`"options":[{"optionId":"always","kind":"allow_always"},{"optionId":"no","kind":"reject_once"},`+
		`{"optionId":"yes","kind":"allow_once"},{"optionId":"switch","kind":"allow_once"}]}}`, a.calls, kind)
	return kind + " " + code + " " + (<-a.requests).Get("result.outcome.optionId").Str
}

func (a *acp) completed(_ string, tokens int, cost float64) {
	a.update(`"usage_update","used":77777,"size":99999,"cost":{"amount":%g,"currency":"USD"}`, cost)
	emit(`{"jsonrpc":"2.0","id":%d,"result":{"stopReason":%s,"usage":{"inputTokens":%d,"outputTokens":%d}}}`,
		a.promptID, a.stop, tokens, tokens/10)
}

func (a *acp) failed(message string) {
	emit(`{"jsonrpc":"2.0","id":%d,"error":{"code":-32603,"message":"Internal error","data":{"details":%s}}}`, a.promptID, message)
}
