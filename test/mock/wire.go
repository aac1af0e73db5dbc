package mock

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// wireFor picks the protocol by the endpoint.
func wireFor(path string) func(events, reply) {
	switch {
	case path == "v1/messages":
		return anthropicMessages
	case path == "v1/responses":
		return openAIResponses
	case path == "v1/chat/completions" || path == "chat/completions":
		return openAIChat
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return geminiContent
	}
	return nil
}

// events writes server-sent events.
type events struct{ w io.Writer }

func (e events) data(format string, args ...any) { fmt.Fprintf(e.w, "data: "+format+"\n\n", args...) }

// typed sends an event that names its type twice; members are the rest of its object.
func (e events) typed(kind, members string, args ...any) {
	fmt.Fprintf(e.w, "event: %s\n", kind)
	e.data(`{"type":"`+kind+`"`+members+`}`, args...)
}

func encode(v any) string {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(b)
}

// pieces splits text as a model streams it: in two at least, and none very long.
func pieces(text string) (all []string) {
	runes := []rune(text)
	for size := min((len(runes)+1)/2, 4096); len(runes) > 0; runes = runes[min(size, len(runes)):] {
		all = append(all, encode(string(runes[:min(size, len(runes))])))
	}
	return all
}

// stop picks a protocol's word for how the reply ends.
func (r reply) stop(done, tool, length string) string {
	switch {
	case r.cut:
		return length
	case r.call != nil:
		return tool
	}
	return done
}

func anthropicMessages(e events, r reply) {
	u := r.usage
	e.typed("message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":%q,"content":[],"stop_reason":null,`+
		`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}}`,
		r.id, r.model, u.Fresh, u.CacheRead, u.CacheWrite)
	index := 0
	if r.text != "" {
		e.typed("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
		for _, piece := range pieces(r.text) {
			e.typed("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":%s}`, piece)
		}
		e.typed("content_block_stop", `,"index":0`)
		index++
	}
	if r.call != nil {
		e.typed("content_block_start", `,"index":%d,"content_block":{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, index, r.id, r.call.name)
		e.typed("content_block_delta", `,"index":%d,"delta":{"type":"input_json_delta","partial_json":%s}`, index, encode(encode(r.call.args)))
		e.typed("content_block_stop", `,"index":%d`, index)
	}
	e.typed("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d,"output_tokens_details":{"thinking_tokens":%d}}`,
		r.stop("end_turn", "tool_use", "max_tokens"), u.Output, u.Reasoning)
	e.typed("message_stop", "")
}

func openAIResponses(e events, r reply) {
	e.typed("response.created", `,"response":{"id":"resp_%s"}`, r.id)
	if r.text != "" {
		e.typed("response.output_item.done", `,"item":{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%s}]}`, r.id, encode(r.text))
	}
	if r.call != nil {
		// Codex's default model reaches its tools through JavaScript.
		code := fmt.Sprintf("text(await tools.%s(%s));", r.call.name, encode(r.call.args))
		e.typed("response.output_item.done", `,"item":{"type":"custom_tool_call","call_id":"call_%s","name":"exec","input":%s}`, r.id, encode(code))
	}
	u, details := r.usage, ""
	if r.cut {
		details = `"incomplete_details":{"reason":"max_output_tokens"},`
	}
	e.typed(r.stop("response.completed", "response.completed", "response.incomplete"),
		`,"response":{"id":"resp_%s",%s"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`+
			`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}}`,
		r.id, details, u.Input(), u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, u.Total())
}

func addFilePatch(path, content string) string {
	added := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
	return "*** Begin Patch\n*** Add File: " + path + "\n+" + added + "\n*** End Patch\n"
}

func openAIChat(e events, r reply) {
	chunk := func(members string, args ...any) {
		e.data(`{"id":"chatcmpl-%s","object":"chat.completion.chunk","model":%q,%s}`, r.id, r.model, fmt.Sprintf(members, args...))
	}
	for _, piece := range pieces(r.text) {
		chunk(`"choices":[{"index":0,"delta":{"role":"assistant","content":%s}}]`, piece)
	}
	if r.call != nil {
		chunk(`"choices":[{"index":0,"delta":{"role":"assistant","tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%q,"arguments":%s}}]}}]`,
			r.id, r.call.name, encode(encode(r.call.args)))
	}
	chunk(`"choices":[{"index":0,"delta":{},"finish_reason":%q}]`, r.stop("stop", "tool_calls", "length"))
	u := r.usage
	chunk(`"choices":[],"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`+
		`"completion_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`,
		u.Input(), u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, u.Total())
	e.data("[DONE]")
}

func geminiContent(e events, r reply) {
	var parts []string
	for _, piece := range pieces(r.text) {
		parts = append(parts, `{"text":`+piece+`}`)
	}
	if r.call != nil {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, r.call.name, encode(r.call.args)))
	}
	last := ""
	for _, part := range parts {
		if last != "" {
			e.data(`{"candidates":[{"content":{"role":"model","parts":[%s]}}]}`, last)
		}
		last = part
	}
	u := r.usage
	e.data(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":%q}],"usageMetadata":{"promptTokenCount":%d,`+
		`"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"thoughtsTokenCount":%d,"totalTokenCount":%d}}`,
		last, r.stop("STOP", "STOP", "MAX_TOKENS"), u.Input(), u.CacheRead, u.Output-u.Reasoning, u.Reasoning, u.Total())
}
