package prepare

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"delegate/adapters"
	"delegate/adapters/reset"
	"delegate/contracts"
	"delegate/journal/environ"
	"delegate/journal/logs"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options/config"
	"delegate/supervisor/proc"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
)

// basicEnv is what --clean-env lets through unasked.
var basicEnv = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TERM", "TMPDIR", "TEMP", "TMP"}

// inheritedEnv is the part of our environment that a run's commands get. Without the
// folder of its login, a CLI would have none, or use another account's.
func inheritedEnv(o *contracts.Settings, h *adapters.Harness) []string {
	if !o.CleanEnv {
		return os.Environ()
	}
	kept := slices.Concat(basicEnv, environ.System, o.KeepEnv, h.LoginDirVars)
	return slices.DeleteFunc(os.Environ(), func(pair string) bool { return !environ.Named(pair, kept...) })
}

// Started begins the entry for the CLI's launch, with what only its environment tells.
func (o *Order) Started(m *contracts.Meta) contracts.Entry {
	h := adapters.Named(m.Harness)
	started := contracts.Entry{Step: contracts.ChildStarted, Detail: o.Containment, Login: h.Login(o.Command.Env)}
	if h.HasEvents {
		started.Zone = reset.Zone(o.Command.Env)
	}
	return started
}

// agentEnv adds to an agent's variables the one that has their values masked, here and in whatever the agent sends or starts.
func agentEnv(pairs []string) []string {
	if len(pairs) == 0 {
		return nil
	}
	masked := slices.DeleteFunc(slices.Clone(pairs), holdsPlainWord)
	names := strings.Join(envNames(masked), ",") + "," + os.Getenv(logs.MaskVar)
	return environ.With(pairs, logs.MaskVar+"="+strings.Trim(names, ","))
}

// holdsPlainWord picks the values that ordinary text has too. Under a secret's name they are masked all the same.
func holdsPlainWord(pair string) bool {
	_, value, _ := strings.Cut(pair, "=")
	rest := value[min(1, len(value)):]
	oneCase := rest == strings.ToLower(rest) || value == strings.ToUpper(value)
	return len(value) <= 16 && oneCase && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
}

// Secrets returns the values that must not reach the run's folder.
func (o *Order) Secrets() []string { return logs.Secrets(append(os.Environ(), o.AgentEnv...)) }

// The variables that tell a command where the user's files are, and which ports are its own.
const (
	checkoutVar = "DELEGATE_CHECKOUT"
	portVar     = "DELEGATE_PORT"
)

// SetEnv gives the run's commands what only its supervisor knows.
func (o *Order) SetEnv(m *contracts.Meta, port int) {
	ours := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !queue.NamesTurn(pair) })
	ours = append(ours, portVar+"="+strconv.Itoa(port))
	if m.Checkout != "" {
		ours = append(ours, checkoutVar+"="+m.Checkout)
	}
	for _, command := range []*proc.Command{&o.Command, &o.Shell} {
		inherited := environ.Without(command.Env, checkoutVar)
		if m.Space != nil || o.Borrowed != nil {
			inherited = git.WithoutRepository(inherited)
		}
		command.Env = environ.With(inherited, ours...)
	}
	if b := o.Borrowed; b != nil {
		o.Shell.Dir, o.Shell.Env = b.Dir, environ.With(o.Shell.Env, append(b.Env, "PWD="+b.Dir)...)
	}
}

func envNames(env []string) []string {
	names := []string{}
	for _, pair := range env {
		names = append(names, environ.Name(pair))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lineageEnv is set under --clean-env too, or a limit could be shed by nesting.
func lineageEnv(m *contracts.Meta) []string {
	env := []string{run.DepthVar + "=" + strconv.Itoa(m.Depth)}
	if limit := os.Getenv(run.MaxDepthVar); limit != "" {
		env = append(env, run.MaxDepthVar+"="+limit)
	}
	// From inside a space, a relative path would name the agent's own copy.
	if path := config.PassedOn(m.CleanEnv); path != "" {
		env = append(env, config.PathVar+"="+path)
	}
	if m.FlowID != nil {
		env = append(env, run.FlowIDVar+"="+*m.FlowID, run.TaskIDVar+"="+contracts.Value(m.TaskID))
	}
	return env
}

// isCallersTask picks the variables that would make a worker's own runs pass for it.
func isCallersTask(pair string) bool {
	return environ.Name(pair) == run.FlowIDVar || environ.Name(pair) == run.TaskIDVar
}
