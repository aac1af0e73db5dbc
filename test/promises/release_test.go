package promises

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"delegate/test/rig"
)

const lastRelease = "cfd1c2f"

func buildLastRelease(t *testing.T) string {
	t.Helper()
	binary := rig.Cached(lastRelease + "/delegate")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	if exec.Command("git", "cat-file", "-e", lastRelease+"^{commit}").Run() != nil {
		t.Skip("this copy of the source lacks the commit " + lastRelease)
	}
	// The rename keeps a broken-off build from being taken for a whole one.
	build := exec.Command("sh", "-ec", `
		git -C ../.. archive "$1" | tar -x -C "$2"
		cd "$2"
		go build -trimpath -buildvcs=false -ldflags='-s -w' -o "$3.$$" ./cmd/delegate
		mv "$3.$$" "$3"`, "sh", lastRelease, t.TempDir(), binary)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", lastRelease, err, out)
	}
	return binary
}

func TestWhatTheLastReleaseStoredGoesOnAndApplies(t *testing.T) {
	t.Parallel()
	binary, r := buildLastRelease(t), rig.New(t)
	old := func(code int, args ...string) rig.Output {
		t.Helper()
		cmd := r.Command(args...)
		cmd.Path = binary
		out := r.Exec(cmd)
		if out.Code != code {
			t.Fatalf("%s %q: %v", lastRelease, args, out)
		}
		return out
	}
	run := func(code int, script string, flags ...string) string {
		t.Helper()
		return old(code, append([]string{"run", "--json", "-H", "claude", "-t", script}, flags...)...).Get("run_id").Str
	}
	r.Write("notes.md", "uncommitted\n")
	first := run(0, "fake: sh echo one > one", "--space-name", "kept", "--verify", "touch from-check")
	tidy := run(0, "fake: sh git clean -fdq; touch tidy", "--space")
	hedged := run(0, "fake: sh touch hedged\nfake: status successful, but", "--space", "--verify", "true")
	done := old(0, "flow", "run", r.Write("../done.yaml", `{verify: test -e a, tasks: {a: {argv: [touch, a]}}}`), "--live", "--json").Get("flow_id").Str
	gated := old(4, "flow", "run", r.Write("../gated.yaml", `{tasks: {b: {argv: [touch, b]}, c: {argv: [cp, b, c], needs: b, gate: "Go?"}}}`), "--live", "--json")
	old(0, "apply", first)
	r.Write("one", "one\nmine\n")

	// Its receipts still tell what was applied, and its space takes another run.
	second := r.Want(0, "run", "--json", "--resume", first, "-t", "fake: sh test ! -e from-check && touch two", "--verify", "test -e one").Get("run_id").Str
	r.Want(0, "gate", "resolve", gated.Get("gates.0.gate_id").Str, "--resolution", "yes")
	r.Want(0, "wait", gated.Get("flow_id").Str)
	for id, want := range map[string]string{second: "two", tidy: "tidy", done: "a", gated.Get("flow_id").Str: "b,c"} {
		if got := r.Want(0, "apply", id, "--json").Get("changed|@ugly").Raw; strings.NewReplacer(`"`, "", "[", "", "]", "").Replace(got) != want {
			t.Errorf("%s changed %s, want %s", id, got, want)
		}
	}
	if got := r.Read("one") + r.Read("notes.md"); got != "one\nmine\nuncommitted\n" {
		t.Errorf("the user's files hold %q", got)
	}
	r.Want(1, "apply", hedged)
	r.Want(0, "apply", done, "--revert")
	r.Want(0, "space", "release", "kept")

	// An apply that it left half-done is undone only by the id of that work.
	many := run(0, "fake: sh mkdir many; cd many; seq 1000 1999 | xargs touch", "--space")
	killed := r.Command("apply", many)
	killed.Path = binary
	must(t, killed.Start())
	r.UntilFile("many/1000")
	_ = killed.Process.Kill()
	if killed.Wait() == nil {
		return // It was quicker than the kill.
	}
	r.Want(0, "apply", done)
	r.UntilFile("many/1000")
	undone := r.Want(0, "apply", many, "--undo", "--json")
	if _, err := os.Stat(r.Repo + "/many"); (err == nil) == undone.Get("interrupted").Bool() {
		t.Errorf("after %v, its folder: %v", undone, err)
	}
}
