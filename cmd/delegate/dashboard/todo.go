package dashboard

import (
	"context"
	"fmt"
	"strings"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/status"
	"delegate/supervisor"
)

// todoRead is a new reading of `todo`.
type todoRead struct {
	list *printed.Todo
	err  error
}

func (m *model) toggleTodo() {
	m.todo = todoRead{}
	m.showsTodo.Store(!m.showsTodo.Load())
	m.refreshNow()
}

// readTodo is called at each refresh, away from the screen's goroutine.
func (m *model) readTodo() {
	if m.showsTodo.Load() {
		list, err := m.service.Offline().Todo(m.ctx, m.everywhere)
		m.send(todoRead{list, err})
	}
}

func (m *model) todoPage() []string {
	if m.todo.err != nil {
		return []string{m.style.Bad(safe(m.todo.err.Error()))}
	} else if m.todo.list == nil {
		return nil
	}
	style := view.Style{Colour: m.style.Colour, Width: m.width - 2}
	return strings.Split(view.Todo(style, m.todo.list, m.height-2, m.everywhere), "\n")
}

// toLand returns the ids of what L means: all that the todo page shows as ready, or the selected work.
func (m *model) toLand(it item) (ids []string) {
	switch {
	case m.showsTodo.Load():
		for _, row := range contracts.Value(m.todo.list).Rows {
			if row.Group == printed.TodoReady {
				ids = append(ids, row.ID)
			}
		}
	case it.part != nil && it.work != nil:
		ids = []string{it.work.ID}
	case it.top != nil:
		ids = []string{it.top.ID}
	}
	return ids
}

// beginLand names the versions once, so work that is reworked meanwhile does not land unseen.
func (m *model) beginLand(it item) {
	found, err := m.service.Pieces(m.ctx, m.toLand(it)...)
	if err != nil {
		m.notice = notice{err.Error(), true}
		return
	}
	var ready []*supervisor.Piece
	var body strings.Builder
	for _, p := range found {
		if row := p.Row(); p.Accepted && p.Landable() && !status.Taken(p.ItemReport) {
			ready = append(ready, p)
			fmt.Fprintf(&body, "%s  %s  (%s; %s)\n", row.ShortID, view.Title(row, false), view.Size(row), row.Evidence)
		}
	}
	if len(ready) == 0 {
		m.notice = notice{text: "Nothing here is ready to land; T shows what is."}
		return
	}
	m.prompt = &prompt{title: "Land this, as one checked commit each?", body: body.String(), confirm: true}
	m.prompt.do = func(ctx context.Context, _ string) (string, error) { return m.land(ctx, ready) }
}

func (m *model) land(ctx context.Context, pieces []*supervisor.Piece) (string, error) {
	var landed, left []string
	for _, p := range pieces {
		report, err := m.service.Land(ctx, []string{p.ID}, supervisor.LandOptions{Version: p.Version()})
		switch {
		case err == nil:
			landed = append(landed, p.ShortID)
		case report != nil && report.Pieces[0].LeftOut != nil:
			left = append(left, p.ShortID+" did not land: "+report.Pieces[0].LeftOut.Detail)
		default:
			left = append(left, err.Error())
		}
	}
	if len(left) > 0 {
		return "", fmt.Errorf("%d of %d landed; %s", len(landed), len(pieces), strings.Join(left, "; "))
	}
	return "Landed " + strings.Join(landed, ", ") + ".", nil
}
