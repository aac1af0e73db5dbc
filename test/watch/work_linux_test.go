package watch

import (
	"fmt"
	"image/color"
	"path/filepath"
	"testing"

	"delegate/test/rig"
)

func TestWorkShowsItsItemsLive(t *testing.T) {
	t.Parallel()
	r, backlog := rig.New(t), ""
	for n := 1; n <= 5; n++ {
		backlog += fmt.Sprintf("- [ ] Item %d \x1b[2Jwith a title that is too long for the screen\n", n)
		backlog += fmt.Sprintf("  fake: sh touch made%d\n  fake: await %s\n", n, filepath.Join(r.Root, fmt.Sprint("go", n)))
	}
	work := r.Command("work", "--backlog", r.Write("../TODO.md", backlog), "-j", "4", "-H", "claude", "--verify", "true")
	term := onTerminal(r, work, 70, 5, color.Black)
	// Three rows fit, with the count and the cursor.
	term.expect(`\A(  \w{6}\.[123]  Item \d with .*… +building +\d+s +.*\n){3}  4 running, 1 queued\s*\z`)
	term.resize(120, 30)
	r.Write("../go2", "")
	term.expect(`^  \w{6}\.2  ready  Item 2 .*checks passed, proven *\n(.*building.*\n){4}  1 ready, 4 running\s*\z`)

	board := dashboard(r, 140, 24)
	board.expect(`1 ready, 4 running`, `✓ ready +\w{6}\.2 .*Item 2 .*checks passed`, `● running +\w{6}\.5 .*building`)
	board.press("jj\t", `The work is ready`, `delegate land \w{6}\.2`)
	board.press("q")
	board.end()

	term.press("\x03", `^The flow of 5 items was cancelled: 1 ready, 4 need you`, `delegate flow resume \w{6}`, `!building`)
	if code := term.end(); code != 130 {
		t.Errorf("exit %d", code)
	}
}
