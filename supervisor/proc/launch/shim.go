package launch

import (
	"slices"
	"strings"

	"delegate/journal/environ"
)

// shim is what a batch file comes to if all it does is hand its arguments on.
type shim struct {
	// argv goes before those arguments, and env has the variables that it sets.
	argv, env []string
}

var (
	// scaffolding does nothing that the program would notice.
	scaffolding = pattern(`(?i)^(|echo off|setlocal|endlocal|rem [^%]*|::[^%]*|set pathext=%pathext:;\.js;=;%)$`)
	// findsFolder is npm's subroutine, before or after the rest.
	findsFolder = pattern(`(?i)goto start\n:find_dp0\nset dp0=%~dp0\nexit /b\n:start\n|` +
		`exit /b( %errorlevel%)?\n:find_dp0\nset dp0=%~dp0\nexit /b\n*$`)
	// leavesBatch is how npm and yarn avoid the question "Terminate batch job?".
	leavesBatch = pattern(`(?i)^(endlocal & )?goto #_undefined_# 2>nul \|\| @?title %comspec% & (@setlocal & @)?`)
	margins     = pattern(`(?m)^[ \t@]+|[ \t\r]+$`)
	condition   = pattern(`(?i)^if (not )?(?:exist "([^"]+)"|defined (\w+)) \($`)
	assignment  = pattern(`(?i)^set (?:"(\w+)=([^"]*)"|(\w+)=([^"^&|<>()]*))$`)
	handsOn     = pattern(`^((?:(?:"[^"]*"|[^\s"%^&|<>()]+) +)+)%\*$`)
	word        = pattern(`"[^"]*"|\S+`)
	reference   = pattern(`(?i)%~dp0|%\w+%|%`)
)

// interpreters may be named without a path. Any other bare word could be one of cmd's own commands.
var interpreters = []string{"node", "bun", "deno", "sh", "bash", "python", "python3"}

// readShim follows the few statements that the shims of npm, pnpm, yarn and corepack are made of. A file with any other is no shim.
// folder is where it lies, with a separator at the end.
func readShim(text, folder string, env []string, exists func(path string) bool) (s shim, ok bool) {
	ok = true
	// locals are npm's own variables, which have ended by the time that its program starts.
	locals := map[string]string{}
	expand := func(text string) string {
		return reference().ReplaceAllStringFunc(text, func(ref string) string {
			name := strings.Trim(ref, "%")
			ok = ok && name != ""
			if strings.EqualFold(name, "~dp0") {
				return folder
			} else if value, local := locals[name]; local {
				return value
			}
			return environ.Get(slices.Concat(env, s.env), name)
		})
	}
	var inBlock, skipping bool
	for line := range strings.SplitSeq(findsFolder().ReplaceAllString(margins().ReplaceAllString(text, ""), ""), "\n") {
		line = leavesBatch().ReplaceAllString(line, "")
		test, set, run := condition().FindStringSubmatch(line), assignment().FindStringSubmatch(line), handsOn().FindStringSubmatch(line)
		switch {
		case scaffolding().MatchString(line):
		case strings.EqualFold(line, "call :find_dp0"):
			locals["dp0"] = folder
		case test != nil && !inBlock:
			holds := test[2] != "" && exists(expand(test[2])) || test[3] != "" && expand("%"+test[3]+"%") != ""
			inBlock, skipping = true, holds == (test[1] != "")
		case strings.EqualFold(line, ") else (") && inBlock:
			skipping = !skipping
		case line == ")" && inBlock:
			inBlock, skipping = false, false
		case set == nil && run == nil, !skipping && s.argv != nil:
			return s, false
		case skipping:
		case set != nil && set[1] == "_prog":
			locals["_prog"] = expand(set[2])
		case set != nil:
			s.env = environ.With(s.env, set[1]+set[3]+"="+expand(set[2]+set[4]))
		default:
			for _, w := range word().FindAllString(run[1], -1) {
				s.argv = append(s.argv, expand(strings.Trim(w, `"`)))
			}
		}
	}
	if !ok || inBlock || s.argv == nil {
		return s, false
	}
	return s, strings.Contains(s.argv[0], `\`) || slices.Contains(interpreters, strings.TrimSuffix(s.argv[0], ".exe"))
}
