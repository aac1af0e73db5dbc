package agents

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/journal"
	"delegate/test/rig"
)

// talk starts a server, and returns a function that sends it a line and reads the
// reply. No client stands between to round a number or to refuse a line.
func talk(r *rig.Rig) func(line string) gjson.Result {
	cmd := r.Command("mcp")
	in, _ := cmd.StdinPipe() // Start fails if these did.
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		r.T.Fatal(err)
	}
	r.T.Cleanup(func() {
		in.Close()
		if err := cmd.Wait(); err != nil {
			r.T.Error(err)
		}
	})
	replies := bufio.NewReader(out)
	say := func(line string) gjson.Result {
		r.T.Helper()
		_, _ = io.WriteString(in, line+"\n") // Then there is no reply either.
		reply, err := replies.ReadString('\n')
		if err != nil {
			r.T.Fatalf("no reply to %.200s: %v", line, err)
		}
		return gjson.Parse(reply)
	}
	say(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	return say
}

func toolCall(name, arguments string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}}`
}

func TestValuesPassUnchanged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	say := talk(r)
	const schema = `{"type":"object","properties":{"z":{"type":"integer","maximum":18446744073709551615,"description":"<a&b> é😀"},"a":{"minimum":0.10}}}`
	const numbers = `{"z":9007199254740993,"a":1.10,"m":[0.1234567890123456789012,1e2,-0],`
	const output = numbers + `"text":"<a&b> é😀 \u0001"}`
	id := say(toolCall("start", fmt.Sprintf(`{"harness":"claude","task":%q,"timeout":"1h30m","output_schema":%s}`, "fake: output "+output, schema))).Get("result.structuredContent.run_id").Str
	result := say(toolCall("collect", `{"id":"`+id+`","wait":"1m","max_items":40.0}`)).Get("result")
	for _, reply := range []gjson.Result{result.Get("structuredContent"), gjson.Parse(result.Get("content.0.text").Str)} {
		if got := reply.Get("output"); !strings.HasPrefix(got.Raw, numbers) || got.Get("text").Str != "<a&b> é😀 \x01" {
			t.Errorf("the output is %s", got)
		}
	}
	if prompt := r.Read(filepath.Join(r.Runs, id, journal.PromptFile)); !strings.Contains(prompt, schema) {
		t.Errorf("the prompt is %s", prompt)
	}
	if got := gjson.Get(r.Read(filepath.Join(r.Runs, id, "meta.json")), "timeout_ms").Int(); got != 5400_000 {
		t.Errorf("the timeout is %d ms", got)
	}
}

func TestNoBadRequestEndsTheServer(t *testing.T) {
	t.Parallel()
	say := talk(rig.New(t))
	for _, c := range [][3]string{
		{"help", "null", "not JSON-RPC"},
		{`{"jsonrpc":"2.0","id":"a","method":"ping"} {}`, `"a"`, "not JSON-RPC"},
		{`{"jsonrpc":"2.0","id":3,"method":`, "3", "not JSON-RPC"},
		{"\xff\x00", "null", "not JSON-RPC"},
		{strings.Repeat("[", 1<<20), "null", "not JSON-RPC"},
		{`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`, "null", "no batches"},
		{`5`, "null", "-32600"},
		{`{"id":4,"method":"ping"}`, "4", "version"},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", "invalid ID"},
		{`{"jsonrpc":"2.0","id":5,"method":6}`, "5", "-32600"},
		{`{"jsonrpc":"2.0","id":6,"method":"tools/call"}`, "6", "params"},
		{`{"jsonrpc":"2.0","id":6,"method":"tools/call","params":[]}`, "6", "error"},
		{toolCall("nothing", `{}`), "7", "unknown tool"},
		{toolCall("list", `[1]`), "7", "not an object"},
		{toolCall("status", `null`), "7", "id is missing"},
		{toolCall("status", `{"id":5}`), "7", "give a string"},
		{toolCall("list", `{"limit":1e99}`), "7", "a whole number"},
		{toolCall("list", `{"here":"yes"}`), "7", "true or false"},
		{toolCall("collect", `{"id":"last","wait":-1}`), "7", "not negative"},
		{toolCall("inbox", `{"flow_id":"last","wait":true}`), "7", "30m"},
		{toolCall("start", `{"harness":"exec","argv":["true",null]}`), "7", "a list of strings"},
		{toolCall("start", `{"harness":"exec","argv":"true"}`), "7", "a list of strings"},
	} {
		if reply := say(c[0]); reply.Get("id").Raw != c[1] || !strings.Contains(reply.Raw, c[2]) {
			t.Errorf("%.100s gave %s, want the id %s and %q", c[0], reply, c[1], c[2])
		}
	}
	if reply := say("\r\n" + toolCall("list", `null`) + "\r"); reply.Get("result.structuredContent.total_runs").Raw != "0" {
		t.Error(reply)
	}
}
