package queue

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"delegate/journal"
)

func limited(e entry) entry {
	e.Limits = Limits{"codex": 1}
	return e
}

func TestStanding(t *testing.T) {
	one, two, both := Limits{"codex": 1}, Limits{"codex": 2}, Limits{"builder": 1, "codex": 2}
	of := func(id string, ticket int64, limits Limits) entry {
		return entry{RunID: id, Ticket: ticket, Limits: limits}
	}
	for _, c := range []struct {
		name          string
		me            entry
		others        []entry
		short, leader string
	}{
		{"room", of("me", 5, two), []entry{of("a", 0, two)}, "", ""},
		{"full", of("me", 5, one), []entry{of("a", 0, one)}, "codex", ""},
		{"another CLI", of("me", 5, one), []entry{of("a", 0, Limits{"pi": 1})}, "", ""},
		{"the place goes to the first", of("me", 5, one), []entry{of("a", 4, one)}, "codex", ""},
		{"and not to a later one", of("me", 5, one), []entry{of("a", 6, one)}, "", ""},
		{"the last ahead leads", of("me", 5, one), []entry{of("a", 0, one), of("b", 4, one), of("c", 3, one)}, "codex", "b"},
		{"an agent's own limit", of("me", 5, both), []entry{of("a", 0, both)}, "builder", ""},
		{"holds up no other agent", of("me", 5, two), []entry{of("a", 0, both), of("b", 1, both)}, "", ""},
		{"nor does a wait for a tree", of("me", 5, one), []entry{{RunID: "a", Ticket: 1, Limits: one, AwaitsTree: true}}, "", ""},
		{"a nested run has its parent's place", calledBy("a", of("me", 5, one)), []entry{of("a", 0, one), of("b", 1, one)}, "", ""},
		{"and its grandparent's", calledBy("b", of("me", 5, one)), []entry{of("a", 0, one), calledBy("a", of("b", 0, nil))}, "", ""},
		{"but not its sibling's", calledBy("a", of("me", 5, one)), []entry{of("a", 0, one), calledBy("a", of("b", 0, one))}, "codex", ""},
		{"nor a stranger's", calledBy("x", of("me", 5, one)), []entry{of("a", 0, one)}, "codex", ""},
		{"two that each call the other's CLI", calledBy("b", of("me", 5, one)),
			[]entry{of("a", 0, one), of("b", 0, Limits{"pi": 1}), calledBy("a", of("c", 4, Limits{"pi": 1}))}, "", ""},
		{"others count a parent", of("me", 5, one), []entry{of("a", 0, one), calledBy("a", of("b", 0, nil))}, "codex", ""},
	} {
		short, leader := standing(c.me, append(c.others, c.me))
		if short.name != c.short || leader.RunID != c.leader {
			t.Errorf("%s: short of %q behind %q, want %q behind %q", c.name, short.name, leader.RunID, c.short, c.leader)
		}
	}
}

// enterLimited enters a run under a limit of one, and returns its wait.
func enterLimited(t *testing.T, x Index, id string) func(context.Context, func(string)) error {
	t.Helper()
	reveal := func() error { return os.MkdirAll(string(x.store.Folder(id)), journal.DirMode) }
	must(t, x.Enter(meta(id, false), Limits{"codex": 1}, reveal))
	return func(ctx context.Context, tell func(string)) error { return x.AwaitTurn(ctx, id, tell) }
}

func TestPlacesPassInOrderAcrossRunsFolders(t *testing.T) {
	x, y := indexOf(t), indexOf(t)
	must(t, enterLimited(t, x, "dead")(t.Context(), nil))
	must(t, enterLimited(t, x, "first")(t.Context(), nil))
	told, admitted := make(chan string), make(chan string)
	for _, id := range []string{"second", "third"} {
		await := enterLimited(t, y, id)
		go func() {
			if err := await(t.Context(), func(why string) { told <- why }); err != nil {
				t.Error(err)
			}
			admitted <- id
		}()
		if why := <-told; !strings.Contains(why, "codex have 1") {
			t.Errorf("%s is told %q", id, why)
		}
	}
	if got := y.Sharing(meta("other", false)); got != nil {
		t.Errorf("%v wait, and are taken to be at work", got)
	}
	x.FreePlace("first", Limits{"codex": 1})
	if got := <-admitted; got != "second" {
		t.Fatalf("%s went first", got)
	}
	y.Leave("second")
	<-admitted
}

func TestACancelEndsTheWaitForAPlace(t *testing.T) {
	x := indexOf(t)
	must(t, enterLimited(t, x, "first")(t.Context(), nil))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := enterLimited(t, x, "second")(ctx, func(string) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
