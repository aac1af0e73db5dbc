package gitstate

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"delegate/status/gitstate/git"
)

var filterAttribute = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\sfilter=([\w-]+)`)
})

// lossilyFiltered lists the files under a clean filter that may drop content, as
// one that strips a notebook's outputs does. Git calls them clean, yet has no copy of them.
func lossilyFiltered(ctx context.Context, p git.Part, s scan, index []tracked) (paths []git.Name) {
	home, _ := os.UserHomeDir() // Git prefers HOME also on Windows.
	settings := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(cmp.Or(os.Getenv("HOME"), home), ".config"))
	rules := "\n" + git.ReadSmall(git.CommonDirOf(string(p.GitDir))+"/info/attributes") + "\n" + git.ReadSmall(settings+"/git/attributes")
	for _, file := range index {
		if path.Base(string(file.Path)) == ".gitattributes" {
			rules += "\n" + git.ReadSmall(filepath.Join(s.root, string(p.Path), string(file.Path)))
		}
	}
	var specs []string
	for _, found := range filterAttribute().FindAllStringSubmatch(rules, -1) {
		// These give back exactly what they took, and their files can be huge.
		if name := found[1]; name != "lfs" && name != "annex" && !strings.HasPrefix(name, "git-crypt") {
			specs = append(specs, ":(attr:filter="+name+")")
		}
	}
	slices.Sort(specs)
	if len(specs) == 0 {
		return nil
	}
	run, err := p.Open(ctx, s.root, slices.Contains(s.known, p.GitDir))
	if err != nil {
		return nil
	}
	// Without the list, such a file's old side is git's copy.
	out, _ := run.With("ls-files", "-z", "--").Git(ctx, slices.Compact(specs)...)
	return git.SplitNames(out)
}
