package plan

import (
	"cmp"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
)

const (
	MaxRetries    = 5
	maxCandidates = 32
)

// draft is a task as it was written, before it is expanded.
type draft struct {
	contracts.Task
	at *document.Node
	// own has the options that the task gives, and candidates those of each candidate.
	own        contracts.Request
	candidates []contracts.Request
	forEach    []string
	flowVerify bool
}

// TaskKeys lists the keys of a task.
func TaskKeys() []document.Key { return document.KeysOf(newChecked("").taskFields(&draft{})) }

func (p *Checked) candidateFields(to *contracts.Request) []document.Field {
	return p.optionFields(to, func(o *options.Option) bool { return o.Candidate })
}

func (p *Checked) taskFields(d *draft) []document.Field {
	return append(p.optionFields(&d.own, func(o *options.Option) bool { return !o.Whole }),
		document.ListField("needs", options.Names, "the `TASKS` that come first, separated by commas", &d.Needs),
		document.ChoiceField("fan_in", "`MODE`: fail-fast, or collect-all to go on if any need completed",
			&d.FanIn, contracts.FailFast, contracts.CollectAll),
		document.ListField("owns", options.Plain,
			"a `GLOB` of the paths that it may change, or !GLOB to leave some out (repeatable, or separated by commas)", &d.Owns),
		document.SwitchField("flow_verify", "also run the flow's own checks on it", &d.flowVerify),
		document.CountField("retries", "under the scheduler, try again up to `N` times", 0, MaxRetries, &d.Retries),
		document.NewField("fallback", document.Names, "the `AGENTS` or CLIs to turn to when one cannot be used", options.Names,
			func(n *document.Node) (err error) {
				d.Fallback, err = p.findNames(n, "fallback")
				return err
			}),
		document.ListField("for_each", options.Words, "make one task for each `ITEM` (repeatable, or given once and separated by commas)",
			&d.forEach),
		document.NewField("candidates", document.One, "race `N` attempts, or agents separated by commas, and keep one", options.Plain,
			func(n *document.Node) error {
				return p.readCandidates(d, n)
			}),
		document.TextField("select", options.Plain, "`RULE` for the winner: first, smallest-diff, max:FIELD or min:FIELD", &d.Select),
		document.ChoiceField("on_all_failed", "`WHAT` to do when no candidate passes: fail or gate", &d.OnAllFailed, "fail", "gate"),
		document.SwitchField("skip_if_unchanged", "complete it with no run if its needs changed nothing", &d.SkipIfUnchanged),
		document.SwitchField("stop_if_unchanged", "end the retries of a failed check once an attempt changes nothing", &d.StopIfUnchanged),
		document.TextField("reviews", options.Plain, "review the work of `TASK`, and send the findings back to it", &d.Reviews),
		document.CountField("rounds", "with --reviews, review it at most `N` times (default 3)", 1, maxRounds, &d.Rounds),
		document.TextField("when", options.Words, "run it only if `COMPARISON` holds, such as 'review.confidence >= 95'", new(string)),
		document.TextField("data", options.Prose, "`TEXT` that somebody else wrote, which its prompt gets fenced", &d.Data),
		document.NewField("item", document.FileOnly, "", options.Plain, func(n *document.Node) error {
			d.Item = n.Text
			return checkItemName(n, n.Text)
		}),
		document.NewField("gate", document.One, "hold it until someone answers `QUESTION`", options.Prose, d.readGate),
		document.CountField("context_bytes", "bound its prompt to `N` bytes", 1, 8<<20, &d.ContextBytes),
	)
}

