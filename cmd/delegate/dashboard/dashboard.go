// Package dashboard is `delegate watch`. Outside text passes through safe or
// plaintext.Printable on its way to the screen.
//
// It styles with view.Style and not with lipgloss, which runs `tmux info` as it
// is initialised, and so would in every delegate command.
package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"delegate/status/gitstate/git"

	tea "charm.land/bubbletea/v2"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/supervisor"
)

// model is the whole screen. Only bubbletea's goroutine touches it.
type model struct {
	ctx     context.Context
	service *supervisor.Service
	send    func(tea.Msg)
	// nudge asks for a refresh now, and busy counts the changes and loadings under way.
	nudge chan struct{}
	busy  sync.WaitGroup

	style         view.Style
	background    background
	width, height int
	place         string
	everywhere    bool

	rows   []*supervisor.Row
	loaded bool
	// refreshErr is why the last refresh failed.
	refreshErr error
	items      []item
	// opened overrides, by a flow's id, whether it shows its tasks.
	opened map[string]bool
	// The cursor stays on the first row, the most pressing, until a key pins it to an item.
	cursor, first int
	pinned        bool

	dock         dock
	zoomed, help bool
	prompt       *prompt
	notice       notice

	// showsTodo is also read by the goroutine that refreshes.
	showsTodo atomic.Bool
	todo      todoRead
}

type refreshed struct {
	rows []*supervisor.Row
	err  error
}

// notice is a line in place of the keys, until the next key.
type notice struct {
	text string
	bad  bool
}

// Run shows the dashboard until the user leaves it.
func Run(ctx context.Context, service *supervisor.Service, screen *view.Screen, all bool) error {
	showing, stop := context.WithCancel(ctx)
	defer stop()
	m := &model{
		ctx: showing, service: service, nudge: make(chan struct{}, 1), opened: map[string]bool{},
		style: view.Style{Colour: screen.Colour}, place: place(all), everywhere: all,
	}
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithOutput(screen.File), tea.WithFPS(30))
	m.send = program.Send
	go m.refreshEachSecond(service.Overview(all))
	_, err := program.Run()
	stop()
	// An answer or a cancel that was given must not be lost by leaving, nor a
	// diff's scratch files be left.
	m.busy.Wait()
	if errors.Is(err, tea.ErrInterrupted) || ctx.Err() != nil {
		return contracts.Interrupted("")
	} else if err != nil {
		return fmt.Errorf("the dashboard cannot use this terminal: %w; `delegate watch | cat` prints one table", err)
	}
	return nil
}

func place(all bool) string {
	if all {
		return "all repositories"
	}
	dir, _ := os.Getwd() // Without it there is only no name to show.
	if checkout, ok := git.Locate(dir); ok {
		dir = checkout.Root
	}
	return safe(filepath.Base(dir))
}

func (m *model) refreshEachSecond(overview *supervisor.Overview) {
	for tick := time.Tick(time.Second); m.ctx.Err() == nil; {
		rows, err := overview.Refresh()
		m.send(refreshed{rows, err})
		m.readTodo()
		select {
		case <-tick:
		case <-m.nudge:
		case <-m.ctx.Done():
		}
	}
}

func (m *model) Init() tea.Cmd {
	if !m.style.Colour {
		return nil
	}
	return tea.RequestBackgroundColor
}

func (m *model) Update(msg tea.Msg) (_ tea.Model, cmd tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.dock.lines = nil
	case tea.BackgroundColorMsg:
		m.background = light
		if msg.IsDark() {
			m.background = dark
		}
	case refreshed:
		m.loaded, m.refreshErr = true, msg.err
		if msg.err == nil {
			m.rows = msg.rows
			m.unfold()
		}
	case loaded:
		m.dock.receive(msg)
	case todoRead:
		m.todo = msg
	case acted:
		m.showActed(msg)
	case tea.PasteMsg:
		if m.prompt != nil {
			m.prompt.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	}
	m.loadDock()
	return m, cmd
}

func (m *model) selected() item {
	if m.cursor >= len(m.items) {
		return item{}
	}
	return m.items[m.cursor]
}

func (m *model) isOpen(row *supervisor.Row) bool {
	if open, chosen := m.opened[row.ID]; chosen {
		return open
	}
	// A large flow would push the other rows that need attention out of sight.
	return row.State.Unfinished() && cmp.Or(len(row.Flow.Items), len(row.Flow.Tasks)) <= 12
}

// unfold rebuilds the list. A pinned cursor keeps to its item, or else to its flow.
func (m *model) unfold() {
	was := m.selected().key()
	if m.pinned && was.task != "" {
		if _, chosen := m.opened[was.id]; !chosen {
			m.opened[was.id] = true
		}
	}
	m.items = unfold(m.items[:0], m.rows, m.isOpen)
	for _, wanted := range []key{was, {id: was.id}} {
		if i := slices.IndexFunc(m.items, func(it item) bool { return !m.pinned || it.key() == wanted }); i >= 0 {
			m.cursor = i
			return
		}
	}
	m.cursor = max(0, min(m.cursor, len(m.items)-1))
}

func (m *model) press(k tea.KeyPressMsg) tea.Cmd {
	m.pinned = len(m.items) > 0
	m.notice = notice{}
	switch name := k.String(); {
	case name == "ctrl+c":
		return tea.Interrupt
	case name == "ctrl+z":
		return tea.Suspend
	case m.prompt != nil:
		m.pressInPrompt(k)
	case name == "q":
		return tea.Quit
	case m.help:
		m.help = false
	case name == "L":
		m.beginLand(m.selected())
	case name == "T" || m.showsTodo.Load():
		m.toggleTodo()
	default:
		m.pressInList(name)
	}
	return nil
}

func (m *model) pressInList(name string) {
	it, page := m.selected(), max(1, m.dockHeight()-2)
	switch name {
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(1)
	case "shift+up", "K":
		m.move(-10)
	case "shift+down", "J":
		m.move(10)
	case "home", "g":
		m.move(-1 << 30)
	case "end", "G":
		m.move(1 << 30)
	case "pgup", "b":
		m.scroll(-page)
	case "pgdown", "space":
		m.scroll(page)
	case "left", "right", "h", "l":
		m.fold(it, name == "right" || name == "l")
	case "enter":
		if it.part == nil && it.top != nil && it.top.Flow != nil && !m.zoomed {
			m.fold(it, !m.isOpen(it.top))
		} else {
			m.zoomed = !m.zoomed
		}
	case "z":
		m.zoomed = !m.zoomed
	case "esc":
		m.zoomed = false
	case "tab":
		m.dock.tab = (m.dock.tab + 1) % tabs
	case "shift+tab":
		m.dock.tab = (m.dock.tab + tabs - 1) % tabs
	case "t", "r", "d":
		m.dock.tab = map[string]tab{"t": transcriptTab, "r": resultTab, "d": diffTab}[name]
	case "a":
		m.beginAnswer(it)
	case "x":
		m.beginReject(it)
	case "c":
		m.beginCancel(it)
	case "?":
		m.help = true
	}
}

// move goes through the list, or through the dock while that fills the screen.
func (m *model) move(by int) {
	if m.zoomed {
		m.scroll(by)
	} else {
		m.cursor = max(0, min(m.cursor+by, len(m.items)-1))
	}
}

func (m *model) fold(it item, open bool) {
	if it.top != nil && it.top.Flow != nil {
		m.opened[it.top.ID] = open
		m.unfold()
	}
}
