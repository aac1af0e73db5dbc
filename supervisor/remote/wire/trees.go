package wire

import (
	"delegate/contracts"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

// Walk visits each repository of a starting tree, the first one last. It gives the repository's path from the
// first one's root, and where the store of the whole's uncommitted work has that of this one.
func Walk(tree *contracts.RemoteTree, visit func(t *contracts.RemoteTree, path git.Name, store func(whole string) string) error) error {
	var walk func(t *contracts.RemoteTree, path git.Name, store func(string) string) error
	walk = func(t *contracts.RemoteTree, path git.Name, store func(string) string) error {
		for i := range t.Submodules {
			name := git.Name(t.Submodules[i].Path)
			if err := walk(&t.Submodules[i], name.At(path), func(s string) string { return gitstate.SubmoduleStore(store(s), name) }); err != nil {
				return err
			}
		}
		return visit(t, path, store)
	}
	for i := range tree.Beside {
		prefix := git.Name(tree.Beside[i].Repo.Prefix)
		if err := walk(&tree.Beside[i], prefix, func(s string) string { return gitstate.RepoStore(s, prefix) }); err != nil {
			return err
		}
	}
	return walk(tree, "", func(s string) string { return s })
}

// Repos lists a starting tree's further repositories.
func Repos(tree *contracts.RemoteTree) (repos []contracts.Repo) {
	for _, t := range tree.Beside {
		repos = append(repos, t.Repo)
	}
	return repos
}

// LFSFile is the name under which a Git LFS object travels.
func LFSFile(oid string) (name string, ok bool) {
	return "lfs/" + oid, len(oid) == 64 && git.IsObjectID(oid)
}

// LFSPath is where Git LFS has an object, under its folder of objects.
func LFSPath(oid string) string { return oid[:2] + "/" + oid[2:4] + "/" + oid }
