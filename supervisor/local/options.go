package local

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/schema"
	"delegate/supervisor/proc"
)

func defaultOptions() contracts.Options {
	return contracts.Options{
		Permission: contracts.Bypass, TimeoutMS: 1800_000, NoOutputAfterMS: 60_000, VerifyTimeoutMS: 600_000,
	}
}

// applyOptions lays what a request gives over the defaults or a parent's options.
func applyOptions(o *contracts.Options, req *contracts.Request) error {
	for _, text := range []struct{ to, given **string }{{&o.Model, &req.Model}, {&o.Effort, &req.Effort}, {&o.Deliverable, &req.Deliverable}} {
		if *text.given != nil {
			*text.to = contracts.OrNull(strings.TrimSpace(**text.given))
		}
	}
	for to, given := range map[*bool]*bool{
		&o.AllowCommit: req.AllowCommit, &o.CleanEnv: req.CleanEnv, &o.KeepBackground: req.KeepBackground,
		&o.Queue: req.Queue, &o.Confine: req.Confine, &o.VerifyOverlap: req.VerifyOverlap,
	} {
		if given != nil {
			*to = *given
		}
	}
	for to, given := range map[*[]string][]string{
		&o.HarnessArgs: req.HarnessArg, &o.Constraint: req.Constraint, &o.KeepEnv: req.KeepEnv,
		&o.Verify: req.Verify, &o.AllowWrite: req.AllowWrite,
	} {
		if given != nil || *to == nil {
			*to = append([]string{}, given...)
		}
	}
	if req.Sandbox != nil {
		o.Permission = contracts.Bypass
		if *req.Sandbox {
			o.Permission = contracts.Sandbox
		}
	}
	if req.OutputSchema != nil {
		o.OutputSchema = req.OutputSchema
	}
	o.Raw = req.Raw
	if err := applyTimes(o, req); err != nil {
		return err
	}
	return checkOptions(o, req)
}

func applyTimes(o *contracts.Options, req *contracts.Request) error {
	for _, t := range []struct {
		flag      string
		to        *int64
		given     *contracts.Seconds
		zeroIsOff bool
	}{
		{"timeout", &o.TimeoutMS, req.Timeout, false},
		{"verify-timeout", &o.VerifyTimeoutMS, req.VerifyTimeout, false},
		{"startup-timeout", &o.StartupTimeoutMS, req.StartupTimeout, true},
		{"idle-timeout", &o.IdleTimeoutMS, req.IdleTimeout, true},
		{"no-output-after", &o.NoOutputAfterMS, req.NoOutputAfter, true},
	} {
		if t.given == nil {
			continue
		}
		seconds := float64(*t.given)
		if valid := seconds > 0 && seconds <= contracts.MaxSeconds || seconds == 0 && t.zeroIsOff; !valid {
			return contracts.Refusef("--%s is %v; give a time above 0, such as 90s, 30m or 2h", t.flag, seconds)
		}
		*t.to = int64(math.Ceil(seconds * 1000))
	}
	return nil
}

func checkOptions(o *contracts.Options, req *contracts.Request) error {
	model, effort := contracts.Value(o.Model), contracts.Value(o.Effort)
	if strings.HasPrefix(model, "-") || strings.HasPrefix(effort, "-") {
		return contracts.Refusef("--model and --effort take a name, not a flag; pass other flags with --harness-arg")
	}
	texts := slices.Concat(o.Constraint, o.Verify, o.HarnessArgs, []string{model, effort, contracts.Value(o.Deliverable), req.Setup, req.Teardown})
	for _, text := range texts {
		if strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
			return contracts.Refusef("the option value %q holds NUL or is not UTF-8; give plain text", plaintext.Cut(text, 60))
		}
	}
	for _, name := range o.KeepEnv {
		if name == "" || strings.ContainsAny(name, "=, \x00") {
			// What follows an = may be a secret.
			name, _, _ = strings.Cut(name, "=")
			return contracts.Refusef("--keep-env takes one variable's name, with no value (near %q); repeat it for more", name)
		}
	}
	if slices.ContainsFunc(o.Verify, func(command string) bool { return strings.TrimSpace(command) == "" }) {
		return contracts.Refusef("--verify is empty, and would pass without checking anything; give a command")
	}
	if slices.ContainsFunc(append([]string{req.Setup, req.Teardown}, o.Verify...), func(command string) bool { return len(command) > proc.MaxScriptBytes }) {
		return contracts.Refusef("a shell command is over the limit of 64 KiB; put it in a script, and name that")
	}
	if len(o.OutputSchema) > 0 {
		if err := schema.Check(o.OutputSchema); err != nil {
			return err
		}
	}
	return checkConfinement(o, req)
}

// RealDir returns the one true spelling of a folder that a flag names.
func RealDir(flag, given string) (string, error) {
	// An unset variable in a script must not come to mean the current directory.
	if given == "" {
		return "", contracts.Refusef("%s is empty; name an existing directory", flag)
	}
	dir, err := filepath.Abs(given)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", contracts.Refusef("%s %q does not exist or cannot be reached; name an existing directory", flag, given)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", contracts.Refusef("%s %q is not a directory; name an existing directory", flag, given)
	}
	if !utf8.ValidString(dir) {
		return "", contracts.Refusef("%s %q has a name that is not UTF-8, which JSON cannot carry; rename it", flag, dir)
	}
	return dir, nil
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

// FindHarness returns the harness that a user named.
func FindHarness(name string) (*adapters.Harness, error) {
	if h, ok := adapters.Lookup(name); ok {
		return h, nil
	}
	var names []string
	for _, h := range adapters.All() {
		names = append(names, h.Name)
	}
	choices := strings.Join(names, ", ")
	if name == "" {
		return nil, contracts.Refusef("there is no harness; give --harness with one of %s", choices)
	}
	if near := plaintext.Nearest(name, names); near != "" {
		return nil, contracts.Refusef("unknown harness %q; did you mean %s?", name, near)
	}
	return nil, contracts.Refusef("unknown harness %q; use one of %s", name, choices)
}
