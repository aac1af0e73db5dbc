// Package prepare turns a request into a run that is ready to start: its options,
// its command, its environment and its confinement.
package prepare

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/memory"
	"delegate/supervisor/options"
	"delegate/supervisor/proc/launch"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
	"delegate/supervisor/run/quota"
	"delegate/supervisor/space"
)

// Prepared is a request that has been found sound. Nothing is on disk yet.
type Prepared struct {
	Meta       *contracts.Meta
	launch     adapters.Launch
	Order      Order
	assignment run.Assignment
	// memory is the envelope's section on earlier work.
	memory string
}

// New checks a request and works out all that the run needs. It writes nothing.
func New(ctx context.Context, store journal.Store, req *contracts.Request, a run.Assignment) (*Prepared, error) {
	m := &contracts.Meta{Format: contracts.RunFormat, StartedAt: contracts.Now(), Nonce: journal.RandomHex(4)}
	parent, err := place(ctx, store, req, m, a)
	if err != nil {
		return nil, err
	}
	h, err := options.FindHarness(m.Harness)
	if err != nil {
		return nil, err
	}
	if err := checkCommand(req, h); err != nil {
		return nil, err
	}
	task, err := checkTask(req, h)
	if err != nil {
		return nil, err
	}
	if m.Settings, err = options.Resolve(parent, *req); err != nil {
		return nil, err
	}
	if err := checkConfinement(&m.Settings, req); err != nil {
		return nil, err
	}
	if err := checkACP(m, h); err != nil {
		return nil, err
	}
	if err := checkProof(m); err != nil {
		return nil, err
	}
	if a.Rewind != "" && m.Checkout == "" {
		return nil, contracts.Refusef("--rewind needs git to know what changed, and %q is in no repository; drop --rewind", m.Cwd)
	}
	m.RunID = cmp.Or(a.RunID, journal.NewID(h.Name, m.StartedAt.Time))
	m.Harness, m.HarnessLabel, m.Tier = h.Name, label(m, h), h.Tier
	if err := assign(a, store, m); err != nil {
		return nil, err
	}
	m.Agent = contracts.OrNull(req.Agent)
	if len(a.Env) > 0 {
		m.AgentEnv = envNames(a.Env)
	}
	p := &Prepared{Meta: m, Order: Order{Folder: store.Folder(m.RunID), ProveSets: a.ProveSets, Rewind: a.Rewind}, assignment: a}
	p.Order.Limits = queue.Limits(a.Limits).On(m)
	p.Order.AgentEnv, p.Order.Borrowed = agentEnv(a.Env), a.Borrowed
	redactor := logs.NewRedactor(p.Order.Secrets())
	m.Task = redactor.Answer(task)
	if a.Memory != nil {
		p.memory = *a.Memory
	} else if p.memory, err = memory.Recall(m, false); err != nil {
		return nil, err
	}
	if err := p.planSpace(ctx, req); err != nil {
		return nil, err
	}
	if err := checkGlobs(m); err != nil && a.Borrowed == nil {
		return nil, err
	}
	if m.Confine && m.Space == nil && a.Borrowed == nil && m.Permission != contracts.Sandbox {
		return nil, contracts.Refusef(
			"--confine needs --space or --sandbox, which say where the run may write; add one of them, or on a resume give --confine=false")
	}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	if err := p.planLaunch(h, task, launch.Native(req.Argv)); err != nil {
		return nil, err
	}
	if err := p.checkScripts(); err != nil {
		return nil, err
	}
	if a.AtLimit != nil {
		if limit := quota.Known(store, m, h.Login(p.Order.Command.Env)); limit != nil {
			if err := a.AtLimit(*limit); err != nil {
				return nil, err
			}
		}
	}
	p.Order.Containment = redactor.Answer(p.Order.Containment)
	for i, word := range m.Launched.Argv {
		m.Launched.Argv[i] = redactor.Answer(word)
	}
	return p, nil
}

// checkCommand refuses a command for an agent, and its lack for exec.
func checkCommand(req *contracts.Request, h *adapters.Harness) error {
	switch {
	case h.TakesCommand && len(req.Argv) == 0:
		return contracts.Refusef("exec has no command; give it last, as in `--harness exec -- make test`")
	case h.TakesCommand && len(req.HarnessArg) > 0:
		return contracts.Refusef("exec takes its arguments after --, not from --harness-arg")
	case !h.TakesCommand && len(req.Argv) > 0:
		return contracts.Refusef("unexpected argument %q: only exec takes a command; give the task with --task, in quotes",
			plaintext.Cut(req.Argv[0], 60))
	}
	return nil
}

// place decides which CLI runs, and where. It returns the parent of a resume.
func place(ctx context.Context, store journal.Store, req *contracts.Request, m *contracts.Meta, a run.Assignment,
) (parent *contracts.Meta, err error) {
	m.Harness = req.Harness
	if req.Resume != "" {
		parent, err = resume(ctx, store, req, m, a)
	} else {
		m.Cwd, err = options.RealDir("--cwd", cmp.Or(req.Cwd, "."))
	}
	if err != nil {
		return nil, err
	}
	if checkout, ok := git.Locate(m.Cwd); ok && m.Checkout == "" {
		m.Checkout, m.CheckoutBranch = checkout.Root, checkout.BranchFor(ctx, req.Base)
	}
	return parent, nil
}

