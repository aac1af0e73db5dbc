package space

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"delegate/journal"
	"delegate/status/gitstate/git"
)

// hooksFile, in a space's git folder, sets core.hooksPath where the user's own
// value would lead nowhere from the space.
const hooksFile = "delegate-hooks"

// pinWorkTree keeps git in the space. Under extensions.worktreeConfig a shared
// core.worktree holds in every worktree, and would turn git on the user's files.
// Without that extension git reads neither it nor this file.
func pinWorkTree(c git.Checkout) error {
	file := filepath.Join(c.GitDir, "config.worktree")
	inherited, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(file, append(inherited, "\n[core]\n\tbare = false\n\tworktree = "+configValue(c.Root)+"\n"...), 0o666)
}

func configValue(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}

// copyKeys unlocks git-crypt, which looks in each worktree's own git folder. A link
// would let `git-crypt lock` in the space delete the user's keys.
func copyKeys(from git.Checkout, gitDir string) error {
	for _, source := range []string{from.GitDir, from.CommonDir} {
		if keys := filepath.Join(source, "git-crypt", "keys"); journal.Exists(keys) {
			if err := os.Mkdir(filepath.Join(gitDir, "git-crypt"), 0o700); err != nil {
				return err
			}
			return os.CopyFS(filepath.Join(gitDir, "git-crypt", "keys"), os.DirFS(keys))
		}
	}
	return nil
}

// hooksPath returns the user's core.hooksPath if it is relative: any other holds in a space as it is.
func hooksPath(ctx context.Context, c git.Checkout) (string, error) {
	out, err := c.Git(ctx, "config", "-z", "--path", "--get-all", "core.hooksPath")
	// The last value is the one by which Git turns hooks off.
	values := strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
	if len(values) < 2 {
		return "", err
	}
	path := values[len(values)-2]
	if path == "" || filepath.IsAbs(path) {
		return "", nil
	}
	return filepath.Clean(path), nil
}

// redirectHooks serves a hooks folder that is not in the work tree, such as ../hooks or .git/hooks.
func redirectHooks(made git.Checkout, folder string) error {
	return os.WriteFile(filepath.Join(made.GitDir, hooksFile), []byte("[core]\n\thooksPath = "+configValue(folder)+"\n"), 0o666)
}

// hooksSetting is a word of GIT_CONFIG_PARAMETERS that has git read hooksFile in
// this space alone, or "". Git has no other setting for one worktree that leaves
// the user's configuration as it is.
func (r Record) hooksSetting() string {
	c, _ := git.Locate(r.Path)
	file := filepath.Join(c.GitDir, hooksFile)
	if !journal.Exists(file) {
		return ""
	}
	pattern := strings.NewReplacer("=", "?", "*", "?", "[", "?", `\`, "?", "\n", "?").Replace(c.GitDir)
	return shellWord("includeIf.gitdir:" + pattern + ".path=" + file)
}

func shellWord(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
