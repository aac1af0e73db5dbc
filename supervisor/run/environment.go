package run

import (
	"os"
	"slices"
	"strings"

	"delegate/contracts"
)

// basicEnv is what --clean-env lets through unasked.
var basicEnv = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TERM", "TMPDIR", "TEMP", "TMP"}

// inheritedEnv is the part of our environment that a run's commands get.
func inheritedEnv(o *contracts.Options) []string {
	if !o.CleanEnv {
		return os.Environ()
	}
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return !slices.Contains(basicEnv, envName(pair)) && !slices.Contains(o.KeepEnv, envName(pair))
	})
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

func envNames(env []string) []string {
	names := []string{}
	for _, pair := range env {
		names = append(names, envName(pair))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
