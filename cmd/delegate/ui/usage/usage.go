// Package usage serves the page's charts.
package usage

import (
	"context"
	"time"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/status/usage"
	"delegate/supervisor"
)

// Request asks for today and the days before it, Days in all. Zero is every stored run.
type Request struct {
	Days int `json:"days"`
}

// Charts is what `usage` prints for three groupings. The days are local to the server, and Today is its own.
type Charts struct {
	Today   string              `json:"today"`
	ByDay   printed.UsageReport `json:"by_day"`
	ByAgent printed.UsageReport `json:"by_agent"`
	ByRepo  printed.UsageReport `json:"by_repo"`
}

// Routes lists what the page may ask of it.
func Routes(service *supervisor.Service) []route.Route {
	return []route.Route{route.Read("usage", func(_ context.Context, req Request) (*Charts, error) {
		var since time.Time
		now := time.Now()
		if req.Days < 0 {
			return nil, contracts.Refusef("days is %d; give 1 or more, or 0 for all", req.Days)
		} else if req.Days > 0 {
			since = time.Date(now.Year(), now.Month(), now.Day()+1-req.Days, 0, 0, 0, 0, time.Local)
		}
		reports, err := service.Usage(false, since, "day", usage.ByAgent, "repo")
		if err != nil {
			return nil, err
		}
		return &Charts{Today: now.Format(time.DateOnly), ByDay: *reports[0], ByAgent: *reports[1], ByRepo: *reports[2]}, nil
	})}
}