func (p *Checked) readCandidates(d *draft, n *document.Node) error {
	d.Race = true
	if n.Kind != document.List {
		var count int
		err := document.CountField("candidates", "", 1, maxCandidates, &count).Read(n)
		d.candidates = make([]contracts.Request, count)
		return err
	}
	if len(n.Items) == 0 || len(n.Items) > maxCandidates {
		return n.Refusef("candidates has %d elements; give 1 to %d", len(n.Items), maxCandidates)
	}
	d.candidates = make([]contracts.Request, len(n.Items))
	for i, item := range n.Items {
		// A bare name is an agent's, which with no config can only be a CLI's.
		if item.Kind == document.Scalar {
			key := &document.Node{Text: "agent"}
			if p.Plan.Config == nil {
				key.Text = "harness"
			}
			item = &document.Node{Kind: document.Map, Place: item.Place, Keys: []*document.Node{key}, Items: []*document.Node{item}}
		}
		if err := document.ReadFields(item, "a candidate", p.candidateFields(&d.candidates[i])); err != nil {
			return err
		}
		if err := p.findAgent(item, &d.candidates[i]); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) readGate(n *document.Node) (err error) {
	d.Gate = &contracts.Question{Question: n.Text, Options: []string{}}
	if n.Kind != document.Scalar {
		answers := document.ListField("options", options.Names, "", &d.Gate.Options)
		answers.Syntax = options.Words
		question := document.TextField("question", options.Prose, "", &d.Gate.Question)
		err = document.ReadFields(n, "a gate", []document.Field{question, answers})
	}
	if err == nil && strings.TrimSpace(d.Gate.Question) == "" {
		return n.Refusef("a gate needs a question")
	}
	return err
}

func (p *Checked) readTask(name, n *document.Node) (*draft, error) {
	d := &draft{at: n, candidates: make([]contracts.Request, 1)}
	d.Task = contracts.Task{Name: name.Text, FanIn: contracts.FailFast, ContextBytes: p.Plan.ContextBytes}
	if problem := CheckName(d.Name); problem != "" {
		return nil, name.Refusef("the task name %q %s", plaintext.Cut(d.Name, 80), problem)
	}
	if repos := cmp.Or(n.Get("repos"), n.Get("repo")); repos != nil {
		return nil, repos.Refusef("all tasks have the same repositories; move `repos` to the top of the plan, and limit a task with `owns`")
	}
	if err := document.ReadFields(n, "the task "+d.Name, p.taskFields(d)); err != nil {
		return nil, err
	}
	if err := d.implyReview(); err != nil {
		return nil, err
	}
	own := &d.own
	if err := p.findAgent(n, own); err != nil {
		return nil, err
	}
	p.warnUnfilled(n.At("verify"), "a shell command", append([]string{own.Setup, own.Teardown}, own.Verify...)...)
	prose := append([]string{contracts.Value(own.Deliverable), contracts.Value(d.Gate).Question}, own.Constraint...)
	p.warnUnfilled(n, "a gate, a constraint or a deliverable", prose...)
	if d.flowVerify {
		own.Verify = slices.Concat(own.Verify, p.Plan.Verify)
	}
	p.resolveFolders(own.AllowWrite, cmp.Or(own.On, p.Plan.Host))
	if err := p.checkTask(d); err != nil {
		return nil, err
	}
	return d, nil
}

// checkTask refuses keys that make no sense together.
func (p *Checked) checkTask(d *draft) error {
	n := d.at
	all, err := p.configure(d, options.Merge(p.defaults(), d.own))
	if err != nil {
		return n.Located(err)
	}
	shared, confined := p.Plan.Workspace == contracts.Shared, contracts.Value(all.Confine)
	kind, field, _ := strings.Cut(d.Select, ":")
	switch {
	case d.Race && shared:
		return n.At("candidates").Refusef("candidates race in separate spaces, and a shared workspace has none; drop one of the two")
	case all.On != "" && shared:
		return n.At("host").Refusef("a task on another host works in a space there, and a shared workspace has none; drop one of the two")
	case all.Setup+all.Teardown != "" && shared:
		return n.Refusef(noSpaceToSetUp)
	case d.Select != "" && !d.Race:
		return n.At("select").Refusef("select picks among candidates, and %s has none; add `candidates`", d.Name)
	case !slices.Contains([]string{"", "first", "smallest-diff"}, d.Select) && (kind != "max" && kind != "min" || field == ""):
		return n.At("select").Wrong("select", "use first, smallest-diff, max:FIELD or min:FIELD")
	case contracts.Value(d.own.Prove) && len(all.Verify) == 0 && (d.Item == "" || len(p.Plan.Verify) == 0):
		return n.At("prove").Refusef("prove runs a task's checks on other trees, and %s has none; give it `verify`", d.Name)
	case d.SkipIfUnchanged && len(d.Needs) == 0:
		return n.At("skip_if_unchanged").Refusef("%s needs nothing, so skip_if_unchanged would always skip it; give it `needs`", d.Name)
	case confined && shared && !all.ReadOnly():
		return n.At("confine").Refusef("confine needs a space or sandbox, which say where %s may write", d.Name)
	case confined && contracts.Value(all.AllowCommit):
		return n.At("allow_commit").Refusef("%s has allow_commit and confine, under which git is read-only; turn one off", d.Name)
	case d.forEach != nil && len(d.forEach) == 0:
		return n.At("for_each").Refusef("for_each is empty, so %s would not exist; list its items", d.Name)
	case len(d.own.AllowWrite) > 0 && !confined && !all.ReadOnly():
		return n.At("allow_write").Refusef("allow_write widens a confinement, and %s has none; add `confine: true`", d.Name)
	case len(d.own.KeepEnv) > 0 && !contracts.Value(all.CleanEnv):
		return n.At("keep_env").Refusef("keep_env adds to clean_env, which %s lacks; add `clean_env: true`", d.Name)
	case slices.ContainsFunc(d.Fallback, func(name string) bool { return adapters.Named(p.Plan.HarnessOf(name)).TakesCommand }):
		return n.At("fallback").Refusef("fallback takes agent CLIs, and exec is none")
	}
	return nil
}
