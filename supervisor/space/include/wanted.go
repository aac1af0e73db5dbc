package include

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"delegate/adapters"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

const (
	// File names, in a checkout's root, the ignored files that come along.
	File           = ".worktreeinclude"
	maxIncludeFile = 1 << 20
)

// alwaysIncluded lists what comes along from the checkout at root without a .worktreeinclude,
// if git ignores it: the CLIs' settings from dir upwards, and the virtualenvs on path.
func alwaysIncluded(root, dir, path string) (names []git.Name) {
	var paths []string
	for ; git.Name(dir).Under(git.Name(root)); dir = filepath.Dir(dir) {
		// Every CLI's come along, since a later run in the space may be another's.
		for _, cli := range adapters.Agents() {
			for _, name := range cli.ProjectFiles {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
		if dir == root {
			break
		}
	}
	for _, bin := range filepath.SplitList(path) {
		if name, ok := nameIn(root, filepath.Dir(bin)); ok && isVirtualenv(filepath.Dir(bin)) {
			paths = append(paths, filepath.Join(root, string(name)))
		}
	}
	for _, path := range paths {
		if path != root && journal.Exists(path) {
			names = append(names, git.NameOf(root, path))
		}
	}
	return names
}

// readPatterns returns nil when the checkout has no .worktreeinclude.
func readPatterns(root string) ([]byte, error) {
	path := filepath.Join(root, File)
	if info, err := os.Stat(path); err != nil {
		return nil, nil
	} else if !info.Mode().IsRegular() || info.Size() > maxIncludeFile {
		return nil, fmt.Errorf("%q must be a text file of at most 1 MiB", path)
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}

// match asks git which of the entries the patterns pick. It does so in a new
// repository at scratch, where they are the only ignore rules.
func match(ctx context.Context, c git.Checkout, patterns []byte, entries []entry, scratch string) (map[git.Name]bool, error) {
	if err := disk.MakePrivate(scratch); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	foldCase, err := c.Git(ctx, "config", "--bool", "--default=false", "core.ignoreCase")
	if err != nil {
		return nil, err
	}
	empty := git.In(scratch)
	if _, err := empty.Git(ctx, "init", "--quiet", "--template="); err != nil {
		return nil, err
	}
	rules := filepath.Join(scratch, ".git", "patterns")
	if err := os.WriteFile(rules, patterns, 0o600); err != nil {
		return nil, err
	}
	var asked strings.Builder
	for _, e := range entries {
		// "./" keeps a leading colon from being read as pathspec magic.
		asked.WriteString("./" + string(e.path()) + "\x00")
	}
	empty = empty.With("-c", "core.excludesFile="+rules, "-c", "core.ignoreCase="+foldCase)
	answer, err := empty.Feed(ctx, asked.String(), "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && git.ExitCode(err) != 1 { // 1 says that nothing matches.
		return nil, err
	}
	matched := map[git.Name]bool{}
	for path := range strings.SplitSeq(answer, "\x00") {
		matched[git.Name(strings.TrimPrefix(path, "./"))] = true
	}
	return matched, nil
}

// Unmatched returns those of the ignored names that the checkout's .worktreeinclude does not pick.
func Unmatched(ctx context.Context, c git.Checkout, names []git.Name) ([]git.Name, error) {
	patterns, err := readPatterns(c.Root)
	if err != nil || len(patterns) == 0 || len(names) == 0 {
		return names, err
	}
	var entries []entry
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(c.Root, string(name))); err == nil {
			entries = append(entries, entry{name: name, mode: info.Mode()})
		}
	}
	scratch, remove, err := git.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	matched, err := match(ctx, c, patterns, entries, scratch)
	return slices.DeleteFunc(slices.Clone(names), func(n git.Name) bool { return matched[n] || matched[n+"/"] }), err
}
