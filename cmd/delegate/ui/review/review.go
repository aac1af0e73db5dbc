// Package review serves that part of the page.
package review

import (
	"delegate/cmd/delegate/ui/route"
	"delegate/supervisor"
)

// Routes lists what the page may ask of it.
func Routes(service *supervisor.Service) []route.Route { return nil }
