package adapters

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/environ"
)

// limits is what a CLI can be asked for.
type limits struct {
	name    string
	efforts []string
	// guarded lists the flags that set permissions without having one of
	// permissionWords in their name, and letters the one-letter ones.
	guarded []string
	letters string
}

var usualEfforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// openAIEfforts are for the CLIs that pass a level on to OpenAI's models as it is.
var openAIEfforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"}

// permissionWords give away a flag that grants rights or loads code, on any CLI and
// in versions to come.
var permissionWords = [...]string{
	"permission", "allow", "yolo", "danger", "bypass", "sandbox", "approv", "tool", "mcp",
	"polic", "trust", "plugin", "extension", "hook", "setting", "agent", "worktree", "adddir",
}

func (l limits) check(r Request) error {
	if r.Effort != "" && !slices.Contains(l.efforts, r.Effort) {
		return contracts.Refusef("%s has no effort level %q; use one of %s", l.name, r.Effort, strings.Join(l.efforts, ", "))
	}
	if strings.HasPrefix(r.Model, "-") {
		return contracts.Refusef("--model %q would be read as a flag; give a model's name", r.Model)
	}
	if strings.HasPrefix(r.Resume, "-") {
		return contracts.Refusef("the session id %q would be read as a flag; start a new run instead", r.Resume)
	}
	for _, arg := range r.Extra {
		name := flagName(arg)
		if r.Resume != "" && (name == "fork" || name == "forksession") {
			return contracts.Refusef("--harness-arg %q would leave the session that --resume continues; drop it", arg)
		}
		if r.Sandbox && l.setsPermissions(arg) {
			return refuseUnderSandbox(arg)
		}
	}
	return nil
}

func refuseUnderSandbox(arg string) error {
	return contracts.Refusef("--harness-arg %q sets permissions and could undo --sandbox; drop one of the two", arg)
}

// flagName reduces the spellings of a long flag to one: --skip-trust=x and
// --skipTrust both give "skiptrust". It is empty for any other argument.
func flagName(arg string) string {
	if !strings.HasPrefix(arg, "--") {
		return ""
	}
	name, _, _ := strings.Cut(arg, "=")
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name))
}

func (l limits) setsPermissions(arg string) bool {
	name := flagName(arg)
	if len(name) > 1 {
		return slices.Contains(l.guarded, name) || hasPermissionWord(name)
	}
	// One-letter flags can be run together, and some parsers take --y for -y.
	letters, _, _ := strings.Cut(arg, "=")
	return strings.HasPrefix(arg, "-") && strings.ContainsAny(letters, l.letters)
}

func hasPermissionWord(name string) bool {
	return slices.ContainsFunc(permissionWords[:], func(word string) bool { return strings.Contains(name, word) })
}

// option is a flag with its value, or nothing if the value is empty.
func option(flag, val string) []string {
	if val == "" {
		return nil
	}
	return []string{flag, val}
}

// permission picks the flags for a request, and says which. No flag or value in
// them holds a space.
func permission(name string, r Request, bypass, readOnly string) (args []string, applied string) {
	if r.Sandbox {
		return strings.Fields(readOnly), name + ": " + readOnly
	}
	return strings.Fields(bypass), name + ": " + bypass
}

// asText keeps a prompt that starts with a slash from being run as one of the
// CLI's own commands, by putting lead before it.
func asText(prompt, lead string) string {
	if strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		return lead + prompt
	}
	return prompt
}

// envDir is the folder that a variable names, or else a path in the home folder. It is
// empty when neither is set.
func envDir(env []string, name, underHome string) string {
	if home := environ.Home(env); home != "" {
		return cmp.Or(environ.Get(env, name), filepath.Join(home, underHome))
	}
	return environ.Get(env, name)
}

// absolute drops the paths that were built on an unset variable.
func absolute(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// smallFile reads a file that others control, which may be a FIFO or endless. It
// returns nil for anything but a readable, regular file of modest size.
func smallFile(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 16<<20 {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}

// resumedBy is Interactive for a CLI that takes a session after these words, and --model.
func resumedBy(words ...string) func(session, model string) []string {
	return func(session, model string) []string {
		return slices.Concat(words, []string{session}, option("--model", model))
	}
}

// Reach returns the arguments that let the CLI's tools into the folders. A flag on its own might take further words.
func (h *Harness) Reach(dirs []string) (args []string, err error) {
	flag := h.DirFlag
	for _, dir := range dirs {
		if flag == includeDirs && strings.Contains(dir, ",") {
			return nil, contracts.Refusef("%s would split the path %q at its comma; rename the folder, or use another CLI", flag, dir)
		} else if flag != "" {
			args = append(args, flag+"="+dir)
		}
	}
	return args, nil
}

// The values of Harness.DirFlag.
const (
	addDir      = "--add-dir"
	includeDirs = "--include-directories"
)
