package proc

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// MaxScriptBytes bounds a user's shell command, which must fit in one argument.
const MaxScriptBytes = 64 << 10

// Shell returns c as it runs a user's own shell command. One line means what it
// means at a prompt. Several lines stop at the first that fails, as in CI.
func (c Command) Shell(script string) Command {
	c.Path, c.Argv = "/bin/sh", []string{"sh", "-c", "--", script}
	if strings.Contains(strings.TrimSpace(script), "\n") {
		c.Argv = []string{"sh", "-ec", "--", guardLines(script)}
	}
	return c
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
