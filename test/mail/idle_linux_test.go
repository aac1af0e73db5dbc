package mail

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"delegate/test/rig"
)

// waiter is a command that is left waiting.
type waiter struct {
	*exec.Cmd
	stdout bytes.Buffer
	stderr string
	// stirred is when it last ran, and rest the longest that it has not.
	switches string
	stirred  time.Time
	rest     time.Duration
}

// look reads how often the kernel has switched to each of its threads.
func (w *waiter) look() {
	var switches strings.Builder
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", w.Process.Pid))
	for _, path := range threads {
		status, _ := os.ReadFile(path)
		for line := range strings.Lines(string(status)) {
			if strings.Contains(line, "ctxt_switches") {
				switches.WriteString(line)
			}
		}
	}
	if now := switches.String(); now != w.switches || now == "" {
		w.switches, w.stirred = now, time.Now()
	}
	w.rest = max(w.rest, time.Since(w.stirred))
}

// This takes one heartbeat's time, 15 s, and next to no processor.
func TestAnIdleWaiterSleepsUntilItsHeartbeat(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	flow := newFlow(r)
	worker, _ := hire(r, flow, "asker")
	defer r.Run("cancel", flow)
	question := worker.Want(3, "ask", "--question", "Well?", "--wait", "0").Get("message_id").Str
	waiters := []*waiter{
		{Cmd: r.Command("inbox", flow, "--wait", "600", "--types", "escalation")},
		{Cmd: worker.Command("inbox", "--wait", "600", "--types", "escalation")},
		{Cmd: worker.Command("ask", "--resume", question)},
	}
	for _, w := range waiters {
		file, err := os.CreateTemp(r.Root, "stderr")
		if err == nil {
			defer file.Close()
			w.stderr, w.Stdout, w.Stderr = file.Name(), &w.stdout, file
			err = w.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	r.Until("each has beaten", func() bool {
		all := true
		for _, w := range waiters {
			w.look()
			all = all && strings.HasSuffix(r.Read(w.stderr), "\n")
		}
		return all
	})
	r.Want(0, "reply", question, "--body", "Yes.")
	r.Want(0, "send", "--flow", flow, "--type", "escalation", "--subject", "Wake up")
	r.Want(0, "send", "--flow", flow, "--type", "escalation", "--subject", "Wake up", "--to", "asker")
	for _, w := range waiters {
		if err := w.Wait(); err != nil || !gjson.Valid(w.stdout.String()) || strings.Contains(w.stdout.String(), "heartbeat") {
			t.Errorf("%q: %v, with the output %s", w.Args[1:], err, &w.stdout)
		}
		if beat, _, _ := strings.Cut(r.Read(w.stderr), "\n"); !gjson.Get(beat, "heartbeat").Bool() || gjson.Get(beat, "waited_s").Int() < 15 {
			t.Errorf("%q wrote %q, not a heartbeat after 15 s", w.Args[1:], beat)
		}
		if w.rest < 5*time.Second {
			t.Errorf("%q polls: it never slept for more than %v", w.Args[1:], w.rest)
		}
		t.Logf("%q did not run for %v", w.Args[1:], w.rest.Round(100*time.Millisecond))
	}
}