func (p *Prepared) readSettings() error {
	maxLog, err1 := options.Setting("DELEGATE_MAX_LOG_BYTES", 32<<20, 1)
	tail, err2 := options.Setting("DELEGATE_LOG_TAIL_BYTES", 512<<10, 0)
	grace, err3 := ExitGrace()
	p.Meta.MaxLogBytes, p.Meta.LogTailBytes = int64(maxLog), int64(tail)
	p.Order.ExitGrace = grace
	return cmp.Or(err1, err2, err3)
}

// ExitGrace is how long a CLI may stay silent after its answer.
func ExitGrace() (time.Duration, error) {
	seconds, err := options.Setting("DELEGATE_EXIT_GRACE", 30, 0)
	return time.Duration(min(seconds, contracts.MaxSeconds) * float64(time.Second)), err
}

// checkTask returns the task, which only exec may lack.
func checkTask(req *contracts.Request, h *adapters.Harness) (string, error) {
	task := contracts.Value(req.Task)
	switch {
	case req.Task == nil && h.TakesCommand:
		return "", nil
	case req.Task == nil:
		return "", contracts.Refusef("there is no task; give --task TEXT or --task-file FILE")
	case len(task) > contracts.MaxTaskBytes:
		return "", contracts.Refusef("the task is over 16 MiB; put the material in a file and name that file in the task")
	case strings.ContainsRune(task, 0):
		return "", contracts.Refusef("the task holds a NUL byte; give plain text")
	case strings.TrimSpace(task) == "":
		return "", contracts.Refusef("the task is empty; say what the agent is to do")
	}
	return strings.ToValidUTF8(task, "\uFFFD"), nil
}

func assign(a run.Assignment, store journal.Store, m *contracts.Meta) (err error) {
	caller := contracts.Value(a.Caller)
	if a.Caller == nil {
		caller, err = run.FindCaller(store)
	}
	m.CallerRunID, m.Depth = contracts.OrNull(caller.RunID), caller.Depth+1
	m.FlowID, m.TaskID = contracts.OrNull(a.FlowID), contracts.OrNull(a.Task)
	return err
}

// planSpace chooses the space's name and place. The supervisor makes it.
func (p *Prepared) planSpace(ctx context.Context, req *contracts.Request) error {
	m, a := p.Meta, p.assignment
	wanted := req.Space || req.SpaceName != "" || len(req.Repo) > 0
	shaped := req.Base != "" || req.Branch != "" || req.Setup+req.Teardown != ""
	name := req.SpaceName
	remakes := a.Remake && req.Resume != ""
	repos, err := p.repos(ctx, req)
	switch {
	case err != nil:
		return err
	case req.Resume != "" && len(req.Repo) > 0 && !space.SameRepos(repos, contracts.Value(m.Space).Repos):
		return contracts.Refusef("a resume keeps its parent's repositories; drop --repo, or start a new run")
	case remakes:
		// The old branch may have been kept, and the default name is new each time.
		name, req.Branch = m.Space.Name, ""
	case req.Resume != "" && (shaped || wanted && (m.Space == nil || req.SpaceName != "" && req.SpaceName != m.Space.Name)):
		return contracts.Refusef("a resume stays where its parent worked; drop the space options, or start a new run")
	case shaped && !wanted:
		return contracts.Refusef("--base, --branch, --setup and --teardown shape a space, which is not asked for; add --space")
	case req.Resume != "" || !wanted:
		return nil
	}
	id, _ := journal.ParseID(m.RunID)
	// In a partial clone, looking up a commit can mean a fetch.
	ctx, cancel := context.WithTimeout(ctx, max(contracts.Millis(m.TimeoutMS), 10*time.Second))
	defer cancel()
	planned, dir, err := space.Plan(ctx, space.Request{
		Dir: m.Cwd, Name: name, Branch: req.Branch, Base: req.Base, ID: id.Suffix, Repos: repos,
		Task: cmp.Or(a.Task, m.Task, strings.Join(req.Argv, " ")),
	})
	if err != nil {
		return err
	}
	// CLIs look for a session by the folder that it was in.
	if remakes && planned.Path != m.Space.Path {
		return contracts.Refusef("cannot resume %s: its space was at %s, and would now be at %s; "+
			"use the same repository and XDG_STATE_HOME", req.Resume, m.Space.Path, planned.Path)
	}
	p.Order.Space = &SpaceOrder{
		Dir: m.Cwd, Below: a.Below, Clean: req.Base != "" && a.Start == "", Start: a.Start, Sets: a.Sets,
		Setup: req.Setup, Teardown: req.Teardown, Remade: a.Remade,
	}
	m.Setup, m.Teardown, m.Repo = req.Setup, req.Teardown, space.RepoValues(m.Checkout, planned.Repos)
	m.Space, m.Cwd = &planned, filepath.Join(dir, a.Below)
	return nil
}

// repos returns the further repositories of a space that is to be made.
func (p *Prepared) repos(ctx context.Context, req *contracts.Request) ([]contracts.Repo, error) {
	m, a := p.Meta, p.assignment
	switch {
	case a.Repos != nil:
		return a.Repos, nil
	case req.Resume != "" && len(req.Repo) == 0:
		return contracts.Value(m.Space).Repos, nil
	}
	return space.Repos(ctx, cmp.Or(m.Checkout, m.Cwd), req.Repo)
}
