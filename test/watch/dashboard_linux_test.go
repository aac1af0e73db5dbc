package watch

import (
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"delegate/test/rig"
)

func startFlow(r *rig.Rig, plan string) string {
	return r.Want(0, "flow", "start", r.Write(filepath.Join(r.Root, "plan.yaml"), plan), "--live").Get("flow_id").Str
}

func TestAnsweringAFlow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	id := startFlow(r, `objective: Limit the rate
tasks:
  ship: {harness: claude, needs: [api], prompt: go, gate: {question: "Ship it?", options: [today, tomorrow]}}
  api: {harness: codex, prompt: "fake: sh delegate ask --question 'Which store?' --wait 600 > answer.json"}
`)
	term := dashboard(r, 80, 24)
	term.expect(`^▌\? question +flow +▾ Limit the rate.*\n \? question +codex +├ api +Which store\?.*\n ○ pending +claude +└ ship ← api`, `api asks: Which store\?`)
	term.press("a", `─ api asks ─`)
	term.press(enter+"레디스x\x7f\x1b[200~ and\x1b[201~ q", `> 레디스 and q *$`)
	term.press(enter, `Answered api`, `✓ completed +codex +├ api +changed answer`)
	term.press(down+down, `^▌\? gate`, `Not started: gate`)
	term.press("a", `▸ 1  today`)
	term.press(down, `▸ 2  tomorrow`)
	term.press(enter, `✓ successful +flow`, `^▌✓ completed +claude +└ ship`)
	if got := r.Want(0, "gate", "list", id, "--all", "--json").Get("0.resolution").Str; got != "tomorrow" {
		t.Errorf("the gate was resolved with %q", got)
	}
	term.press(left, `^▌✓ successful +flow +▸`, `!└ ship`)
	term.press("d", `\[diff\]`, `\+ +"answer": "레디스 and q"`)
	term.press("r", `\[result\]`, `The flow finished 2 of its 2 tasks\s+Changed`)
	term.press(right, `└ ship`)
	if term.press("q"); term.end() != 0 || term.emulator.IsAltScreen() {
		t.Errorf("after q: %q", term.written())
	}
}

func TestRejectingAGate(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	id := startFlow(r, `tasks: {ship: {harness: claude, prompt: go, gate: "Ship it?"}}`)
	term := dashboard(r, 80, 24)
	term.expect(`^▌\? gate`)
	term.press("x", `Reject the gate, and so fail ship\?`)
	term.press("n", `\[transcript\]`)
	r.Want(4, "collect", id)
	term.press("xy", `^▌✗ failed +flow`)
	r.Want(1, "wait", id)
}

func TestCancellingAsksFirstAndKeepsItsTarget(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	first := r.Start("-H", "claude", "-t", "First\nfake: await go\nfake: sh echo later\nfake: hang")
	term := dashboard(r, 120, 30)
	term.expect(`^▌● running +` + first[len(first)-6:])
	r.Write("go", "")
	term.expect(`tool +Bash: echo later\s+ok +later`)
	term.press("c", `Cancel `+first)
	term.press(enter, `\[transcript\]`)
	r.Want(3, "collect", first)

	term.press("c", `Cancel `+first)
	second := r.Start("-H", "codex", "-t", "Second\nfake: hang")
	term.expect(`Second.*\n.*First`)
	term.press("y", `Cancelled `+first, `^▌! abandoned .* cancelled`)
	r.Want(3, "collect", second)

	// Leaving at once does not take a cancel back.
	term.press(up + "cyq")
	term.end()
	if got := r.Run("status", second).Get("provenance").Str; got != "relay_aborted" {
		t.Errorf("the second run ended by %q", got)
	}
}

func TestScrollingResizingAndWideText(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Collect(r.Start("-H", "claude", "-t", strings.Repeat("로그인 버그를 고쳐 주세요 ", 9)))
	r.Collect(r.Start("-H", "exec", "--", "seq", "1001", "1700"))
	term := dashboard(r, 80, 24)
	term.expect(`^ 1700`)
	term.press(pageUp, `!^ 1700`, `↓ \d+ more`)
	term.press("zg", "`delegate logs` has what came before.*\n 1201", `!로그인`)
	term.press("z?", `cancel a run or a flow`)
	term.press("?", `로그인`)
	for _, width := range []int{81, 133, 200, 72} {
		term.resize(width, 20+width/10)
		// The last column ends in the same cell on every row.
		term.Until(fmt.Sprint("the rows are ", width, " wide"), func() bool {
			lines := strings.Split(term.screen(), "\n")
			edge := func(i int) int { return ansi.StringWidth(strings.TrimRight(lines[i], " ")) }
			return edge(1) == width-1 && edge(3) == width-1 && strings.Contains(lines[3], "로그인") && strings.Contains(lines[len(lines)-1], "q quit")
		})
	}
	term.resize(30, 5)
	term.expect(`Needs 40×10`)
	term.resize(40, 10)
	term.press("G", `^▌✓ successful 로그인`)
}

