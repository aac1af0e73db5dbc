package supervisor

import (
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/local"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
)

var remoteBackend = remote.Backend{Excerpt: mail.Excerpt}

// This is the only list of backends. The first that takes a request gets it.
func init() {
	run.Register(flow.Stop,
		remoteBackend,
		local.Backend{},
	)
}
