package prepare

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/environ"
	"delegate/supervisor/proc"
	"delegate/supervisor/proc/launch"
	"delegate/supervisor/run/program"
)

func (p *Prepared) prompt(task string) string {
	m := p.Meta
	if m.Envelope() == "raw" {
		return task
	}
	return envelope.Wrap(envelope.Brief{
		Task: task, Cwd: m.Cwd, Deliverable: contracts.Value(m.Deliverable), Constraints: m.Constraint,
		Sandbox: m.Permission == contracts.Sandbox, AllowCommit: m.AllowCommit, Resume: m.ResumeSession != nil,
		Space: m.Space != nil, Checks: m.Verify, OutputSchema: string(m.OutputSchema), Coordination: p.assignment.CoordinationHere(),
		Instructions: contracts.Value(m.Instructions), Memory: p.memory,
		Repos:   toldRepos(m),
		Protect: m.Protect, AllowTestChanges: contracts.Value(m.AllowTestChanges), Feedback: feedback(p.Order.Folder.Store(), m),
	})
}

// toldRepos is empty for a run in one repository.
func toldRepos(m *contracts.Meta) (repos []envelope.Repo) {
	if len(m.Repos()) == 1 {
		return nil
	}
	for _, repo := range m.Repos() {
		repos = append(repos, envelope.Repo{Path: repo.From(m.Space.Path), Prefix: repo.Prefix, ReadOnly: repo.ReadOnly})
	}
	return repos
}

// planLaunch works out the exact command.
func (p *Prepared) planLaunch(h *adapters.Harness, task string, argv []string) (err error) {
	m, folder := p.Meta, p.Order.Folder
	inherited := slices.DeleteFunc(inheritedEnv(&m.Settings, h), isCallersTask)
	if m.CleanEnv {
		m.KeptEnvNames = envNames(inherited)
	}
	ours := append(proc.Tag{RunID: m.RunID, RunsDir: string(folder.Store())}.Env(), "PWD="+m.Cwd)
	ours = append(ours, lineageEnv(m)...)
	env := environ.With(inherited, slices.Concat(p.Order.AgentEnv, ours)...)
	dirs := rootsOf(contracts.Value(m.Space).Path, m.Repos()[1:])
	p.launch, err = h.Launch(adapters.Request{
		Prompt: p.prompt(task), Sandbox: m.Permission == contracts.Sandbox, Raw: m.Raw,
		Model: contracts.Value(m.Model), Effort: contracts.Value(m.Effort), Resume: contracts.Value(m.ResumeSession),
		Extra: slices.Concat(m.HarnessArgs, argv), Cwd: m.Cwd, Scratch: folder.Path(journal.ScratchDir), Env: env, Dirs: dirs,
	})
	if err != nil {
		return err
	}
	if err := p.reach(h, env, dirs); err != nil {
		return err
	}
	p.Order.Shell = proc.Command{Env: env, Dir: m.Cwd}
	command := proc.Command{Argv: p.launch.Args, Env: environ.With(env, p.launch.Env...), Dir: m.Cwd}
	switch {
	case len(m.ACP) > 0:
		err = p.useACPCommand(&command)
	case !h.TakesCommand:
		err = p.useExecutable(h, &command)
	case m.Space != nil && program.IsRelative(argv[0]):
		command.Path = argv[0] // The space has yet to be made.
	default:
		command.Path, err = p.findProgram(argv[0])
	}
	if err == nil {
		err = checkLaunch(command)
	}
	if err == nil && h.HasBridge {
		err = p.throughBridge(&command)
	}
	if err != nil {
		return err
	}
	p.Order.Command = command
	m.PermissionMode = p.launch.Permission
	ours = append(ours, portVar) // The supervisor gives these their values.
	if m.Checkout != "" {
		ours = append(ours, checkoutVar)
	}
	m.Launched = &contracts.Launched{Argv: slices.Clone(command.Argv), Env: envNames(slices.Concat(ours, p.launch.Env))}
	return p.confine(h)
}

// checkLaunch refuses now what the system could not be given later. A program in a space that is yet to be made cannot be judged.
func checkLaunch(c proc.Command) error {
	if !filepath.IsAbs(c.Path) {
		return nil
	}
	return launch.Resolve(&exec.Cmd{Path: c.Path, Args: c.Argv, Env: c.Env, Dir: c.Dir})
}

// checkScripts refuses a missing shell, and a script that it cannot run, before the agent does its work.
func (p *Prepared) checkScripts() error {
	m := p.Meta
	for _, script := range append([]string{m.Setup, m.Teardown, contracts.Value(m.Score)}, m.Verify...) {
		if script == "" {
			continue
		}
		if _, err := p.Order.Shell.Shell(contracts.Value(m.Shell), script); err != nil {
			return err
		}
	}
	return nil
}

// reach lets the agent's tools into the further repositories.
func (p *Prepared) reach(h *adapters.Harness, env, dirs []string) error {
	known := p.program(h)
	if h.HasBridge && known.DirEnv != nil {
		p.launch.Env = append(p.launch.Env, known.DirEnv(env, dirs)...)
	}
	flags, err := known.Reach(dirs)
	p.launch.Args = append(p.launch.Args, flags...)
	return err
}

// findProgram looks on the agent's own PATH, if it has one. A relative path is
// found in the user's checkout, and not in a space, which the agent can change.
func (p *Prepared) findProgram(name string) (string, error) {
	m, dir := p.Meta, p.Meta.Cwd
	if m.Space != nil {
		dir = m.Checkout + strings.TrimPrefix(m.Cwd, m.Space.Path)
	}
	return program.Command(name, dir, environ.Get(p.Order.AgentEnv, "PATH"))
}

func (p *Prepared) useExecutable(h *adapters.Harness, command *proc.Command) error {
	executable, err := program.Executable(h)
	if err != nil {
		return err
	}
	command.Path, command.Argv = executable[0], slices.Concat(executable, command.Argv)
	version, ok := program.CachedVersion(p.Order.Folder.Store(), executable)
	p.Meta.HarnessVersion = contracts.OrNull(version)
	if !ok {
		p.Order.AskVersion = executable
	}
	return nil
}
