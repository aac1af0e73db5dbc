package land

import (
	"cmp"
	"path/filepath"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/options"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Describe finds words for work that had no builder: its objective or first task, and what the last agent that wrote said.
func (p *Piece) Describe(objective string, runs []*contracts.Result) {
	p.Title, p.Summary, p.Sessionless = objective, "", true
	for _, r := range runs {
		if r.Task != "" && r.PermissionRequested != contracts.Sandbox {
			p.Title, p.Summary = cmp.Or(p.Title, r.Task), r.Summary
			p.Sessionless = p.Sessionless && r.Space == nil
			p.Message = gjson.GetBytes(r.Output, "commit_message").Str
		}
	}
}

// CheckAsRun gives a piece the checks of the last of its runs, as that ran them, and the setup of their space.
func (p *Piece) CheckAsRun(store journal.Store, runs []*contracts.Result) error {
	if len(runs) == 0 {
		return nil
	}
	last := runs[len(runs)-1]
	h, err := run.Open(store.Folder(last.RunID))
	if err != nil {
		return err
	}
	m := h.Metadata()
	p.Checks.Layer = options.ForChecks(m)
	// Earlier releases kept a remote run's checks only in its result.
	for _, check := range last.Verify[min(len(m.Verify), len(last.Verify)):] {
		p.Checks.Verify = append(p.Checks.Verify, check.Command)
	}
	p.Checks.Dir = cmp.Or(below(contracts.Value(m.Space).Path, m.Cwd), below(m.Checkout, m.Cwd))
	if first, err := run.Open(store.Folder(runs[0].RunID)); err == nil && m.FlowID == nil {
		p.Checks.Setup, p.Checks.Teardown = first.Metadata().Setup, first.Metadata().Teardown
	} else {
		p.Checks.Setup, p.Checks.Teardown = m.Setup, m.Teardown
	}
	if record, gone := space.Open(contracts.Value(m.Space).Path); gone == nil && record.HasRun(m.RunID) {
		p.Checks.Setup, p.Checks.Teardown = record.Setup, record.Teardown
	}
	if len(m.AgentEnv) == 0 {
		return nil
	}
	c, err := run.LoadConfig(m.Checkout)
	if err == nil {
		p.Checks.Env, err = c.EnvOf(contracts.Value(m.Agent), m.AgentEnv)
	}
	return err
}

// CheckAsPlanned adds what no run of a flow's has said. own is the options of an item's builder, or else the plan's.
func (p *Piece) CheckAsPlanned(flow *contracts.FlowMeta, own contracts.Layer) {
	c := &p.Checks
	if len(c.Verify) == 0 {
		c.Verify = own.Verify
	}
	c.Setup, c.Teardown = cmp.Or(c.Setup, own.Setup), cmp.Or(c.Teardown, own.Teardown)
	c.Shell = cmp.Or(c.Shell, flow.Plan.Shell)
	c.Dir = below(flow.Checkout, flow.Cwd)
}

// below returns the path of dir from root, or nothing if it is not under it.
func below(root, dir string) string {
	if rel, err := filepath.Rel(root, dir); err == nil && rel != "." && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return ""
}
