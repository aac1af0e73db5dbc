// Package doctor examines whether this machine is fit for runs.
package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"delegate/adapters"
	"delegate/adapters/acp"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/environ"
	"delegate/journal/logs"
	"delegate/supervisor/proc"
	"delegate/supervisor/proc/launch"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
	"delegate/supervisor/run/quota"
	"delegate/supervisor/run/roster"
)

// Examine looks at the CLIs, git and the runs folder, all at once. It spends no token.
// The roster counts the ready tasks of the flows given.
func Examine(ctx context.Context, flows ...*contracts.Flow) printed.Doctor {
	report := printed.Doctor{Version: contracts.ThisBuild().Version}
	var all sync.WaitGroup
	clis := adapters.Agents()
	report.Harnesses = make([]printed.CLIHealth, len(clis))
	for i, h := range clis {
		all.Go(func() { report.Harnesses[i] = examineCLI(ctx, h) })
	}
	all.Go(func() { report.Git = examineGit(ctx) })
	report.ACPPresets = findPresets()
	report.Runs, report.Roster = examineStore(ctx, flows)
	_, report.Shell, _ = launch.FindShell("") // Every system has its usual one.
	report.Confine, _ = proc.Confinement()    // The stricter test below covers its failure.
	if err := proc.FullConfinement(); err != nil {
		report.Confine = "unavailable: " + err.Error()
	}
	all.Wait()
	return report
}

// findPresets starts none of them, since another program may go by the same name.
func findPresets() (found []printed.ACPPreset) {
	for _, p := range acp.Presets() {
		preset := printed.ACPPreset{Name: p.Name, Label: p.Label, Command: p.Command, Tried: p.Tested != ""}
		if executable, err := program.Executable(adapters.Named(p.Name)); err == nil {
			preset.Path = &executable[len(executable)-1]
		}
		found = append(found, preset)
	}
	return found
}

func examineGit(ctx context.Context) printed.Program {
	path, err := environ.Installed("git")
	if err != nil {
		problem := "without git no run is fully measured, and there are no spaces or patches"
		return printed.Program{Condition: printed.NotInstalled, Problem: &problem}
	}
	git := examine(ctx, []string{path})
	if err := program.CheckGitVersion(path, contracts.Value(git.Version)); err != nil {
		git.Condition, git.Problem = printed.Broken, new(err.Error())
	}
	return git
}

func examineCLI(ctx context.Context, h *adapters.Harness) printed.CLIHealth {
	health := printed.CLIHealth{
		Harness: h.Name, Label: h.Label, Tested: h.Tested, Tier: h.Tier, Resume: h.SessionCapture != "", Sandbox: h.ReadOnly,
	}
	health.Login, health.UsageLimits = h.Login(os.Environ()), []contracts.UsageLimit{}
	if store, err := journal.OpenStore(); err == nil {
		health.UsageLimits = append(health.UsageLimits, quota.Spent(store)[h.Name]...)
	}
	executable, err := program.Executable(h)
	if err != nil {
		health.Program = printed.Program{Condition: printed.NotInstalled, Problem: new(err.Error())}
		if override := os.Getenv(program.BinVar(h)); override != "" && journal.Exists(override) {
			health.Condition, health.Path = printed.Broken, &override
		}
		return health
	}
	health.Program = examine(ctx, executable)
	// After the version, not beside it: some CLIs set themselves up on first use.
	if health.Condition == printed.Installed {
		health.LoggedIn = LoggedIn(ctx, h, executable, os.Environ(), proc.NeutralDir())
	}
	return health
}

// LoggedIn asks a CLI whether it has a login for work in dir. It is nil where that cannot be told.
func LoggedIn(ctx context.Context, h *adapters.Harness, executable, env []string, dir string) *bool {
	if h.LoggedIn == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, program.ProbeTimeout/2)
	defer cancel()
	code, stdout, stderr, err := proc.ProbeIn(ctx, dir, slices.Concat(executable, h.LoginArgs), env)
	if err != nil {
		return nil
	}
	return h.LoggedIn(code, stdout+stderr, env)
}

func examine(ctx context.Context, executable []string) printed.Program {
	version, err := program.AskVersion(ctx, executable, os.Environ())
	found := printed.Program{Condition: printed.Installed, Path: &executable[len(executable)-1], Version: contracts.OrNull(version)}
	if err != nil {
		found.Condition, found.Problem = printed.Broken, new(logs.OwnRedactor().Log(err.Error()))
	}
	return found
}

func examineStore(ctx context.Context, flows []*contracts.Flow) (health printed.RunsHealth, agents []printed.RosterAgent) {
	store, err := journal.OpenStore()
	health.Dir = string(store)
	if err != nil {
		health.Problem = new(err.Error())
		return health, nil
	}
	// It is made at the first run, inside the nearest folder that exists.
	dir := health.Dir
	for err = disk.Writable(dir); errors.Is(err, fs.ErrNotExist); err = disk.Writable(dir) {
		dir = filepath.Dir(dir)
	}
	health.Writable = err == nil
	if free, err := disk.FreeSpace(dir); err == nil {
		health.FreeBytes = &free
	}
	rows, listErr := run.List(store)
	if err = errors.Join(proc.CheckCallersSandbox(), err, listErr); err != nil {
		health.Problem = new(err.Error())
	}
	health.Runs = len(rows)
	var unfinished []string
	for _, row := range rows {
		if row.State != contracts.Done {
			unfinished = append(unfinished, row.RunID)
		}
		switch {
		case row.State.Live():
			health.Live++
		case row.State == contracts.Lost:
			health.Lost++
		case row.State == contracts.Damaged:
			health.Damaged++
		}
	}
	return health, roster.Of(ctx, store, unfinished, flows)
}
