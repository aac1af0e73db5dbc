package watch

import (
	"path/filepath"
	"testing"

	"delegate/test/rig"
)

func TestTheDashboardNeverConnects(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// The host is this machine, reached by a script that counts its calls.
	calls, gate := filepath.Join(r.Root, "calls"), filepath.Join(r.Root, "go")
	r.Setenv("DELEGATE_SSH", "sh "+r.Write(filepath.Join(r.Root, "transport"), "echo >> "+calls+"\nexec $2\n"))
	id := r.Start("--on", "build", "-H", "claude", "-t", "fake: await "+gate+"\nfake: sh echo later")
	term, other := dashboard(r, 120, 30), dashboard(r, 120, 30)
	term.expect(`running +`+id[len(id)-6:], `on build`, `No output`)
	if got := r.Read(calls); got != "\n" {
		t.Errorf("%d connections, where only start makes one", len(got))
	}
	// What another command brings home shows at once: first the news of its end, then its logs.
	r.Write(gate, "")
	r.UntilStatus(id, "state", "done")
	term.expect(`successful`)
	other.expect(`successful`)
	other.press("r", "fetches its result")
	r.Want(0, "wait", id)
	term.expect(`successful`, `Bash: echo later`)
	other.expect(`finished \(\w+\)\s+Changed`)
	term.press("q")
	term.end()
}
