package supervisor

import (
	"slices"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Repositories lists the roots of the checkout that we are in, if any, and then of those that stored work is from.
func (d *Service) Repositories() ([]string, error) { return d.pieces().Repositories() }

// CheckRepository refuses a folder that is not one of Repositories.
func (d *Service) CheckRepository(root string) error {
	known, err := d.Repositories()
	if err == nil && !slices.Contains(known, root) {
		err = contracts.Refusef("%q is not a repository that delegate knows; run `delegate ui` in it", plaintext.Cut(root, 200))
	}
	return err
}
