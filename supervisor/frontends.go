package supervisor

import (
	"delegate/supervisor/flow"
	"delegate/supervisor/space"
)

// The types that the Service hands to the front ends, which import no package below it.
type (
	// Flow is an open flow.
	Flow = flow.Flow
	// ReleasedSpace says what went with a space.
	ReleasedSpace = space.Released
)
