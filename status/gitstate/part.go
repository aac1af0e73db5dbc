package gitstate

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// part is one repository within a work tree: the checkout itself, a submodule,
// or a repository that merely lies inside it.
type part struct {
	Path      Name `json:"path"`
	GitDir    Name `json:"git_dir"`
	Submodule bool `json:"submodule,omitempty"`
	// Foreign is true when its git folder is not within the checkout's own. An
	// agent that may only write to the work tree can have written its settings.
	Foreign bool `json:"foreign,omitempty"`
	// Head and Staged are empty when the part could not be read.
	Head   string `json:"head"`
	Staged string `json:"staged"`
}

func (p part) checkout(root string) Checkout {
	return Checkout{Root: filepath.Join(root, string(p.Path)), GitDir: string(p.GitDir)}
}

// open returns a maker of git commands for the part. Those for a foreign part
// run no program that its own settings name: we are not confined as the agent is.
func (p part) open(ctx context.Context, root string, pinned bool) (func(args ...string) *exec.Cmd, error) {
	c := p.checkout(root)
	if pinned && !exists(c.Root) { // a submodule's objects outlive its folder
		c.Root = root
	}
	var options []string
	git := func(args ...string) *exec.Cmd {
		cmd := c.command(ctx, pinned, slices.Concat(options, args)...)
		if p.Foreign {
			cmd.Env = append(cmd.Env, "DELEGATE_UNSET=", "GIT_ALLOW_PROTOCOL=none")
		}
		return cmd
	}
	if !p.Foreign {
		return git, nil
	}
	out, _, err := output(ctx, git("config", "--list", "--name-only", "--show-scope", "-z"))
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
		if scope, key := fields[0], fields[1]; (scope == "local" || scope == "worktree") && strings.HasPrefix(key, "filter.") {
			options = append(options, "--config-env="+key+"=DELEGATE_UNSET")
		}
	}
	return git, err
}
