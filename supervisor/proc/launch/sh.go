package launch

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shScript returns the flag and the text with which sh or bash runs a script.
func shScript(script string) (flag, text string) {
	script = guardPipes(script)
	if strings.Contains(strings.TrimSpace(script), "\n") {
		return "-ec", guardLines(script)
	}
	return "-c", script
}

// guardLines closes the gap in sh -e, which passes over a line that fails as
// `a && b` or `! a`. The next line first repeats that status as a plain command,
// so `set +e` and `$?` still work. That is a function, for the sh of macOS passes
// over a subshell too.
func guardLines(script string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return script // The shell has better words for it.
	}
	var guarded strings.Builder
	guarded.WriteString(`_delegate_status() { return "$1"; }; `)
	var copied uint
	for i := 1; i < len(file.Stmts); i++ {
		last, next := file.Stmts[i-1], file.Stmts[i]
		if _, simple := last.Cmd.(*syntax.CallExpr); simple && !last.Negated || next.Pos().Line() == last.End().Line() {
			continue
		}
		guarded.WriteString(script[copied:next.Pos().Offset()] + "_delegate_status $?; ")
		copied = next.Pos().Offset()
	}
	return guarded.String() + script[copied:]
}
