package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
)

// Earlier is what is known of how some finished work was asked for.
type Earlier struct {
	// Run is the run whose agent and options go on.
	Run *contracts.Meta
	// Task and Verify are for the whole of the work.
	Task            string
	Verify          []string
	Setup, Teardown string
	// Host is set if that run was on another host, and Via is then its entry.
	Host string
	Via  *host.Entry
	// Plan is that of its flow, if it had one.
	Plan contracts.Plan
}

// Continuing returns the plan of one item that goes on with earlier work, through the loop of `work`.
func Continuing(e Earlier, c *config.Config) *Checked {
	r := options.Inherited(e.Run)
	r.Agent, r.Harness, r.Task = contracts.Value(e.Run.Agent), e.Run.Harness, &e.Task
	r.Verify, r.Prove = e.Verify, onOrNil(len(e.Verify) > 0)
	r.Setup, r.Teardown, r.Queue, r.Repo = e.Setup, e.Teardown, nil, nil
	// A space that is gone has taken the record of its setup along.
	if configured := options.Merge(c.Defaults...); r.Setup == "" {
		r.Setup, r.Teardown = configured.Setup, cmp.Or(r.Teardown, configured.Teardown)
	}
	if r.OutputSchema == nil || string(r.OutputSchema) == defaultSchema {
		r.OutputSchema = json.RawMessage(builderSchema)
	}
	p := newChecked(".")
	agent, layer := split(r)
	t := contracts.Task{
		Name: "build.1", Item: "1", FanIn: contracts.FailFast, Agents: []contracts.Agent{agent}, Layer: layer,
		Host: e.Host, Retries: 2, StopIfUnchanged: true, ContextBytes: p.Plan.ContextBytes,
	}
	t.Constraints, t.Constraint = t.Constraint, nil
	title, _, _ := strings.Cut(strings.TrimSpace(e.Task), "\n")
	p.Plan.Items = []contracts.Item{{Name: t.Item, Title: Title(title)}}
	p.Plan.OnLimit, p.Plan.Shell, p.Plan.Tasks = contracts.LimitWait, r.Shell, []contracts.Task{t}
	// The run has its options already. Only its agent's variables and the caps come from the config, unless reviewers need theirs.
	own := contracts.NamedAgent{Options: contracts.Request{Harness: r.Harness}, Env: e.Run.AgentEnv}
	p.Plan.Config = &contracts.Config{Limits: c.Limits, Agents: map[string]contracts.NamedAgent{cmp.Or(r.Agent, r.Harness): own}}
	for _, review := range e.Plan.Tasks {
		if review.Reviews == "" {
			continue
		}
		review.Name, review.Item, review.Reviews, review.Needs = "review.1."+review.Name, t.Item, t.Name, []string{t.Name}
		review.When, review.Gate = nil, nil
		p.Plan.Tasks, p.Plan.Config = append(p.Plan.Tasks, review), cmp.Or(e.Plan.Config, p.Plan.Config)
	}
	if e.Via != nil {
		kept := *p.Plan.Config
		kept.Hosts = map[string]host.Entry{}
		maps.Copy(kept.Hosts, p.Plan.Config.Hosts)
		kept.Hosts[e.Host], p.Plan.Config = *e.Via, &kept
	}
	return p
}
