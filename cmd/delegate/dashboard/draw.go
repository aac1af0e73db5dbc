package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts/printed"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/status"
)

// background is what the terminal has said of its own, if anything.
type background int

const (
	unknown background = iota
	dark
	light
)

const (
	reset = "\x1b[0m"
	// chrome counts the title, the column heads, the dock's rule and the keys.
	chrome                  = 4
	leastWidth, leastHeight = 40, 10
)

func (m *model) listHeight() int {
	if m.zoomed {
		return 1
	}
	return max(3, min(len(m.items), (m.height-chrome)/2))
}

func (m *model) dockHeight() int { return m.height - chrome - m.listHeight() }

func (m *model) View() tea.View {
	v := tea.View{AltScreen: true}
	if m.width < leastWidth || m.height < leastHeight {
		v.Content = view.Cut(fmt.Sprintf("Needs %d×%d; q quits.", leastWidth, leastHeight), m.width)
		return v
	}
	lines := slices.Concat([]string{m.title()}, m.list())
	var rule string
	var body []string
	switch {
	case m.help:
		lines, rule, body = lines[:1], m.rule(m.style.Bold("Keys"), ""), m.helpPage()
	case m.prompt != nil:
		rule, body = m.rule(m.style.Warn(m.style.Bold(safe(m.prompt.title))), ""), m.drawPrompt(m.dockHeight())
		if m.prompt.typed() {
			v.Cursor = tea.NewCursor(1+ansi.StringWidth(body[len(body)-1]), len(lines)+len(body))
		}
	case m.showsTodo.Load():
		lines, rule, body = lines[:1], m.rule(m.style.Bold("To do"), ""), m.todoPage()
	case len(m.items) > 0:
		top, last := m.scrollPosition()
		rule, body = m.dockRule(top, last), append(m.banner(), m.content()[top:min(len(m.content()), top+m.height)]...)
	}
	lines = append(lines, rule)
	for i := 0; len(lines) < m.height-1; i++ {
		text := ""
		if i < len(body) {
			text = " " + view.Cut(body[i], m.width-1) + reset
		}
		lines = append(lines, text)
	}
	v.Content = strings.Join(append(lines, view.Cut(" "+m.footer(), m.width)), "\n")
	if m.background == light {
		// Most light themes leave yellow and cyan too pale to read.
		v.Content = strings.NewReplacer("\x1b[33m", "\x1b[38;5;130m", "\x1b[36m", "\x1b[38;5;25m").Replace(v.Content)
	}
	return v
}

func (m *model) title() string {
	var attention, going int
	for _, row := range m.rows {
		if row.Attention != nil {
			attention++
		} else if row.State.Unfinished() {
			going++
		} else {
			break
		}
	}
	var counts []string
	if attention > 0 {
		counts = append(counts, m.style.Warn(view.Count(int64(attention))+" to look at"))
	}
	if going > 0 {
		counts = append(counts, m.style.Active(view.Count(int64(going))+" running"))
	}
	counts = append(counts, m.style.Dim(view.Count(int64(len(m.rows)))+" in all"))
	summary := strings.Join(counts, m.style.Dim(" · ")) + " "
	return view.Cut(view.Left(" "+m.style.Bold("delegate")+"  "+m.place, m.width-ansi.StringWidth(summary)-1)+" "+summary, m.width)
}

// list returns the column heads and the visible rows.
func (m *model) list() []string {
	height := m.listHeight()
	m.first = max(0, min(m.first, m.cursor, len(m.items)-height), m.cursor-height+1)
	lines := make([]string, 1+height)
	if len(m.items) == 0 {
		lines = append(lines, "", "")
		if m.loaded {
			lines[1] = view.Cut(" No runs here yet. This starts one:", m.width)
			lines[2] = view.Cut(m.style.Dim(`   delegate start -H codex -t "Fix the flaky test"`), m.width)
		}
		return lines
	}
	heads := cells{id: "ID", cli: "CLI", name: "TASK", activity: "ACTIVITY", time: "TIME", tokens: "TOKENS", cost: "COST"}
	lines[0] = m.style.Dim(" " + m.columns("STATE", heads))
	for i, it := range m.items[m.first:min(len(m.items), m.first+height)] {
		lines[1+i] = m.drawItem(it, m.first+i == m.cursor)
	}
	return lines
}

