package notify

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/proc"
)

func notifier(dir, command string) *Notifier {
	return New(journal.Folder(dir), &contracts.FlowMeta{FlowID: "flow", Cwd: dir, Plan: contracts.Plan{Notify: command}})
}

func backlog(size int) *contracts.Flow {
	r := &contracts.Flow{State: contracts.Running}
	for i := range size {
		r.Items = append(r.Items, contracts.ItemReport{ID: fmt.Sprint("flow.", i), State: contracts.ItemQueued})
	}
	return r
}

func end(items []contracts.ItemReport, state contracts.ItemState, reason string) {
	for i := range items {
		items[i].Ended, items[i].State, items[i].Reason = true, state, contracts.OrNull(reason)
	}
}

// expect has a supervisor tell of r, and checks what the command has been told in all.
func expect(t *testing.T, n *Notifier, r *contracts.Flow, want ...string) {
	t.Helper()
	n.Tell(r)
	n.Wait()
	notices, _ := journal.Replay[printed.Notice](n.meta.Cwd + "/told")
	var got []string
	for _, notice := range notices {
		got = append(got, fmt.Sprint(notice.Event, " ", notice.State, " ", len(notice.ItemIDs)))
	}
	if !slices.Equal(got, want) {
		t.Errorf("it told %q, want %q; %s", got, want, Failure(journal.Folder(n.meta.Cwd)))
	}
}

const keep = `tr -d '\n' >>told; echo >>told`

func TestEachThingIsToldOnceAcrossSupervisors(t *testing.T) {
	dir, r := t.TempDir(), backlog(2)
	end(r.Items[:1], contracts.ItemReady, "")
	r.Gates = []contracts.Gate{{GateID: "gate"}}
	expect(t, notifier(dir, keep), r, "item ready 1", "gate needs_you 0")
	end(r.Items[1:], contracts.ItemFailed, "exit_code")
	r.State = contracts.Done
	expect(t, notifier(dir, keep), r, "item ready 1", "gate needs_you 0", "item failed 1", "flow failed 2")
}

func TestOneCauseAndOneItemAreOneNotice(t *testing.T) {
	n, r := notifier(t.TempDir(), keep), backlog(200)
	end(r.Items[2:], contracts.ItemNeedsYou, contracts.NoLogin)
	expect(t, n, r, "item needs_you 198")
	end(r.Items, contracts.ItemNeedsYou, contracts.NoLogin)
	r.State = contracts.Done
	expect(t, n, r, "item needs_you 198")

	r = backlog(1)
	end(r.Items, contracts.ItemReady, "")
	r.State = contracts.Done
	expect(t, notifier(t.TempDir(), keep), r, "item ready 1")
}

func TestANoticeThatFailsOrHangsIsReportedAndLeavesNothing(t *testing.T) {
	for ending, want := range map[string]string{"wait": "was stopped after", "echo no >&2; exit 3": "exited 3: no"} {
		dir := t.TempDir()
		n := notifier(dir, "sleep 600 & echo $! >pid; "+ending)
		n.limit = time.Second
		n.Tell(&contracts.Flow{State: contracts.Done})
		n.Wait()
		if failure := Failure(journal.Folder(dir)); !strings.Contains(failure, want) {
			t.Errorf("%s gives %q", ending, failure)
		}
		text, _ := os.ReadFile(dir + "/pid")
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		proc.AwaitExit(ctx, proc.Identify(pid))
		if err != nil || ctx.Err() != nil {
			t.Errorf("%s leaves %q running: %v", ending, text, err)
		}
		cancel()
	}
}
