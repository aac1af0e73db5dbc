package supervisor

import (
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/local"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
)

// This is the only list of backends. The first that takes a request gets it.
func init() {
	run.Register(flow.Stop,
		remote.Backend{Excerpt: mail.Excerpt},
		local.Backend{},
	)
}
