package gitstate

import "context"

// Pristine reports whether a repository that lies in a work tree is a plain clone:
// it has no commit of its own and no uncommitted change. Its settings are not trusted.
func (c Checkout) Pristine(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	p := part{GitDir: Name(c.GitDir), Foreign: true}
	git, err := p.open(ctx, c.Root, false)
	if err != nil {
		return false
	}
	changes, _, err := output(ctx, git("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"))
	return err == nil && changes == "" && !p.hasOwnCommits(ctx, c.Root)
}
