package local

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"delegate/adapters"
	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
)

// order is what `start` tells the supervisor beyond meta.json. It holds the
// values of variables, so it goes through a pipe and is never stored.
type order struct {
	Folder  journal.Folder
	Command proc.Command
	// Shell has the environment and confinement of setup and checks.
	Shell proc.Command
	// Containment says what --confine enforces.
	Containment string
	ExitGrace   time.Duration
	// AskVersion starts the CLI when its version is not yet known.
	AskVersion []string
	// Space is how to make the run's space, if it is not a parent's.
	Space *spaceOrder
}

// prepared is a request that has been found sound. Nothing is on disk yet.
type prepared struct {
	meta       *contracts.Meta
	launch     adapters.Launch
	order      order
	assignment run.Assignment
}

func prepare(ctx context.Context, store journal.Store, req *contracts.Request, a run.Assignment) (*prepared, error) {
	m := &contracts.Meta{Format: contracts.RunFormat, StartedAt: contracts.Now(), Nonce: journal.RandomHex(4)}
	parent, err := place(ctx, store, req, m)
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
	m.RunID, m.Harness, m.HarnessLabel, m.Tier = cmp.Or(a.RunID, journal.NewID(h.Name, m.StartedAt.Time)), h.Name, h.Label, h.Tier
	if err := assign(a, store, m); err != nil {
		return nil, err
	}
	redactor := logs.NewRedactor(logs.Secrets(os.Environ()))
	m.Task = redactor.Answer(task)

	p := &prepared{meta: m, order: order{Folder: store.Folder(m.RunID)}, assignment: a}
	if err := p.planSpace(ctx, req); err != nil {
		return nil, err
	}
	if m.Confine && m.Space == nil && m.Permission != contracts.Sandbox {
		return nil, contracts.Refusef("--confine needs --space or --sandbox, which say where the run may write; add one of them, or on a resume give --confine=false")
	}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	if err := p.planLaunch(h, task, req.Argv); err != nil {
		return nil, err
	}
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
func place(ctx context.Context, store journal.Store, req *contracts.Request, m *contracts.Meta) (parent *contracts.Meta, err error) {
	m.Harness = req.Harness
	if req.Resume != "" {
		parent, err = resume(ctx, store, req, m)
	} else {
		m.Cwd, err = options.RealDir("--cwd", cmp.Or(req.Cwd, "."))
	}
	if err != nil {
		return nil, err
	}
	if checkout, ok := git.Locate(m.Cwd); ok && m.Checkout == "" {
		m.Checkout = checkout.Root
	}
	return parent, nil
}

func (p *prepared) readSettings() error {
	maxLog, err1 := options.Setting("DELEGATE_MAX_LOG_BYTES", 32<<20, 1)
	tail, err2 := options.Setting("DELEGATE_LOG_TAIL_BYTES", 512<<10, 0)
	grace, err3 := exitGrace()
	p.meta.MaxLogBytes, p.meta.LogTailBytes = int64(maxLog), int64(tail)
	p.order.ExitGrace = grace
	return cmp.Or(err1, err2, err3)
}

func exitGrace() (time.Duration, error) {
	seconds, err := options.Setting("DELEGATE_EXIT_GRACE", 30, 0)
	return time.Duration(min(seconds, contracts.MaxSeconds) * float64(time.Second)), err
}

func (p *prepared) prompt(task string) string {
	m := p.meta
	if m.Envelope() == "raw" {
		return task
	}
	return envelope.Wrap(envelope.Brief{
		Task: task, Cwd: m.Cwd, Deliverable: contracts.Value(m.Deliverable), Constraints: m.Constraint,
		Sandbox: m.Permission == contracts.Sandbox, AllowCommit: m.AllowCommit, Resume: m.ParentRunID != nil,
		Space: m.Space != nil, Checks: m.Verify, OutputSchema: string(m.OutputSchema), Coordination: p.assignment.CoordinationHere(),
	})
}

// planLaunch works out the exact command.
func (p *prepared) planLaunch(h *adapters.Harness, task string, argv []string) (err error) {
	m, folder := p.meta, p.order.Folder
	inherited := slices.DeleteFunc(inheritedEnv(&m.Settings), isCallersTask)
	if m.CleanEnv {
		m.KeptEnvNames = envNames(inherited)
	}
	ours := append(proc.Tag{RunID: m.RunID, RunsDir: string(folder.Store())}.Env(), "PWD="+m.Cwd)
	ours = append(ours, lineageEnv(m)...)
	env := withEnv(inherited, ours...)
	p.launch, err = h.Launch(adapters.Request{
		Prompt: p.prompt(task), Sandbox: m.Permission == contracts.Sandbox,
		Model: contracts.Value(m.Model), Effort: contracts.Value(m.Effort), Resume: contracts.Value(m.ResumeSession),
		Extra: slices.Concat(m.HarnessArgs, argv), Cwd: m.Cwd, Scratch: folder.Path(journal.ScratchDir), Env: env,
	})
	if err != nil {
		return err
	}
	p.order.Shell = proc.Command{Env: env, Dir: m.Cwd}
	command := proc.Command{Argv: p.launch.Args, Env: withEnv(env, p.launch.Env...), Dir: m.Cwd}
	switch {
	case !h.TakesCommand:
		err = p.useExecutable(h, &command)
	case m.Space != nil && program.IsRelative(argv[0]):
		command.Path = argv[0] // The space has yet to be made.
	default:
		command.Path, err = program.Command(argv[0], m.Cwd)
	}
	if err != nil {
		return err
	}
	p.order.Command = command
	m.PermissionMode = p.launch.Permission
	ours = append(ours, portVar) // The supervisor gives these their values.
	if m.Checkout != "" {
		ours = append(ours, checkoutVar)
	}
	m.Launched = &contracts.Launched{Argv: slices.Clone(command.Argv), Env: envNames(slices.Concat(ours, p.launch.Env))}
	return p.confine(h)
}

func (p *prepared) useExecutable(h *adapters.Harness, command *proc.Command) error {
	executable, err := program.Executable(h)
	if err != nil {
		return err
	}
	command.Path, command.Argv = executable[0], slices.Concat(executable, command.Argv)
	version, ok := program.CachedVersion(p.order.Folder.Store(), executable)
	if p.meta.HarnessVersion = contracts.OrNull(version); !ok {
		p.order.AskVersion = executable
	}
	return nil
}
