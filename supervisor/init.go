package supervisor

import (
	"cmp"
	"context"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor/options/config"
	"delegate/supervisor/project"
	"delegate/supervisor/run"
)

// Init writes this repository's first config.
func Init(ctx context.Context) (printed.Initialized, error) {
	root := run.ConfigRoot("")
	if !MayTrust() || root == "" {
		return printed.Initialized{}, contracts.Refusef("a run cannot write a config, which holds its checks; " +
			"ask the user to run `delegate init` in their checkout")
	}
	users, err := config.Load("", "")
	if err != nil {
		return printed.Initialized{}, err
	}
	agent := ""
	for _, layer := range users.Defaults {
		agent = cmp.Or(layer.Agent, layer.Harness, agent)
	}
	clis := Doctor(ctx).Harnesses
	if err := ctx.Err(); err != nil {
		return printed.Initialized{}, err
	}
	return project.Init(ctx, root, clis, agent)
}
