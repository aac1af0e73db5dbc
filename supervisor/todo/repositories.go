package todo

import (
	"slices"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/run"
)

// Repositories lists the roots of the user's checkouts that still exist: the one that we are in, and then those of stored work.
func (r *Reader) Repositories() ([]string, error) {
	dirs, err := r.checkouts()
	roots, seen := []string{}, map[string]bool{"": true}
	for _, dir := range append([]string{"."}, dirs...) {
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

// CheckRepository refuses a folder that is not one of Repositories.
func (r *Reader) CheckRepository(root string) error {
	known, err := r.Repositories()
	if err == nil && !slices.Contains(known, root) {
		err = contracts.Refusef("%q is not a repository that delegate knows; run `delegate ui` in it", plaintext.Cut(root, 200))
	}
	return err
}

// checkouts has that of each flow and each run, the newest first.
func (r *Reader) checkouts() (dirs []string, err error) {
	r.Memory.mu.Lock()
	defer r.Memory.mu.Unlock()
	runs, flows, err := r.read(false)
	for _, k := range slices.Backward(flows) {
		dirs = append(dirs, contracts.Value(k.checkout))
	}
	for _, k := range slices.Backward(runs) {
		dirs = append(dirs, contracts.Value(k.Checkout))
	}
	return dirs, err
}