// columns lays a row out. A narrow screen drops the id, and then the figures.
func (m *model) columns(state string, c cells) string {
	before, after := view.Left(state, 13), " "+view.Right(c.time, 6)+" "
	if m.width >= 110 {
		before += view.Left(c.id, 11)
	}
	if m.width >= 70 {
		before, after = before+view.Left(c.cli, 9), after+view.Right(c.tokens, 6)+" "+view.Right(c.cost, 7)+" "
	}
	room := m.width - 1 - ansi.StringWidth(before+after)
	if c.activity == "" || room < 30 {
		return before + view.Left(c.name, room) + after
	}
	name := min(room/2, 60)
	return before + view.Left(c.name, name) + " " + view.Left(c.activity, room-name-1) + after
}

func (m *model) drawItem(it item, selected bool) string {
	c, s := it.cells(), m.style
	switch {
	case it.part != nil && c.needs != "":
		c.name = s.Dim(it.branch) + c.name + s.Dim(" ← "+c.needs)
	case it.part != nil:
		c.name = s.Dim(it.branch) + c.name
	case it.top.Flow != nil && m.isOpen(it.top):
		c.name = "▾ " + s.Bold(c.name)
	case it.top.Flow != nil:
		c.name = "▸ " + s.Bold(c.name)
	}
	if c.state != string(printed.NeedsReply) && c.state != string(printed.NeedsDecision) || it.part == nil {
		c.activity = s.Dim(c.activity)
	}
	// On a narrow screen the task says more than that it went well.
	if c.state == string(contracts.Successful) && m.width < 110 {
		c.activity = ""
	}
	state := m.badge(c.state)
	if it.part != nil && it.work != nil && len(it.asks()) == 0 {
		state = m.itemBadge(it.work.State)
	} else {
		c.id = c.id[max(0, len(c.id)-6):]
	}
	c.id = s.Dim(c.id)
	text := m.columns(state, c)
	if !selected {
		return " " + text
	}
	highlight := ""
	if s.Colour {
		highlight = [...]string{unknown: "\x1b[1m", dark: "\x1b[48;5;237m", light: "\x1b[48;5;254m"}[m.background]
	}
	return highlight + strings.ReplaceAll(s.Active("▌")+text, reset, reset+highlight) + reset
}

// badge gives each kind of state a sign of its own, which tells without colour.
func (m *model) badge(state string) string {
	if state == "question" || state == "gate" {
		return m.style.Warn(m.style.Bold("? " + state))
	}
	return m.style.State(state, cmp.Or(signs[state], "!")+" "+state)
}

func (m *model) itemBadge(state contracts.ItemState) string {
	sign := "○"
	switch state {
	case contracts.ItemReady, contracts.ItemApplied, contracts.ItemLanded:
		sign = "✓"
	case contracts.ItemRunning, contracts.ItemFailed, contracts.ItemNeedsYou:
		sign = cmp.Or(signs[string(state)], "!")
	}
	return m.style.InItemColour(state, sign+" "+status.ItemWord(state))
}

var signs = map[string]string{
	"running": "●", "starting": "●", "open": "●",
	"successful": "✓", "completed": "✓",
	"failed": "✗", "lost": "✗", "damaged": "✗",
	"pending": "○", "ready": "○", "skipped": "○",
}

func (m *model) rule(title, detail string) string {
	title = view.Cut(m.style.Dim("─ ")+title+" ", m.width)
	room := m.width - ansi.StringWidth(title)
	if detail != "" {
		detail = " " + detail + " ─"
	}
	if ansi.StringWidth(detail) > room {
		detail = ""
	}
	return title + m.style.Dim(strings.Repeat("─", room-ansi.StringWidth(detail))+detail)
}

