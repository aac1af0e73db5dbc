package plan

import (
	"cmp"
	"slices"

	"delegate/contracts"
	"delegate/supervisor/options"
)

// readFlags checks the options among a request's flags, and lays them over the plan's.
func (p *Checked) readFlags(req *contracts.FlowRequest) error {
	p.flags = contracts.Options{
		Verify: req.Verify, Prove: req.Prove, Tests: req.Tests, Protect: req.Protect, Repo: req.Repo, Memory: req.Memory,
	}
	plan := &p.Plan
	plan.Memory = cmp.Or(req.Memory, plan.Memory)
	plan.Prove = cmp.Or(req.Prove, plan.Prove)
	plan.AllowTestChanges = cmp.Or(req.AllowTestChanges, plan.AllowTestChanges)
	plan.Tests = append(plan.Tests, req.Tests...)
	plan.Protect = append(plan.Protect, req.Protect...)
	return options.Check(&contracts.Request{Layer: contracts.Layer{Options: p.flags}})
}

// checkProveFlag refuses a --prove that would prove nothing. A plan's own may wait for --verify, as a blueprint's does.
func (p *Checked) checkProveFlag() error {
	checked := slices.ContainsFunc(p.Plan.Tasks, func(t contracts.Task) bool { return len(t.Verify) > 0 })
	if contracts.Value(p.flags.Prove) && !checked && len(p.Plan.Verify) == 0 {
		return contracts.Refusef("--prove runs the checks on other trees, and the flow has no check; add --verify CMD, or drop --prove")
	}
	return nil
}

// resolveProof settles the options of proof in r, which has a task's options over the plan's.
func (p *Checked) resolveProof(d *draft, r *contracts.Request) {
	prove := len(r.Verify) > 0 && *cmp.Or(r.Prove, &d.Race)
	// What is off is left out, since a host with an earlier release refuses the very key.
	r.Prove = onOrNil(prove)
	r.AllowTestChanges = onOrNil(contracts.Value(r.AllowTestChanges))
	// A task's own list has replaced the plan's, and with it what the flags added.
	if d.own.Tests != nil {
		r.Tests = slices.Concat(r.Tests, p.flags.Tests)
	}
	if d.own.Protect != nil && len(d.own.Protect) == 0 {
		r.Protect = p.flags.Protect
	}
}

func onOrNil(on bool) *bool {
	if !on {
		return nil
	}
	return &on
}

// CheckOutsideGit refuses the options of a plan that need a repository. dir is in none.
func CheckOutsideGit(plan *contracts.Plan, dir string) error {
	layers := []contracts.Layer{plan.Layer}
	for _, t := range plan.Tasks {
		layers = append(layers, t.Layer)
	}
	for _, l := range layers {
		if contracts.Value(l.Prove) || len(l.Protect) > 0 {
			return contracts.Refusef("prove and protect need a git repository, and %s is in none; run inside one, or drop them", dir)
		}
	}
	return nil
}
