package watch

import (
	"encoding/xml"
	"flag"
	"fmt"
	"html"
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"testing"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"delegate/test/rig"
)

var update = flag.Bool("update", false, "rewrite docs/watch.svg")

// The agents of the picture are the scripted stand-in, with made-up tokens.
const scene = `objective: Rate-limit the public API
tasks:
  plan:
    harness: claude
    prompt: "fake: tokens 43800\nfake: cost 0.31"
  limiter:
    harness: claude
    needs: [plan]
    prompt: |
      fake: raw {"type":"assistant","message":{"content":[{"type":"text","text":"A token bucket for each API key fits in the middleware. First I check the routes."}]}}
      fake: sh grep -rn Handle api/
      fake: sh echo 'package api' > api/limit.go
      fake: sh git status --short api/limit.go
      fake: sh delegate ask --question "Where do the counters live?" --options redis,memory
  client:
    harness: codex
    needs: [plan]
    prompt: "fake: sh sh test-client.sh"
  review:
    harness: codex
    needs: [limiter, client]
    prompt: Review it.
  migrate:
    argv: ["true"]
    needs: [plan]
    gate: Migrate staging now?
`

func TestPicture(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("api/routes.go", "package api\n\nfunc init() { mux.Handle(\"/v1/orders\", orders) }\n")
	r.Write("test-client.sh", "sleep 600\n")
	r.Collect(r.Start("-H", "codex", "-t", "Document the retry settings", "--deliverable", "\nfake: tokens 16400"))
	r.Collect(r.Start("-H", "claude", "-t", "Fix the flaky login test", "--deliverable", "\nfake: tokens 112000\nfake: cost 0.84"))
	r.Collect(r.Start("-H", "claude", "-t", "Upgrade the database driver", "--deliverable", "\nfake: tokens 58100\nfake: cost 0.47", "--verify", "false"))
	id := startFlow(r, scene)
	defer r.Want(0, "cancel", id)
	term := dashboard(r, 112, 23)
	term.expect(`\? question +\w+ +claude +├ limiter`, `shell: sh test`)
	term.press(down+down, `^▌\? question +\w+ +claude`, `^ tool +Bash: delegate ask`, `a answer  c cancel`)
	picture := term.svg()
	if err := xml.Unmarshal([]byte(picture), new(struct{})); err != nil || strings.Contains(term.screen(), filepath.Dir(r.Root)) {
		t.Fatalf("the picture is not XML (%v), or shows a path:\n%s", err, term.screen())
	}
	if *update {
		term.must(os.WriteFile("../../docs/watch.svg", []byte(picture), 0o644))
	}
}

// svg draws the screen. Each word is placed by itself, so that no font can shift a column.
func (t *terminal) svg() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	const cell, line, margin = 8.4, 20, 14
	e := t.emulator
	var shades, words strings.Builder
	for y := range e.Height() {
		for x := 0; x < e.Width(); {
			first, from, text := e.CellAt(x, y), x, ""
			kind := func(c *uv.Cell) [2]bool { return [2]bool{c.Content == " ", len(c.Content) > 1} }
			for ; x < e.Width() && e.CellAt(x, y).Style.Equal(&first.Style) && kind(e.CellAt(x, y)) == kind(first); x++ {
				text += e.CellAt(x, y).Content
			}
			at, width := margin+cell*float64(from), cell*float64(x-from)
			if first.Style.Bg != nil {
				fmt.Fprintf(&shades, `<rect x="%.1f" y="%d" width="%.1f" height="%d"/>`+"\n", at, margin+line*y, width+0.5, line)
			}
			if strings.TrimSpace(text) != "" {
				fmt.Fprintf(&words, `<text x="%.1f" y="%d" textLength="%.1f"%s>%s</text>`+"\n", at, margin+line*y+15, width, dress(first.Style), html.EscapeString(text))
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d" role="img">
<title>delegate watch: a flow whose worker asks a question, above that worker's transcript</title>
<rect width="100%%" height="100%%" rx="8" fill="#1b1d23"/>
<g fill="#33363f">
%[3]s</g>
<g font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="14" fill="#dde1e8">
%[4]s</g>
</svg>
`, int(2*margin+cell*float64(e.Width())), 2*margin+line*e.Height(), &shades, &words)
}

func dress(style uv.Style) (attributes string) {
	palette := map[color.Color]string{ansi.Red: "#f2777a", ansi.Green: "#8fd18a", ansi.Yellow: "#f0c674", ansi.Blue: "#81a2fe", ansi.Magenta: "#d19ae0", ansi.Cyan: "#6fc9d8"}
	if fill := palette[style.Fg]; fill != "" {
		attributes += ` fill="` + fill + `"`
	}
	if style.Attrs&uv.AttrBold != 0 {
		attributes += ` font-weight="bold"`
	}
	if style.Attrs&uv.AttrFaint != 0 {
		attributes += ` opacity=".6"`
	}
	return attributes
}