func TestRowsComeAndGo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	here, all := dashboard(r, 100, 24), dashboard(r, 100, 24, "--all")
	here.press("acxdz"+down+pageUp+enter, `No runs here yet`)
	r.Collect(r.Start("-H", "claude", "-t", "Elsewhere", "--cwd", r.Home))
	id := startFlow(r, `tasks: {check: {argv: [test, -e, `+r.Home+`/ready]}}`)
	all.expect(`all repositories`, `Elsewhere`)
	here.expect(`✗ failed +flow`, `1 to look at · 1 in all`)
	// A finished flow is not finished for good.
	r.Write(filepath.Join(r.Home, "ready"), "")
	r.Want(0, "flow", "retry", id, "check")
	here.expect(`✓ successful +flow`, `!to look at`)
	r.Want(0, "wait", id)
	r.Until("all is pruned", func() bool {
		r.Want(0, "prune", "--keep", "0", "--yes")
		return r.Run("watch", "--all", "--json").Get("#").Int() == 0
	})
	all.expect(`No runs here yet`)
}

func TestItSuitsTheTerminalAndPutsItBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Collect(r.Start("-H", "claude", "-t", "Task"))
	for background, shade := range map[color.Color]string{color.Black: "48;5;237", color.White: "48;5;254"} {
		term := onTerminal(r, r.Command("watch"), 80, 24, background)
		term.Until("the selection is shaded "+shade, func() bool { return strings.Contains(term.written(), shade) })
		if background == color.Black {
			term.press("\x03")
		} else {
			term.must(term.cmd.Process.Signal(syscall.SIGINT))
		}
		if code := term.end(); code != 130 || term.emulator.IsAltScreen() {
			t.Errorf("exit %d after %q", code, term.written())
		}
	}
	term := dashboard(r.With("NO_COLOR=1"), 80, 24)
	term.expect(`^▌✓ successful`, `agent`)
	if coloured := regexp.MustCompile(`\x1b\[(\d+;)*[349]\d[;m]`).FindString(term.written()); coloured != "" {
		t.Errorf("%q under NO_COLOR", coloured)
	}
}

// Libraries for terminals like to query one, or to run tmux, as they are initialised.
func TestOtherCommandsLeaveTheTerminalAlone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	tmux := r.Write(filepath.Join(r.Root, "bin", "tmux"), "#!/bin/sh\n: >\"$HOME/asked\"\n")
	r = r.With("TMUX=set", "PATH="+filepath.Dir(tmux))
	if err := os.Chmod(tmux, 0o755); err != nil {
		t.Fatal(err)
	}
	term := onTerminal(r, r.Command("version"), 80, 24, color.Black)
	code := term.end()
	if _, err := os.Stat(filepath.Join(r.Home, "asked")); code != 0 || err == nil || strings.Contains(term.written(), "\x1b") {
		t.Errorf("exit %d, tmux was run: %t, output %q", code, err == nil, term.written())
	}
}

func TestUsageDrawsBars(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, args := range [][]string{{"claude", "ok"}, {"claude", "fake: fail no"}, {"codex", "ok"}} {
		r.Collect(r.Start("-H", args[0], "-t", args[1]))
	}
	term := onTerminal(r, r.Command("usage"), 120, 24, color.Black)
	term.expect(`^claude .* █{20}▓{20} *\ncodex .* █{20} *$`)
}

// scripts/watch_escapes.txtar covers the views that draw the same into a pipe.
func TestEscapeSequencesNeverReachTheTerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const evil = "\x1b]0;owned\a\x1b[6;6;6m\u009b7;7;7m\u202e"
	r.Write(filepath.Join(r.Home, "evil"), "x"+evil+"y")
	const read = `"$(cat $HOME/evil)"`
	id := r.Start("-H", "claude", "-t", fmt.Sprintf("Task%s\nfake: sh echo %s > %[2]s; : '%[1]s'\nfake: stderr e%[1]s\nfake: raw r%[1]s\nfake: say said%[1]s", evil, read))
	r.Collect(id)
	r.Write(filepath.Join(r.Home, "ask"), "delegate ask --wait 600 --question "+read+" --options "+read+",no")
	flow := startFlow(r, `tasks: {api: {harness: codex, prompt: "fake: sh sh $HOME/ask"}}`)
	term := dashboard(r, 100, 40)
	term.expect(`api asks: xy`)
	term.press("r", `Next +api asks`)
	term.press("a", `▸ 1  xy`)
	term.press(enter, `Answered api: xy`)
	r.Want(0, "wait", flow)
	term.press("G", `Summary +said`)
	term.press("t", `agent +said`)
	term.press("d", `\+xy`)
	term.press("q")
	all := []*terminal{term}
	for _, args := range [][]string{{"diff"}, {"diff", "--stat"}, {"collect", "--answer"}, {"logs"}, {"logs", "--raw"}, {"logs", "--stderr"}, {"logs", "--stderr", "--raw"}} {
		all = append(all, onTerminal(r, r.Command(append(args, id)...), 100, 40, color.Black))
	}
	for _, term := range all {
		code := term.end()
		if leaked := regexp.MustCompile("\x1b]0;owned|\x1b\\[6;6;6m|\u009b|\u202e").FindString(term.written()); code != 0 || leaked != "" || term.written() == "" {
			t.Errorf("%q: exit %d, leaked %q in %q", term.cmd.Args, code, leaked, term.written())
		}
	}
}
