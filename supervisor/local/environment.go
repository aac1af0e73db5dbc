package local

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"delegate/contracts"
	"delegate/supervisor/proc"
	"delegate/supervisor/queue"
)

// basicEnv is what --clean-env lets through unasked.
var basicEnv = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TERM", "TMPDIR", "TEMP", "TMP"}

// inheritedEnv is the part of our environment that a run's commands get.
func inheritedEnv(o *contracts.Settings) []string {
	if !o.CleanEnv {
		return os.Environ()
	}
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return !slices.Contains(basicEnv, envName(pair)) && !slices.Contains(o.KeepEnv, envName(pair))
	})
}

// The variables that tell a command where the user's files are, and which ports are its own.
const (
	checkoutVar = "DELEGATE_CHECKOUT"
	portVar     = "DELEGATE_PORT"
)

// setEnv gives the run's commands what only its supervisor knows.
func (s *supervision) setEnv() {
	ours := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !queue.NamesTurn(pair) })
	ours = append(ours, portVar+"="+strconv.Itoa(s.port))
	if s.Meta.Checkout != "" {
		ours = append(ours, checkoutVar+"="+s.Meta.Checkout)
	}
	for _, command := range []*proc.Command{&s.order.Command, &s.order.Shell} {
		inherited := slices.DeleteFunc(command.Env, func(pair string) bool {
			return envName(pair) == checkoutVar || s.Meta.Space != nil && namesRepository(pair)
		})
		command.Env = withEnv(inherited, ours...)
	}
}

// namesRepository picks the variables that git sets for a hook. In a space they
// would turn the agent's git on the user's own index and branch.
func namesRepository(pair string) bool {
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}, envName(pair))
}

// withEnv returns env with the given pairs in place of any of the same name.
func withEnv(env []string, pairs ...string) []string {
	env = slices.Clone(env)
	for _, pair := range pairs {
		env = append(slices.DeleteFunc(env, func(old string) bool { return envName(old) == envName(pair) }), pair)
	}
	return env
}

func envName(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

func envValue(env []string, name string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func envNames(env []string) []string {
	names := []string{}
	for _, pair := range env {
		names = append(names, envName(pair))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
