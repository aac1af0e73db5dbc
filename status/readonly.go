package status

import (
	"slices"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

// InReadOnly returns those of the reported paths that lie in the run's :ro repositories.
func InReadOnly(m *contracts.Meta, paths []string) (found []string) {
	for _, repo := range m.ReadOnlyRepos() {
		for i, name := range git.ParseNames(paths) {
			if name.Under(git.Name(repo.Prefix)) {
				found = append(found, paths[i])
			}
		}
	}
	return found
}

// readOnlyChanged covers the earlier runs of the space, since the checks saw their work too.
// So a run that only puts such a change back has none.
func readOnlyChanged(f *Facts) []string {
	changes := f.changes()
	found := InReadOnly(f.Meta, changes.Paths)
	if f.Description != nil {
		found = slices.Clone(f.Description.ReadOnly)
	}
	moved := contracts.Value(changes.HeadChanged) || contracts.Value(changes.IndexChanged)
	if len(found) == 0 && moved {
		return InReadOnly(f.Meta, changes.Touched)
	}
	return found
}

func changedReadOnly(r *contracts.Result) string {
	return "the work changed " + plaintext.Some(r.ReadOnlyChanged) + ", which :ro forbids"
}
