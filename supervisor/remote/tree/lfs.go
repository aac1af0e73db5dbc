package tree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
)

// SkipLFSVar is Git LFS's own way to ask for pointers.
const SkipLFSVar = "GIT_LFS_SKIP_SMUDGE"

// LFSObject is the content of a file of which git has only a pointer.
type LFSObject struct {
	// Names are the files that have it.
	Names []git.Name
	// Path is where it is on this machine, or empty.
	Path string
}

// UsesLFS reports whether a commit's attributes put any file in Git LFS.
func UsesLFS(ctx context.Context, c git.Checkout, commit string) (bool, error) {
	_, err := c.Git(ctx, "grep", "--quiet", "--no-recurse-submodules", "-E", `^[^#]*[[:space:]]filter=lfs([[:space:]]|$)`, commit,
		"--", ":(glob)**/.gitattributes")
	if git.ExitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// SmudgesLFS reports whether a space here would have the content of such files, and not their pointers.
func SmudgesLFS(ctx context.Context, c git.Checkout) bool {
	if skip, _ := strconv.ParseBool(os.Getenv(SkipLFSVar)); skip {
		return false
	}
	filter, _ := c.Git(ctx, "config", "--get-regexp", `^filter\.lfs\.(smudge|process)$`)
	return filter != ""
}

// LFSObjects returns, by their ids, the objects that a commit's files need.
func LFSObjects(ctx context.Context, c git.Checkout, commit string) (map[string]LFSObject, error) {
	listing, err := c.Git(ctx, "lfs", "ls-files", "--long", commit)
	if err != nil {
		return nil, fmt.Errorf("its Git LFS files cannot be listed (%w); mend git-lfs, or set %s=1 to send only pointers", err, SkipLFSVar)
	}
	folders, err := lfsFolders(ctx, c)
	objects := map[string]LFSObject{}
	for oid, names := range parseLFSListing(listing) {
		object := LFSObject{Names: names}
		if i := slices.IndexFunc(folders, func(dir string) bool { return journal.Exists(filepath.Join(dir, wire.LFSPath(oid))) }); i >= 0 {
			object.Path = git.Real(folders[i], wire.LFSPath(oid))
		}
		objects[oid] = object
	}
	return objects, err
}

// parseLFSListing returns the names of each object. Git LFS does not quote them, so one ends at its first line break.
func parseLFSListing(listing string) map[string][]git.Name {
	names := map[string][]git.Name{}
	for line := range strings.SplitSeq(listing, "\n") {
		fields := strings.SplitN(line, " ", 3) // the id, a mark and the name
		if _, ok := wire.LFSFile(fields[0]); ok && len(fields) == 3 {
			names[fields[0]] = append(names[fields[0]], git.Name(fields[2]))
		}
	}
	return names
}

// lfsFolders asks where the objects are, which settings and borrowed repositories decide.
func lfsFolders(ctx context.Context, c git.Checkout) (folders []string, _ error) {
	env, err := c.Git(ctx, "lfs", "env")
	for line := range strings.SplitSeq(env, "\n") {
		switch key, value, _ := strings.Cut(line, "="); key {
		case "LocalMediaDir":
			folders = append(folders, value)
		case "LocalReferenceDirs":
			folders = append(folders, filepath.SplitList(value)...)
		}
	}
	return folders, err
}
