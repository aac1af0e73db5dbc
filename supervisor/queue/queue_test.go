package queue

import (
	"context"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/journal"
)

// indexOf makes an index in which every run is live but those whose ids begin with "dead".
func indexOf(t *testing.T, entries ...entry) Index {
	t.Helper()
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	x := Of(journal.Store(t.TempDir()))
	x.live = func(e entry) bool { return !strings.HasPrefix(e.RunID, "dead") }
	must(t, os.MkdirAll(x.store.Work(), journal.DirMode))
	for _, e := range entries {
		must(t, x.save(e))
	}
	return x
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writer(id string, ticket int64) entry {
	return entry{RunID: id, Place: "/repo", Writer: true, Ticket: ticket}
}

func reader(id string, ticket int64) entry { return entry{RunID: id, Place: "/repo", Ticket: ticket} }

func calledBy(caller string, e entry) entry {
	e.Caller = caller
	return e
}

func meta(id string, queued bool) *contracts.Meta {
	m := &contracts.Meta{RunID: id, Checkout: "/repo"}
	m.Queue = queued
	return m
}

func TestBlocker(t *testing.T) {
	for _, c := range []struct {
		name   string
		me     entry
		others []entry
		want   string
	}{
		{"alone", writer("me", 5), nil, ""},
		{"a writer waits for a reader", writer("me", 5), []entry{reader("a", 0)}, "a"},
		{"a reader waits for a writer", reader("me", 5), []entry{writer("a", 0)}, "a"},
		{"readers share", reader("me", 5), []entry{reader("a", 0), reader("b", 1)}, ""},
		{"a reader does not pass a writer", reader("me", 5), []entry{reader("a", 0), writer("b", 1)}, "b"},
		{"the last one ahead", writer("me", 5), []entry{writer("a", 0), writer("b", 4), writer("c", 3), writer("d", 6)}, "b"},
		{"the dead hold no turn", writer("me", 5), []entry{writer("dead1", 0), writer("dead2", 1)}, ""},
		{"another tree", writer("me", 5), []entry{{RunID: "a", Place: "/other", Writer: true}}, ""},
		{"a nested run passes the queue", calledBy("a", reader("me", 5)), []entry{reader("a", 0), writer("b", 1)}, ""},
		{"but not a run at work", calledBy("a", reader("me", 5)), []entry{reader("a", 0), writer("b", 0)}, "b"},
		{"one that waits for a place keeps its turn", writer("me", 5), []entry{limited(writer("a", 1))}, "a"},
		{"but not from a nested run", calledBy("x", writer("me", 5)), []entry{limited(writer("a", 1)), writer("b", 2)}, ""},
		{"whose siblings keep theirs", calledBy("x", writer("me", 5)),
			[]entry{limited(writer("a", 2)), calledBy("x", writer("b", 1))}, "b"},
		{"callers in a ring", calledBy("a", reader("me", 5)), []entry{calledBy("me", reader("a", 0))}, ""},
	} {
		if got := indexOf(t, append(c.others, c.me)...).blocker(c.me); got != c.want {
			t.Errorf("%s: it waits for %q, want %q", c.name, got, c.want)
		}
	}
}

func TestTicketsRiseWhenTheClockIsSetBack(t *testing.T) {
	x := indexOf(t, writer("first", 1<<62))
	must(t, x.Enter(meta("second", true), nil, func() error { return nil }))
	if second := x.entries()[1]; x.blocker(second) != "first" {
		t.Fatalf("%+v is not behind the first", second)
	}
	x.Leave("first")
	must(t, x.AwaitTurn(t.Context(), "second", nil))
	if got := x.Sharing(meta("third", false)); !slices.Equal(got, []string{"second"}) {
		t.Errorf("at work: %v", got)
	}
}

func TestQueueingBehindOnesOwnCallerIsRefused(t *testing.T) {
	x := indexOf(t, writer("grandparent", 0), entry{RunID: "parent", Caller: "grandparent", Place: "/space"})
	m := meta("me", true)
	must(t, x.CheckDeadlock(m))
	m.CallerRunID = new("parent")
	if err := x.CheckDeadlock(m); err == nil || !strings.Contains(err.Error(), "grandparent") {
		t.Errorf("got %v", err)
	}
}

func TestWarningsNameThoseAtWork(t *testing.T) {
	x := indexOf(t, writer("a", 0), writer("b", 0), writer("c", 0), writer("dead", 0), writer("e", 0), writer("waiting", 1))
	if got := x.Warnings(meta("me", false)); len(got) != 1 || !strings.Contains(got[0], "with a, b, c, 1 more,") {
		t.Errorf("got %q", got)
	}
	if got := x.Warnings(meta("me", true)); got != nil {
		t.Errorf("a queued run is warned: %q", got)
	}
}

func TestChecksTakeTurns(t *testing.T) {
	repo, x := t.TempDir(), indexOf(t)
	must(t, exec.Command("git", "init", "-q", repo).Run())
	_, release, err := TakeCheckTurn(t.Context(), x.store.Folder("a"), repo)
	must(t, err)
	over, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := TakeCheckTurn(over, x.store.Folder("b"), repo); err == nil {
		t.Error("two runs have the turn")
	}
	release()
	_, release, err = TakeCheckTurn(t.Context(), x.store.Folder("b"), repo)
	must(t, err)
	release()
}

func TestReservedPortsAreNotGivenTwice(t *testing.T) {
	socket, err := net.ListenPacket("udp4", "127.0.0.1:0")
	if err != nil {
		t.Skip("a reservation is a UDP socket, which Go cannot open here, as under Wine:", err)
	}
	socket.Close()
	first, release, err := ReservePorts(0)
	must(t, err)
	defer release()
	second, release, err := ReservePorts(first)
	must(t, err)
	defer release()
	if second == first {
		t.Errorf("both got %d", first)
	}
}
