package plan

import (
	"context"

	"delegate/contracts"
	"delegate/status/glob"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
	"delegate/supervisor/space"
)

const noSpaceForRepos = "further repositories lie in a space, and a shared workspace has none; drop one of the two"

// readRepos settles the flow's one list of further repositories: the flags', or else the plan's or the config's.
func (p *Checked) readRepos(root *document.Node, req *contracts.FlowRequest, c *config.Config) (err error) {
	plan := &p.Plan
	switch {
	case req.Repo != nil:
		plan.Repo = req.Repo
	case plan.Repo != nil:
		p.reposAt = root.At("repos")
		document.ResolveRepos(p.dir, plan.Repo)
	case plan.Workspace == contracts.Isolated:
		plan.Repo, err = c.Repos()
	}
	if len(plan.Repo) == 0 {
		plan.Repo = nil
	} else if plan.Workspace == contracts.Shared {
		return root.At("workspace").Refusef(noSpaceForRepos)
	}
	return err
}

// FindRepos checks the plan's further repositories, for a flow that works in dir. Each starts at its HEAD.
func (p *Checked) FindRepos(ctx context.Context, dir string) ([]contracts.Repo, error) {
	repos, err := space.Repos(ctx, dir, p.Plan.Repo)
	if err != nil && p.reposAt != nil {
		return nil, p.reposAt.Located(err)
	}
	var prefixes []string
	for _, repo := range repos {
		prefixes = append(prefixes, repo.Prefix)
		if p.Plan.Land && !repo.ReadOnly && repo.CheckoutBranch == "" {
			return nil, contracts.Refusef("HEAD is detached in %q, so there is no branch to land on; switch to one, or do without landing",
				repo.Prefix)
		}
	}
	for _, t := range p.Plan.Tasks {
		if stray := glob.CheckRepos(t.Owns, prefixes); stray != nil && err == nil {
			return nil, contracts.Refusef("the task %s has `owns`, and %v", t.Name, stray)
		}
	}
	return repos, err
}
