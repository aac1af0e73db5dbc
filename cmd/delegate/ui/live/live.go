// Package live serves the roster, and runs and flows as they go.
package live

import (
	"context"
	"slices"
	"sync"
	"time"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts/printed"
	"delegate/supervisor"
)

type live struct {
	service *supervisor.Service
	// overview is made at the first request, and is for one at a time.
	overview *supervisor.Overview
	looking  sync.Mutex
	// steering has the ids of the runs to which a message is on its way.
	steering sync.Map
}

// Routes lists what the page may ask of it.
func Routes(service *supervisor.Service) []route.Route {
	l := &live{service: service}
	return []route.Route{
		route.Read("watch", l.watch),
		route.Read("watch_find", l.find),
		route.Read("watch_flow", l.flow),
		route.Read("watch_run", l.run),
		route.Read("log_pages", l.pages),
		route.Read("log_page", l.page),
		route.Read("log_fetch", l.fetch),
		route.Change("steer", l.steer),
		route.Change("cancel", l.cancel),
		route.Change("recover", l.collect),
		route.Change("flow_retry", l.retry),
		route.Change("flow_resume", l.resume),
	}
}

// Wanted says how many of the runs and flows that have ended are listed.
type Wanted struct {
	Ended uint16 `json:"ended"`
}

// Watch is what `watch --all` shows, with the roster. Ended begins with the last to end.
type Watch struct {
	Roster []printed.RosterAgent `json:"roster"`
	Going  []printed.Watched     `json:"going"`
	Ended  []printed.Watched     `json:"ended"`
	More   bool                  `json:"more"`
}

func (l *live) watch(ctx context.Context, in Wanted) (w Watch, err error) {
	l.looking.Lock()
	defer l.looking.Unlock()
	if l.overview == nil {
		l.overview = l.service.Overview(true)
	}
	rows, err := l.overview.Refresh()
	var ended []*supervisor.Row
	for _, row := range rows {
		if row.State.Unfinished() {
			w.Going = append(w.Going, row.Watched)
		} else {
			ended = append(ended, row)
		}
	}
	slices.SortStableFunc(ended, func(a, b *supervisor.Row) int { return endOf(b).Compare(endOf(a)) })
	for _, row := range ended[:min(len(ended), int(in.Ended))] {
		w.Ended = append(w.Ended, l.overview.Judged(row))
	}
	w.Roster, w.More = l.overview.Roster(ctx), len(ended) > len(w.Ended)
	return w, err
}

func endOf(row *supervisor.Row) time.Time {
	return row.StartedAt.Add(time.Duration(row.ElapsedS * float64(time.Second)))
}
