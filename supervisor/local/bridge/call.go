package bridge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/adapters/acp"
	"delegate/adapters/stream"
	"delegate/contracts"
)

const resourceNotFound = -32002

// call sends a request, and serves the agent until it has replied.
func (b *bridge) call(method string, p params) (stream.Value, error) {
	b.lastID++
	id := strconv.Itoa(b.lastID)
	b.agent.send(message{ID: json.RawMessage(id), Method: method, Params: encode(p)})
	var overdue, unconfirmed <-chan time.Time
	if !b.prompting {
		overdue = time.After(setupTimeout)
	}
	for {
		select {
		case line, open := <-b.agent.lines:
			if !open {
				return stream.Value{}, b.died(method)
			}
			reply := b.receive(line)
			if reply.Get("id").String() != id {
				continue
			}
			if e := reply.Get("error"); e.IsObject() || stream.IsString(e) {
				return stream.Value{}, b.refusal(method, e)
			}
			return reply.Get("result"), nil
		case <-b.signals:
			b.cancelled, b.signals = true, nil
			if !b.prompting {
				return stream.Value{}, cancelled()
			}
			b.agent.send(message{Method: "session/cancel", Params: encode(params{Session: b.session})})
			unconfirmed = time.After(cancelTimeout)
		case <-unconfirmed:
			return stream.Value{}, cancelled()
		case <-overdue:
			return stream.Value{}, failed(contracts.FailUsage, fmt.Sprintf("the agent did not answer %s in %v; "+
				"check that its command starts it in ACP mode, and that it is logged in", method, setupTimeout))
		}
	}
}

func cancelled() *failure { return &failure{Type: acp.Ended, Name: "cancelled"} }

func (b *bridge) died(method string) *failure {
	if b.cancelled {
		return cancelled()
	}
	how, code := b.agent.death()
	b.exitCode = code
	return &failure{Type: acp.Died, Text: fmt.Sprintf("the agent %s before it answered %s", how, method)}
}

// refusal reads an error reply, whose cause may be in its code, its message or its data.
func (b *bridge) refusal(method string, e stream.Value) *failure {
	if b.cancelled {
		return cancelled()
	}
	f := &failure{Type: acp.Error, Code: e.Get("code").Int(), Text: cmp.Or(e.Get("message").Str, e.Str, "an error with no message")}
	f.Text = strings.Join(append([]string{f.Text}, details(e.Get("data"))...), ": ")
	if !b.prompting {
		f.Text = method + " failed: " + f.Text
	}
	if b.resume != "" && b.session == "" && f.Code == resourceNotFound {
		f.Kind, f.Text = string(contracts.FailUsage), f.Text+"; the agent has lost the session, so start a new run"
	}
	return f
}

// details reads an error's data, which has no set shape. Its texts come first, as they may begin with an HTTP status.
func details(data stream.Value) []string {
	var texts, others []string
	for key, value := range data.All() {
		if stream.IsString(value) {
			texts = append(texts, value.Str)
		} else if value.String() != "" {
			others = append(others, strings.TrimSpace(key.Str+" "+value.Raw))
		}
	}
	return append(texts, others...)
}

// receive deals with one line, and returns it if it is a reply.
func (b *bridge) receive(line []byte) (reply stream.Value) {
	m, _ := stream.Record(line)
	method, id := m.Get("method").Str, m.Get("id")
	isReply := method == "" && id.String() != "" && (m.Get("result").Exists() || m.Get("error").Exists())
	switch {
	case !stream.Whole(m) || method == "" && !isReply:
		b.updates.write(acp.Record{Type: acp.Noise, Text: string(line)})
	case isReply:
		return m
	case method == "session/request_permission" && id.Exists():
		b.agent.send(message{ID: json.RawMessage(id.Raw), Result: encode(permissionReply{b.permit(m.Get("params"))})})
	case id.Exists():
		b.agent.send(message{ID: json.RawMessage(id.Raw), Error: &wireError{methodNotFound, "Method not found"}})
	case method == "session/update" && b.prompting && cmp.Or(m.Get("params.sessionId").Str, b.session) == b.session:
		b.updates.take(m.Get("params.update"))
	case b.prompting:
		b.updates.showLife()
	}
	return reply
}

// permit answers a request for permission. Options are chosen by their kind, as
// their ids are each agent's own. A lasting one comes last: it may be saved in the user's settings.
func (b *bridge) permit(request stream.Value) permissionOutcome {
	if b.cancelled {
		return permissionOutcome{Outcome: "cancelled"}
	}
	call := b.updates.track(request.Get("toolCall"))
	b.updates.announce(call)
	wanted := []string{"allow_once", "allow_always"}
	if b.readOnly && !slices.Contains([]string{"read", "search", "think"}, call.kind) {
		wanted = []string{"reject_once"}
	}
	outcome := permissionOutcome{Outcome: "cancelled"}
	for _, kind := range wanted {
		if option := request.Get(`options.#(kind=="` + kind + `").optionId`).Str; option != "" {
			outcome = permissionOutcome{Outcome: "selected", Option: option}
			break
		}
	}
	if outcome.Option == "" || strings.HasPrefix(wanted[0], "reject") {
		b.updates.print(acp.Record{Type: acp.Refused, Text: call.text()})
	}
	return outcome
}
