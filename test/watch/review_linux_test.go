package watch

import (
	"fmt"
	"image/color"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"delegate/test/rig"
)

func review(r *rig.Rig, pairs ...string) *terminal {
	t := onTerminal(r, r.With(append([]string{"GIT_PAGER=cat"}, pairs...)...).Command("review"), 80, 200, color.Black)
	t.trimmed = true
	return t
}

// work hands over one item for each directive, and waits for them.
func work(r *rig.Rig, directives ...string) (flow string) {
	var backlog strings.Builder
	for i, directive := range directives {
		fmt.Fprintf(&backlog, "- [ ] Item %d\n  fake: %s\n", i+1, directive)
	}
	file := r.Write(filepath.Join(r.Root, "backlog.md"), backlog.String())
	return r.Run("work", "-H", "claude", "--backlog", file, "--json").Get("flow_id").Str
}

func (t *terminal) wantRestored() {
	t.T.Helper()
	modes, err := unix.IoctlGetTermios(int(t.pty.Fd()), unix.TCGETS)
	t.must(err)
	if modes.Lflag&unix.ECHO == 0 || modes.Lflag&unix.ICANON == 0 {
		t.T.Error("the terminal was left raw")
	}
}

func TestReviewing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("list", "1\n2\n3\n4\n5\n6\n7\n8\n9\n")
	r.Git("add", "list")
	r.Git("commit", "-qm", "Add a list")
	work(r, `sh sed -i s/2/two/ list`, `sh sed -i s/9/nine/ list; printf '\033]0;stolen\007\n' > odd`, "sh touch unwanted")
	edit := filepath.Join(r.Root, "edit")
	screen := review(r, "GIT_EDITOR=sh "+edit)
	screen.expect(`^\+two`, `\(1/3\).*Item 1`, `^l land  c comment`)

	r.Write(edit, "true")
	screen.press("c", "nothing was sent\n+.*\n.*> *$")
	r.Write(edit, `sed -i '/+two/a Spell it out.\nfake: sh sed -i s/two/TWO/ list; echo "$FAKE_PROMPT" > $WORK/told' "$1"; exit 1`)
	r.Write(edit, strings.ReplaceAll(r.Read(edit), "$WORK", r.Root))
	screen.press("c", `comment \(unsent\)`)
	r.Write(edit, "true")
	screen.press("c", "sent 1 comment", `\(2/3\)`, `^\+\\x1b\]0;stolen`)
	screen.press("l", `\(3/3\)`)
	r.Until("the rework", func() bool { return r.Want(0, "todo", "--json").Get(`rows.#(group=="ready")#|#`).Int() == 2 })
	screen.press("d", "^discarded", `Since you looked.*\n+list\n@@.*\n 1\n-two\n\+TWO\n 3\n 4\n 5\n+== The whole`, `\(1/1\)`)

	// This rework moves to the branch's tip, whose change to the same file is not the agent's.
	gate := filepath.Join(r.Root, "gate")
	r.Write(edit, `printf 'fake: await `+gate+`\nfake: sh sed -i s/4/four/ list\n' >> "$1"`)
	screen.press("c", "1 still under way")
	screen.press("w")
	r.Write(gate, "")
	screen.expect(`Since you looked.*\n+list\n@@.*\n 1\n TWO\n 3\n-4\n\+four\n 5\n 6\n 7\n+== The whole(?s:.*)quit >\s*\z`)
	screen.press("l")
	if code := screen.end(); code != 0 || strings.Contains(screen.written(), "\x1b]0;") {
		t.Errorf("it exited %d, or passed on an escape:\n%s", code, screen.screen())
	}
	screen.wantRestored()
	if told := r.Read(filepath.Join(r.Root, "told")); !strings.Contains(told, "On list, line 2:\n>  1\n> -2\n> +two\nSpell it out.") {
		t.Errorf("the agent was told:\n%s", told)
	}
	if list := r.Git("show", "HEAD:list"); list != "1\nTWO\n3\nfour\n5\n6\n7\n8\nnine" || r.Want(0, "todo", "--json").Get("rows.#").Int() != 0 {
		t.Errorf("the branch has %q, or something is left to do", list)
	}
}

func TestReviewLandsOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	flow := work(r, "sh echo one > a")
	screen := review(r)
	screen.expect(`\(1/1\)`)

	r.Git("commit", "-q", "--allow-empty", "-m", "Move on")
	head := r.Git("rev-parse", "HEAD")
	r.Want(0, "work", "--resume", flow, "fake: sh echo unseen > b")
	screen.press("l", "has changed since it was shown", `Since you looked.*\n+b  new file\n.*\n\+unseen\n+== The whole`, `^l land.*> *\n*\z`)
	if r.Git("rev-parse", "HEAD") != head {
		t.Error("a version that was not shown has landed")
	}
	screen.must(screen.cmd.Process.Signal(syscall.SIGTERM))
	if code := screen.end(); code != 130 {
		t.Errorf("it exited %d", code)
	}
	screen.wantRestored()

	// A Ctrl-C is the pager's own, and a pager that dies leaves nothing behind.
	screen = review(r, "GIT_PAGER=stty -echo; echo paging; exec sleep 60")
	screen.expect("paging")
	screen.press("\x03", `\(1/1\)`)
	screen.press("q")
	if code := screen.end(); code != 0 {
		t.Errorf("it exited %d", code)
	}
	screen.wantRestored()
}

func TestTodoFitsTheScreen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var backlog strings.Builder
	for i := range 200 {
		fmt.Fprintf(&backlog, "- [ ] Item %d %s\n  fake: hang\n", i, strings.Repeat("長い", 40))
	}
	work(r, "sh touch a", "fail no")
	flow := r.Want(0, "work", "-H", "claude", "-j", "1", "--detach", "--backlog", r.Write(filepath.Join(r.Root, "long.md"), backlog.String()))
	defer r.Want(0, "cancel", flow.Get("flow_id").Str)
	screen := onTerminal(r, r.Command("todo"), 80, 24, color.Black)
	screen.end()
	screen.expect(`\ANeeds you \(1\)`, `delegate land [0-9a-f]{6}\.1 *$`, `^Under way \(200\) +193 more`)

	screen = dashboard(r, 80, 24)
	screen.expect("T todo")
	screen.press("T", `Ready \(1\)`)
	screen.press("L", "Land this.*", "Item 1")
	screen.press("y", "Landed", `!Ready \(1\)`)
	r.Git("cat-file", "-e", "HEAD:a")
}
