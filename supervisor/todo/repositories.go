package todo

import (
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
)

// Repositories lists the roots of the user's checkouts that still exist: the one that we are in, and then those of stored work.
func (r *Reader) Repositories() ([]string, error) {
	runs, err := run.List(r.Store)
	if err != nil {
		return nil, err
	}
	flows, err := flow.List(r.Store)
	dirs := []string{"."}
	for _, f := range slices.Backward(flows) {
		dirs = append(dirs, contracts.Value(f.Checkout))
	}
	for _, row := range slices.Backward(runs) {
		dirs = append(dirs, contracts.Value(row.Checkout))
	}
	roots, seen := []string{}, map[string]bool{"": true}
	for _, dir := range dirs {
		if seen[dir] {
			continue
		}
		seen[dir] = true
		root := run.ConfigRoot(dir)
		if _, there := git.At(root); root != "" && there && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots, err
}