func (m *model) dockRule(top, last int) string {
	names := []string{"transcript", "result", "diff"}
	for i, name := range names {
		names[i] = m.style.Dim(" " + name + " ")
		if tab(i) == m.dock.tab {
			names[i] = m.style.Bold("[" + name + "]")
		}
	}
	detail := m.dock.shows.run
	if top < last {
		detail = fmt.Sprintf("↓ %d more ─ %s", last-top, detail)
	}
	return m.rule(strings.Join(names, ""), detail)
}

// banner heads the dock with what the selection needs from the user.
func (m *model) banner() (lines []string) {
	it := m.selected()
	var texts []string
	row := it.row()
	if row != nil && m.dock.tab == transcriptTab && (row.Flow == nil || row.State == contracts.Lost) && row.Why != "" {
		texts = append(texts, row.Why)
	}
	for _, a := range it.asks() {
		texts = append(texts, a.title()+": "+safe(a.Question.Question))
	}
	for _, text := range texts {
		lines = append(lines, strings.Split(paragraph(text, m.width-2, m.style.Warn), "\n")...)
	}
	return lines[:min(len(lines), m.dockHeight()/2)]
}

func (m *model) footer() string {
	it := m.selected()
	var keys []string
	switch p := m.prompt; {
	case m.notice.bad:
		return m.style.Bad(safe(m.notice.text))
	case m.notice.text != "":
		return safe(m.notice.text)
	case m.help:
		keys = []string{"esc back"}
	case p != nil && p.confirm:
		keys = []string{"y yes", "n no"}
	case p != nil && p.typed():
		keys = []string{"enter send", "esc back"}
	case p != nil:
		keys = []string{"↑↓ choose", "enter send", "esc back"}
	case m.showsTodo.Load():
		keys = []string{"L land all that is ready", "esc back", "q quit"}
	case m.refreshErr != nil:
		return m.style.Bad("Not up to date: " + safe(m.refreshErr.Error()))
	default:
		asks := it.asks()
		if len(asks) > 0 {
			keys = append(keys, "a answer")
		}
		if slices.ContainsFunc(asks, func(a ask) bool { return a.gate }) {
			keys = append(keys, "x reject")
		}
		if row := it.row(); row != nil && row.State.Unfinished() {
			keys = append(keys, "c cancel")
		}
		if m.zoomed {
			keys = append(keys, "↑↓ scroll", "tab view", "esc back")
		} else if it.top != nil {
			keys = append(keys, "↑↓ select", "tab view", "z zoom")
		}
		keys = append(keys, "T todo", "? keys", "q quit")
	}
	for i, k := range keys {
		name, meaning, _ := strings.Cut(k, " ")
		keys[i] = m.style.Bold(name) + " " + m.style.Dim(meaning)
	}
	return strings.Join(keys, "  ")
}

func (m *model) helpPage() []string {
	rows := [][]string{
		{"↑ ↓  k j", "select a row; with shift, ten at a time"},
		{"Home End  g G", "go to the first or the last row"},
		{"→ ←  l h  Enter", "open or close a flow"},
		{"Tab  t r d", "dock the transcript, the result or the diff"},
		{"PgUp PgDn  b Space", "scroll the dock"},
		{"z  Enter", "give the dock the whole screen; Esc goes back"},
		{"a", "answer a question or a gate"},
		{"x", "reject a gate, after a confirmation"},
		{"c", "cancel a run or a flow, after a confirmation"},
		{"T", "show what needs you, what is ready and what is under way"},
		{"L", "land the selected work, or there all that is ready, after a confirmation"},
		{"q", "quit; the runs go on"},
	}
	for _, row := range rows {
		row[0] = m.style.Bold(row[0])
	}
	return strings.Split(view.Table(rows), "\n")
}
