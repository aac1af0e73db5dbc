// Package usage serves that part of the page.
package usage

import (
	"delegate/cmd/delegate/ui/route"
	"delegate/supervisor"
)

// Routes lists what the page may ask of it.
func Routes(service *supervisor.Service) []route.Route { return nil }
