//go:build wine

package watch

import (
	"context"
	"image/color"
	"os/exec"
	"testing"

	"delegate/test/rig"
)

// onConsole runs the Windows build on the console that Wine makes of a terminal.
func onConsole(r *rig.Rig, args ...string) *terminal {
	ctx, cancel := context.WithTimeout(context.Background(), 2*rig.Patience)
	r.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "wine64", append([]string{`C:\delegate\delegate.exe`}, args...)...)
	cmd.Dir, cmd.Env = r.Repo, r.Env
	return onTerminal(r, cmd, 120, 200, color.Black)
}

func TestWineConsole(t *testing.T) {
	t.Parallel()
	r := rig.NewUnderWine(t).With("NO_COLOR=1")
	for _, name := range []string{"first", "second"} {
		r.Want(0, "run", "-H", "claude", "--space", "-t", "Make "+name+"\nfake: sh echo one >"+name)
	}
	screen := onConsole(r, "watch")
	screen.expect("Make second")
	screen.press("q")
	if code := screen.end(); code != 0 {
		t.Fatalf("watch exits %d", code)
	}

	editor := r.Script(r.Root+"/an editor", `echo "$1" >"$0.file"`)
	screen = onConsole(r.With("GIT_PAGER=sed s/one/paged/", "GIT_EDITOR=sh '"+rig.OnDriveC(editor)+"'"), "review")
	screen.expect(`\+paged`, `\(1/2\)`, `l land`)
	screen.press("c", "no comments, so nothing was sent")
	r.UntilFile(editor + ".file")
	screen.expect(`(?s)nothing was sent.*l land`)
	screen.press("l", `\(2/2\)`)
	// Wine's console gives no Ctrl-C to a program that reads single keys.
	screen.press("\x04")
	if code := screen.end(); code != 0 {
		t.Errorf("after Ctrl-D review exits %d", code)
	}
	if got := r.Git("rev-list", "--count", "HEAD"); got != "2" {
		t.Errorf("there are %s commits", got)
	}

	screen = onConsole(r, "run", "-H", "claude", "-t", "fake: sh touch begun\nfake: hang")
	r.UntilFile("begun")
	screen.press("\x03")
	if code := screen.end(); code != 130 {
		t.Errorf("after Ctrl-C run exits %d", code)
	}
	if got := r.Want(0, "collect", "last", "--json").Get("status").Str; got != "abandoned" {
		t.Errorf("the interrupted run is %s", got)
	}
}
