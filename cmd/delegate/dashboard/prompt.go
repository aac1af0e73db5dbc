package dashboard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"delegate/journal/plaintext"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"delegate/cmd/delegate/view"
)

// prompt takes the dock's place while the user confirms or answers. It names its
// target once, so rows that move meanwhile cannot change what is acted on.
type prompt struct {
	title, body string
	// A prompt is a yes or no, a choice among options, or else a line of text.
	confirm bool
	options []string
	choice  int
	text    string
	// scrolled counts the lines of a long body that are above the screen.
	scrolled int
	// do acts on the answer, and says what came of it.
	do func(ctx context.Context, answer string) (string, error)
}

type acted struct {
	prompt *prompt
	said   string
	err    error
}

func (m *model) beginAnswer(it item) {
	asks := it.asks()
	if len(asks) == 0 {
		m.notice = notice{text: "Nothing here awaits an answer."}
		return
	}
	a := asks[0]
	m.prompt = &prompt{title: a.title(), body: a.Question.Question, options: a.Options}
	m.prompt.do = func(ctx context.Context, answer string) (_ string, err error) {
		if a.gate {
			_, err = m.service.ResolveGate(ctx, a.id, answer, false)
		} else {
			_, err = m.service.Reply(ctx, a.id, answer)
		}
		return "Answered " + a.task + ": " + answer, err
	}
}

func (a ask) title() string {
	if a.gate {
		return a.task + " waits at a gate"
	}
	return a.task + " asks"
}

func (m *model) beginReject(it item) {
	asks := it.asks()
	i := slices.IndexFunc(asks, func(a ask) bool { return a.gate })
	if i < 0 {
		m.notice = notice{text: "There is no open gate here."}
		return
	}
	a := asks[i]
	m.prompt = &prompt{title: "Reject the gate, and so fail " + a.task + "?", body: a.Question.Question, confirm: true}
	m.prompt.do = func(ctx context.Context, _ string) (string, error) {
		_, err := m.service.ResolveGate(ctx, a.id, "", true)
		return "Rejected the gate of " + a.task + ".", err
	}
}

func (m *model) beginCancel(it item) {
	row := it.row()
	if row == nil || !row.State.Unfinished() {
		m.notice = notice{text: "Nothing here is running."}
		return
	}
	what := "This stops the run and all that it started. Its changes stay."
	if row.Flow != nil {
		what = "This stops every run of the flow. Their changes stay."
	}
	m.prompt = &prompt{title: "Cancel " + row.ID + "?", body: it.cells().name + "\n\n" + what, confirm: true}
	m.prompt.do = func(ctx context.Context, _ string) (string, error) {
		standing, err := m.service.Cancel(ctx, row.ID)
		if !view.WasCancelled(standing) {
			return row.ID + " had already ended.", err
		}
		return "Cancelled " + row.ID + ".", err
	}
}

func (p *prompt) typed() bool { return !p.confirm && len(p.options) == 0 }

func (p *prompt) insert(text string) {
	if p.typed() {
		p.text += plaintext.Printable(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	}
}

func (m *model) pressInPrompt(k tea.KeyPressMsg) {
	switch p, name := m.prompt, k.String(); {
	case name == "pgup":
		p.scrolled = max(0, p.scrolled-3)
	case name == "pgdown":
		p.scrolled += 3
	case p.confirm && strings.EqualFold(name, "y"):
		m.act("")
	case p.confirm || name == "esc":
		m.prompt = nil
	case name == "enter" && !p.typed():
		m.act(p.options[p.choice])
	case !p.typed():
		p.choose(name)
	case name == "enter" && strings.TrimSpace(p.text) != "":
		m.act(p.text)
	case name == "backspace":
		_, size := utf8.DecodeLastRuneInString(p.text)
		p.text = p.text[:len(p.text)-size]
	case name == "ctrl+w":
		p.text = p.text[:strings.LastIndexAny(strings.TrimRight(p.text, " \n"), " \n")+1]
	case name == "ctrl+u":
		p.text = ""
	default:
		p.insert(k.Text)
	}
}

func (p *prompt) choose(name string) {
	switch n := len(p.options); {
	case name == "up" || name == "k" || name == "shift+tab":
		p.choice = (p.choice + n - 1) % n
	case name == "down" || name == "j" || name == "tab":
		p.choice = (p.choice + 1) % n
	case len(name) == 1 && name[0] >= '1' && name[0] <= '9' && int(name[0]-'1') < n:
		p.choice = int(name[0] - '1')
	}
}

func (m *model) act(answer string) {
	p := m.prompt
	m.prompt, m.notice = nil, notice{text: "Working…"}
	m.busy.Go(func() {
		said, err := p.do(context.WithoutCancel(m.ctx), answer)
		m.send(acted{p, said, err})
	})
}

func (m *model) showActed(a acted) {
	m.notice = notice{text: a.said}
	if a.err != nil {
		m.notice = notice{a.err.Error(), true}
		// What was typed is not lost.
		if a.prompt.typed() && m.prompt == nil {
			m.prompt = a.prompt
		}
	}
	m.refreshNow()
}

func (m *model) refreshNow() {
	select {
	case m.nudge <- struct{}{}:
	default:
	}
}

// drawPrompt gives the answer its room first, and the question what is left.
func (m *model) drawPrompt(height int) (lines []string) {
	p, width := m.prompt, m.width-2
	var input []string
	for i, option := range p.options {
		text := fmt.Sprintf("  %d  %s", i+1, safe(option))
		if i == p.choice {
			text = m.style.Bold("▸" + text[1:])
		}
		input = append(input, text)
	}
	if most := max(1, height-2); len(input) > most {
		input = input[max(0, p.choice+1-most):][:most]
	}
	if p.typed() {
		text := strings.NewReplacer("\n", "↵", "\t", " ").Replace(p.text)
		input = []string{"> " + ansi.TruncateLeft(text, ansi.StringWidth(text)-(width-5), "…")}
	}
	lines = strings.Split(paragraph(p.body, width, func(s string) string { return s }), "\n")
	room := max(1, height-len(input)-1)
	p.scrolled = min(p.scrolled, max(0, len(lines)-room))
	gap := ""
	lines = lines[p.scrolled:]
	if len(lines) > room {
		lines, gap = lines[:room], m.style.Dim("… PgDn shows more")
	}
	return slices.Concat(lines, []string{gap}, input)
}
