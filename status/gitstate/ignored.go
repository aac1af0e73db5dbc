package gitstate

import "context"

// Ignores reports whether git is known to ignore a path of the checkout.
func (c Checkout) Ignores(ctx context.Context, path string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	path, err := realPath(path)
	if err == nil {
		_, err = c.Git(ctx, "check-ignore", "-q", "--", path)
	}
	return err == nil
}
