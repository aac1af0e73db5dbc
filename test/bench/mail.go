//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

func init() {
	register("mail-wake", benchMailWake)
	register("mail-send", benchMailSend)
}

func (w *world) newFlow() string {
	return gjson.Get(w.delegate("flow", "new", "--objective", "Carry mail"), "flow_id").Str
}

// send posts to the coordinator, and returns the message's id.
func (w *world) send(flow string) string {
	return gjson.Get(w.delegate("send", "--flow", flow, "--subject", "Progress", "--body", "The parser is done."), "id").Str
}

// timeWake runs from the start of `send` to the waiter's own exit.
func (w *world) timeWake(flow string, sender *world) time.Duration {
	var out bytes.Buffer
	waiter := w.command(w.binary, "inbox", flow, "--wait", "600")
	waiter.Stdout = &out
	check(waiter.Start())
	time.Sleep(100 * time.Millisecond)
	var id string
	took := timed(func() { id = sender.send(flow); check(waiter.Wait()) })
	if gjson.Get(out.String(), "messages.0.id").Str != id {
		check(fmt.Errorf("the waiter did not get %s: %s", id, &out))
	}
	_ = w.command(w.binary, "inbox", flow, "--ack", gjson.Get(out.String(), "delivery_id").Str).Run() // It exits 3; the next round shows a failure.
	return took
}

func benchMailWake(w *world) []row {
	flow := w.newFlow()
	w.delegate("task", "add", flow, "worker", "--", "sleep", "600")
	run := gjson.Get(w.delegate("start", "--flow", flow, "--task-id", "worker"), "run_id").Str
	defer w.delegate("cancel", flow)
	worker := w.with("DELEGATE_FLOW_ID="+flow, "DELEGATE_TASK_ID=worker", "DELEGATE_RUN_ID="+run)
	t := medians(w.rounds, func() time.Duration { return w.timeWake(flow, w) }, func() time.Duration { return w.timeWake(flow, worker) }, w.node())
	return []row{
		ratioRow("The start of `send` to the exit of a waiting `inbox`", t[0], "node", t[2], 0.6),
		ratioRow("The same from a worker, through its outbox", t[1], "node", t[2], 0.6),
	}
}

func benchMailSend(w *world) []row {
	const messages = 10_000
	full := w.newFlow()
	model, path := w.send(full), filepath.Join(w.runs, "flows", full, "mail.jsonl")
	line := string(must(os.ReadFile(path)))
	var lines strings.Builder
	for i := range messages {
		lines.WriteString(strings.Replace(line, model, fmt.Sprintf("%s%012x", model[:len(model)-12], i), 1))
	}
	write(path, lines.String())
	syscall.Sync()
	if held := gjson.Get(w.delegate("inbox", full, "--all"), "messages.#").Int(); held != messages {
		check(fmt.Errorf("the flow holds %d messages, not %d", held, messages))
	}
	t := medians(w.rounds, func() time.Duration { return timed(func() { w.send(full) }) }, func() time.Duration {
		empty := w.newFlow()
		return timed(func() { w.send(empty) })
	})
	return []row{ratioRow("`send` into a flow of 10,000 messages", t[0], "into an empty one", t[1], 3)}
}
