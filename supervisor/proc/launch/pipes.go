package launch

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Filters only show or store what they read, so their own status says nothing of the command that wrote it.
var (
	wholeFilters = strings.Fields("tail tee cat sort uniq cut tr wc nl fold column ts less more")
	// These may stop reading, which kills the writer with SIGPIPE.
	partFilters = strings.Fields("head sed awk")
	greps       = strings.Fields("grep egrep fgrep rg")
)

// Dash has no pipefail, so each command reports its status on descriptor 6, while 7 keeps the pipe's output.
const (
	pipeOpen    = `{ { `
	pipeClose   = ` >&7; } 6>&1 | ( r=0; while read -r s; do [ "$s" = 0 ] || r=$s; done; exit "$r" ); } 7>&1`
	stageOpen   = `( trap 'echo $? >&6' EXIT; ( `
	stageMayCut = `( trap 'echo $(($? == 141 ? 0 : $?)) >&6' EXIT; ( `
	stageClose  = ` ) 6>&- 7>&- ) `
	// A test run that head had cut short would have no verdict. The bound is for a writer that never ends.
	readOn = ` && head -c 16777216 >/dev/null`
)

type insertion struct {
	at   uint
	text string
}

// guardPipes makes a pipe that ends in a filter, such as `make test | tail`, fail when a command in it does. Pipefail would
// also change those whose last command is the test, as in `! make | grep -q warning`, and could turn a failure into a pass.
func guardPipes(script string) string {
	// A script that names these sees to its pipes itself.
	if !strings.Contains(script, "|") || strings.Contains(script, "PIPESTATUS") || strings.Contains(script, "pipefail") {
		return script
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return script // The shell has better words for it.
	}
	var added []insertion
	for _, stmt := range file.Stmts {
		added = append(added, pipesIn(stmt)...)
	}
	slices.SortStableFunc(added, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	var guarded strings.Builder
	var copied uint
	for _, in := range added {
		guarded.WriteString(script[copied:in.at] + in.text)
		copied = in.at
	}
	return guarded.String() + script[copied:]
}

// pipesIn guards the pipes in a command, but not those that only give a word its value, or whose failure is asked for.
func pipesIn(root syntax.Node) (added []insertion) {
	syntax.Walk(root, func(node syntax.Node) bool {
		stmt, ok := node.(*syntax.Stmt)
		if !ok {
			_, word := node.(*syntax.Word)
			return !word
		}
		if stmt.Negated || stmt.Background {
			return false
		}
		commands, bars := stages(stmt)
		if len(bars) == 0 {
			return true
		}
		added = append(added, guardPipe(stmt.Pos().Offset(), commands, bars)...)
		for _, command := range commands {
			added = append(added, pipesIn(command)...)
		}
		return false
	})
	return added
}

// stages returns the commands of a pipe, and where the bars between them are.
func stages(stmt *syntax.Stmt) (commands []*syntax.Stmt, bars []uint) {
	if timed, ok := stmt.Cmd.(*syntax.TimeClause); ok && timed.Stmt != nil {
		return stages(timed.Stmt)
	}
	pipe, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || pipe.Op != syntax.Pipe && pipe.Op != syntax.PipeAll {
		return []*syntax.Stmt{stmt}, nil
	}
	left, leftBars := stages(pipe.X)
	right, rightBars := stages(pipe.Y)
	return append(left, right...), slices.Concat(leftBars, []uint{pipe.OpPos.Offset()}, rightBars)
}

func guardPipe(start uint, commands []*syntax.Stmt, bars []uint) (added []insertion) {
	last := commands[len(bars)]
	if !isFilter(last) {
		return nil
	}
	// A statement's own end would be past its semicolon, or its here-document.
	end := last.Cmd.End().Offset()
	for _, redirect := range last.Redirs {
		end = max(end, redirect.Word.End().Offset())
	}
	ends := append(slices.Clip(bars), end)
	added = append(added, insertion{start, pipeOpen})
	for i, command := range commands {
		name := program(command)
		if i > 0 {
			start = command.Pos().Offset()
			if i < len(bars) && slices.Contains(greps, name) {
				continue // It is no failure that there was no line to show.
			}
		}
		open, shut := stageOpen, stageClose
		if slices.ContainsFunc(commands[i+1:], func(later *syntax.Stmt) bool { return !slices.Contains(wholeFilters, program(later)) }) {
			open = stageMayCut
		}
		if i > 0 && name == "head" {
			shut = readOn + shut
		}
		added = append(added, insertion{start, open}, insertion{ends[i], shut})
	}
	return append(added, insertion{end, pipeClose})
}

func isFilter(command *syntax.Stmt) bool {
	name := program(command)
	if slices.Contains(greps, name) {
		args := command.Cmd.(*syntax.CallExpr).Args
		has := func(letter string) bool {
			return slices.ContainsFunc(args, func(arg *syntax.Word) bool {
				flags, ok := strings.CutPrefix(arg.Lit(), "-")
				return ok && !strings.HasPrefix(flags, "-") && strings.Contains(flags, letter)
			})
		}
		return has("v") && !has("q")
	}
	return slices.Contains(wholeFilters, name) || slices.Contains(partFilters, name)
}

func program(command *syntax.Stmt) string {
	if call, ok := command.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return path.Base(call.Args[0].Lit())
	}
	return ""
}
