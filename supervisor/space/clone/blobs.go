package clone

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"delegate/status/gitstate/git"
)

// blob is a regular file in the index.
type blob struct {
	path git.Name
	id   string
	perm fs.FileMode // before the umask
	// cloned is nil until the file is in the new work tree.
	cloned fs.FileInfo
}

// settings is what git's configuration says about a checkout. A value that is not known to be off counts as on.
type settings struct{ crlf, foldsCase bool }

func readSettings(ctx context.Context, run git.Runner) (settings, error) {
	all, err := run.Settings(ctx)
	last := map[string]string{}
	for _, s := range all {
		last[s.Key] = strings.ToLower(s.Value)
	}
	on := func(key string) bool { return !slices.Contains([]string{"", "false", "no", "off", "0"}, last[key]) }
	return settings{
		crlf:      on("core.autocrlf") && last["core.autocrlf"] != "input" || last["core.eol"] == "crlf",
		foldsCase: on("core.ignorecase"),
	}, err
}

// unconverted lists the files that git writes exactly as it stores them. The work tree must be empty, so
// that the attributes are those of the index, as they are in a checkout.
func unconverted(ctx context.Context, run git.Runner) (blobs []blob, err error) {
	rules, err := readSettings(ctx, run)
	if err != nil {
		return nil, err
	}
	if rules.foldsCase {
		// Of two names for one file, git's order of writing decides which stays.
		names, err := run.Git(ctx, "ls-files", "-z")
		if err != nil || collide(git.SplitNames(names)) {
			return nil, err
		}
	}
	// For these, git writes another blob than the one that the index names.
	replaced, err := run.Git(ctx, "replace", "--list")
	if err != nil {
		return nil, err
	}
	isReplaced := map[string]bool{}
	for id := range strings.FieldsSeq(replaced) {
		isReplaced[id] = true
	}
	const plain = ":(attr:!filter !ident !working-tree-encoding "
	list := run.With("ls-files", "-z", "--stage", "--", plain+"-text)", plain+"eol=lf)")
	if !rules.crlf {
		list = list.With(plain + "!eol)")
	}
	out, err := list.Git(ctx)
	permissions := map[string]fs.FileMode{"100644": 0o666, "100755": 0o777}
	for _, entry := range git.SplitNames(out) {
		info, path, _ := strings.Cut(string(entry), "\t")
		fields := strings.Fields(info)
		if len(fields) != 3 {
			return nil, git.Malformed("ls-files", string(entry))
		}
		if perm, regular := permissions[fields[0]]; regular && git.Name(path).Safe() && !isReplaced[fields[1]] {
			blobs = append(blobs, blob{path: git.Name(path), id: fields[1], perm: perm})
		}
	}
	return blobs, err
}

// collide reports whether two of the files, or of their folders, differ only in case.
func collide(names []git.Name) bool {
	spellings := map[git.Name]git.Name{}
	for _, name := range names {
		for part := range (name + "/").Parents() {
			folded := part.Folded()
			if other, seen := spellings[folded]; seen && other != part {
				return true
			}
			spellings[folded] = part
		}
	}
	return false
}
