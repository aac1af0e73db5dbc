package include

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"delegate/journal"
	"delegate/status/gitstate/git"
)

// hooksFile, in a space's git folder, sets core.hooksPath where the user's own
// value would lead nowhere from the space.
const hooksFile = "delegate-hooks"

// hooksPath returns the user's core.hooksPath if it is relative: any other holds in a space as it is.
func hooksPath(ctx context.Context, c git.Checkout) (string, error) {
	out, err := c.Git(ctx, "config", "-z", "--path", "--get-all", "core.hooksPath")
	// The last value is the one by which Git turns hooks off.
	values := strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
	if len(values) < 2 {
		return "", err
	}
	path := values[len(values)-2]
	if path == "" || git.IsRooted(path) {
		return "", nil
	}
	return filepath.ToSlash(filepath.Clean(path)), nil
}

// redirectHooks serves a hooks folder that is not in the work tree, such as ../hooks or .git/hooks.
func redirectHooks(made git.Checkout, folder string) error {
	return os.WriteFile(filepath.Join(made.GitDir, hooksFile), []byte("[core]\n\thooksPath = "+git.ConfigValue(folder)+"\n"), 0o666)
}

// hooksSetting is a word of GIT_CONFIG_PARAMETERS that has git read hooksFile in
// this space alone, or "". Git has no other setting for one worktree that leaves
// the user's configuration as it is.
func (s Space) hooksSetting() string {
	c, _ := git.Locate(s.Path)
	file := filepath.Join(c.GitDir, hooksFile)
	if !journal.Exists(file) {
		return ""
	}
	pattern := strings.NewReplacer("=", "?", "*", "?", "[", "?", `\`, "?", "\n", "?").Replace(filepath.ToSlash(c.GitDir))
	return shellWord("includeIf.gitdir:" + pattern + ".path=" + file)
}

func shellWord(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
