package shell

import (
	"cmp"
	"os"
	"os/exec"
	"slices"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/environ"
	"delegate/supervisor/local/prepare"
	"delegate/supervisor/proc"
	"delegate/supervisor/proc/launch"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
	"delegate/supervisor/space"
)

// session returns the words that open a run's session in its CLI's own interface.
func session(store journal.Store, m *contracts.Meta) ([]string, error) {
	h := adapters.Named(m.Harness)
	result, err := run.ReadResult(store.Folder(m.RunID))
	if err != nil {
		return nil, err
	}
	id := contracts.Value(result.SessionID)
	switch {
	case h.Interactive == nil:
		return nil, contracts.Refusef("%s ran on %s, which has no session to open; drop --agent", m.RunID, m.Harness)
	case id == "" || id[0] == '-':
		return nil, contracts.Refusef("%s left no session to open; drop --agent", m.RunID)
	}
	executable, err := program.Executable(h)
	return slices.Concat(executable, h.Interactive(id, contracts.Value(m.Model))), err
}

// command returns argv, or else the user's shell, as it runs where a run worked, with the variables that the checks get.
func command(argv []string, m *contracts.Meta, record space.Record, agentEnv []string) *exec.Cmd {
	if len(argv) == 0 {
		argv = []string{launch.Interactive()}
	}
	cmd := launch.Command(argv[0], argv[1:]...)
	cmd.Dir = m.Cwd
	// The work may have removed its own folder.
	if !journal.Exists(cmd.Dir) {
		cmd.Dir = record.Path
	}
	order := prepare.Order{Shell: proc.Command{Env: environ.With(os.Environ(), slices.Concat(agentEnv, []string{"PWD=" + cmd.Dir})...)}}
	order.SetEnv(m, record.Port)
	cmd.Env = environ.With(order.Shell.Env, record.Env(order.Shell.Env, cmd.Dir)...)
	cmd.Err = cmp.Or(cmd.Err, launch.Resolve(cmd))
	return cmd
}
