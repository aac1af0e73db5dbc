package launch

import (
	"path/filepath"
	"strings"
)

// A script that must run at the root of a checkout begins with a cd. It is written for sh, since the shell
// is chosen later, perhaps on another host. For any other, enter takes that step.

// Up has a script run at the root, when it is started in the folder that has the path below from there.
func Up(below, script string) string {
	return "cd .." + strings.Repeat("/..", strings.Count(below, "/")) + " && " + script
}

// UpIfBelow is Up for a script that may also be started elsewhere, and then stays there.
func UpIfBelow(below, script string) string {
	return `cd "${PWD%"/` + quoted().ReplaceAllString(below, `\$1`) + `"}" && ` + script
}

var (
	quoted  = pattern("([\\\\\"$`])")
	escaped = pattern(`\\(.)`)
	goesUp  = pattern(`^cd (?:(\.\.(?:/\.\.)*)|"\$\{PWD%"(/(?:[^"\\]|\\.)*)"\}") && `)
)

// enter returns the folder to which Up or UpIfBelow leads from dir, and the script without that step.
func enter(dir, script string) (_, rest string) {
	step := goesUp().FindStringSubmatch(script)
	if step == nil {
		return dir, script
	}
	below := filepath.FromSlash(escaped().ReplaceAllString(step[2], "$1"))
	return filepath.Join(strings.TrimSuffix(dir, below), step[1]), script[len(step[0]):]
}
