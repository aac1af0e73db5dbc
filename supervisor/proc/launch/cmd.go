package launch

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"delegate/contracts"
	"delegate/journal/environ"
	"delegate/journal/plaintext"
)

// cmdFlags keep the registry's AutoRun and settings out, and have cmd take all between the outer quotes as it is.
var cmdFlags = []string{"/d", "/e:on", "/v:off", "/s", "/c"}

// maxCmdLine is the most that cmd reads.
const maxCmdLine = 8191

var (
	// inert is what cmd takes as text: a quoted stretch, or a character after a caret.
	inert   = pattern(`"[^"]*"|\^.`)
	comment = pattern(`(?i)^[@\s]*(rem(\s|$)|::|$)`)
	// swallows finds what would take in the text after its line, and claims what would make that text its own branch.
	swallows = pattern(`(?i)"|\^$|(^|[&|(])[@\s]*:|[&|(@\s]rem(\s|$)`)
	claims   = pattern(`(?i)\|\||(^|[&|(])[@\s]*(if|for)\b`)
	// batchOnly finds what needs an earlier or a later line in the same cmd.
	batchOnly = pattern(`(?i)(^|[&|()\s])@?(goto\b|call\s+:)|^[@\s]*popd\b`)
	variable  = pattern(`%[\w()]+%`)
	special   = pattern(`[\^"&|<>()]`)
)

// cmdScript runs each line as at a prompt. A batch file would not do: it ends silently at a line that names another, as `npm test`
// does. Each line's cmd starts the next one's, which so has its folder and variables, and expands %NAME% only when its turn comes.
// What follows a line is in a variable, whose value cmd does not expand again.
func cmdScript(cmd, script string, env []string) (*exec.Cmd, error) {
	script = strings.NewReplacer("^\r\n", "", "^\n", "", "\r", "").Replace(script)
	lines := slices.DeleteFunc(strings.Split(script, "\n"), comment().MatchString)
	text := "exit 0"
	for i, line := range slices.Backward(lines) {
		line = strings.TrimSpace(line)
		// A value is read as script too, and many a PATH has a stray quote.
		expanded := variable().ReplaceAllStringFunc(line, func(name string) string { return environ.Get(env, strings.Trim(name, "%")) })
		bare, last := inert().ReplaceAllString(expanded, "_"), i == len(lines)-1
		open := swallows().MatchString(bare) || strings.Count(bare, "(") != strings.Count(bare, ")")
		if len(lines) > 1 && (open || batchOnly().MatchString(bare)) || strings.Count(bare, "(") > strings.Count(bare, ")") {
			return nil, contracts.Refusef("cmd runs each line by itself, and %q does not stand alone: it, or a variable in it, "+
				"has an open quote or bracket, a label, goto, popd or a trailing rem; put the lines in a .cmd file and name that",
				plaintext.Cut(line, 80))
		}
		then := "exit 0"
		if !last {
			then = `"` + cmd + `" ` + strings.Join(cmdFlags, " ") + " " + special().ReplaceAllString(`"`+text+`"`, "^$0")
		}
		// && can miss a batch file's `exit /b`. After ||, though, the level may be that of a failure which the line has dealt with.
		if !strings.Contains(bare, "||") {
			then = "if errorlevel 1 (call exit %errorlevel%) else if not errorlevel 0 (call exit %errorlevel%) else " + then
		}
		if length(line)+length(then) > maxCmdLine-200 {
			return nil, contracts.Refusef("%q is too long for cmd, which reads %d characters; put the material in a file",
				plaintext.Cut(line, 60), maxCmdLine)
		}
		if text = line; last && (open || claims().MatchString(bare) || strings.Count(line, "%")%2 == 1) {
			continue
		}
		// Brackets are not for every line, since the one in a PATH with "Program Files (x86)" would close them.
		if claims().MatchString(bare) {
			text = "(" + line + ")"
		}
		name := fmt.Sprint("DELEGATE_AFTER_LINE_", i+1)
		text, env = text+"&& %"+name+"%", environ.With(env, name+"="+then)
	}
	return &exec.Cmd{Path: cmd, Args: slices.Concat([]string{cmd}, cmdFlags, []string{text}), Env: env}, nil
}

// batchLine is the line that has cmd run a batch file. No quoting is safe from what the file may then do with
// an argument, so one that cmd would interpret is refused.
func batchLine(path string, args []string) (string, error) {
	if strings.Contains(path, "%") {
		return "", contracts.Refusef("cmd.exe would interpret the %% in the path of the batch file %s; move it", path)
	}
	line := `"` + path + `"`
	for _, arg := range args {
		if i := strings.IndexFunc(arg, func(r rune) bool { return strings.ContainsRune(`"%!^&|<>`, r) || unicode.IsControl(r) }); i >= 0 {
			return "", contracts.Refusef("%s is a batch file, and cmd.exe would interpret the %q in its argument %q; "+
				"name the program that it starts instead, or leave that character out", path, arg[i:i+1], plaintext.Cut(arg, 60))
		}
		if arg == "" || strings.ContainsFunc(arg, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("(),;=", r) }) {
			// A backslash before the quote would escape it, for the program at the end.
			arg = `"` + arg + arg[len(strings.TrimRight(arg, `\`)):] + `"`
		}
		line += " " + arg
	}
	return line, nil
}

// length counts as Windows does.
func length(text string) int { return len(utf16.Encode([]rune(text))) }
