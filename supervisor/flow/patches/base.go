package patches

import (
	"context"

	"delegate/contracts"
	"delegate/status/gitstate/git"
)

// A flow's folder has the uncommitted work with which it began in StartDir, and the change that it reviews in AgainstDir.
const (
	StartDir   = "start"
	AgainstDir = "against"
)

// baseRef keeps the commit that the flow's spaces start from out of git's garbage.
func baseRef(id string) string { return "refs/delegate/flows/" + id }

// KeepBase is for a new flow.
func KeepBase(ctx context.Context, m *contracts.FlowMeta) (err error) {
	if c, ok := git.Locate(m.Checkout); ok && m.Base != "" {
		_, err = c.Git(ctx, "update-ref", baseRef(m.FlowID), m.Base)
	}
	return err
}

// DropBase is for a flow that will make no more spaces.
func DropBase(ctx context.Context, m *contracts.FlowMeta) {
	if c, ok := git.Locate(m.Checkout); ok && m.Base != "" {
		_, _ = c.Git(ctx, "update-ref", "-d", baseRef(m.FlowID)) // A ref that stays costs only room.
	}
}
