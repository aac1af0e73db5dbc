package adapters

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"delegate/adapters/reset"
	"delegate/adapters/stream"
	"delegate/contracts"
)

// StderrLine looks for a refused model call. OpenCode sleeps for as long as the
// provider asks, which may be days, and says so only in its log.
func (p *opencodeParser) StderrLine(line []byte) {
	if !bytes.Contains(line, []byte(` message="stream error" `)) {
		return
	}
	fields := logFields(string(line))
	at, err := time.Parse(time.RFC3339, fields["timestamp"])
	// The small model only writes titles, and the run goes on without it.
	if err != nil || fields["level"] != "ERROR" || fields["small"] == "true" {
		return
	}
	text := fields["error.error"]
	if text == "" {
		text = fields["error.error.message"]
	}
	f := stream.NewFault(strings.TrimPrefix(text, "AI_APICallError: "), "", 0)
	f.At = at.UnixMilli()
	patience := f.Patience()
	// A subagent that gets over it works on unseen, so silence proves nothing.
	subagent := fields["mode"] == "subagent"
	if subagent && patience != stream.StuckPatience {
		return
	}
	p.Refusal, p.RefusalPatience, p.SubagentRefused = f, patience, subagent
	if p.Session == "" && !subagent {
		p.Session = stream.OneLine(fields["session.id"], stream.MaxNameLen)
	}
}

// asleep reports that no model call has begun since the last one was refused. It
// goes by the times in the two streams, which are not read in step.
func (p *opencodeParser) asleep() bool {
	if p.SubagentRefused && p.TaskAt >= p.Refusal.At {
		return false
	}
	return p.Refusal.At > 0 && p.Refusal.At >= p.StepAt && p.Refusal.At > p.EndedAt
}

// logFields reads a line of key=value pairs, whose values may be quoted.
func logFields(line string) map[string]string {
	fields := map[string]string{}
	for line != "" {
		key, rest, _ := strings.Cut(line, "=")
		value, next, _ := strings.Cut(rest, " ")
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			value, _ = strconv.Unquote(quoted)
			next = rest[len(quoted):]
		}
		fields[strings.TrimSpace(key)], line = value, next
	}
	return fields
}

// opencodeReset reads from the provider's own reply when its limit resets, in Unix milliseconds.
func opencodeReset(data stream.Value, f stream.Fault) int64 {
	kind := f.Classify()
	if f.At == 0 || kind != contracts.FailQuota && kind != contracts.FailRateLimit {
		return 0
	}
	said, header := time.UnixMilli(f.At), data.Get("responseHeaders.retry-after").Str
	dated, _ := time.Parse(time.RFC1123, header)
	for _, at := range []time.Time{
		reset.Find(data.Get("responseBody").Str, said, ""), reset.Find("retry after "+header+"s", said, ""), dated,
	} {
		if !at.IsZero() {
			return at.UnixMilli()
		}
	}
	return 0
}
