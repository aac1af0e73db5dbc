package git

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"delegate/journal"
)

// Part is one repository within a work tree: the checkout itself, a submodule,
// or a repository that merely lies inside it.
type Part struct {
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

func (p Part) Checkout(root string) Checkout {
	return Checkout{Root: filepath.Join(root, string(p.Path)), GitDir: string(p.GitDir)}
}

// Open returns a maker of git commands for the part. Those for a foreign part
// run no program that its own settings name: we are not confined as the agent is.
func (p Part) Open(ctx context.Context, root string, pinned bool) (func(args ...string) *exec.Cmd, error) {
	c := p.Checkout(root)
	if pinned && !journal.Exists(c.Root) { // a submodule's objects outlive its folder
		c.Root = root
	}
	var options []string
	run := func(args ...string) *exec.Cmd {
		cmd := c.Cmd(ctx, pinned, slices.Concat(options, args)...)
		if p.Foreign {
			cmd.Env = append(cmd.Env, "DELEGATE_UNSET=", "GIT_ALLOW_PROTOCOL=none")
		}
		return cmd
	}
	if !p.Foreign {
		return run, nil
	}
	settings, err := ownSettings(ctx, run)
	for _, s := range settings {
		switch {
		case !strings.HasPrefix(s.Key, "filter."):
		case strings.Contains(s.Key, "="):
			// -c would end the key there. A git before 2.31 fails on this, and so runs no filter.
			options = append(options, "--config-env="+s.Key+"=DELEGATE_UNSET")
		default:
			options = append(options, "-c", s.Key+"=")
		}
	}
	return run, err
}

// Setting is one line of git's configuration.
type Setting struct{ Key, Value string }

// OwnSettings lists the settings of the repository itself, and of the files that they include.
func (c Checkout) OwnSettings(ctx context.Context) ([]Setting, error) {
	return ownSettings(ctx, func(args ...string) *exec.Cmd { return c.Cmd(ctx, false, args...) })
}

// ownSettings does without --show-scope, which would need git 2.26.
func ownSettings(ctx context.Context, run func(args ...string) *exec.Cmd) ([]Setting, error) {
	local, err := ListSettings(ctx, run, "--local")
	if err != nil || !slices.ContainsFunc(local, func(s Setting) bool { return s.Key == "extensions.worktreeconfig" }) {
		return local, err
	}
	// --worktree fails where the file is missing.
	gitDir, _, err := Output(ctx, run("rev-parse", "--absolute-git-dir"))
	file := filepath.Join(strings.TrimSuffix(gitDir, "\n"), "config.worktree")
	if err != nil || !journal.Exists(file) {
		return local, err
	}
	more, err := ListSettings(ctx, run, "--file="+file)
	return append(local, more...), err
}

func ListSettings(ctx context.Context, run func(args ...string) *exec.Cmd, source string) (settings []Setting, err error) {
	out, _, err := Output(ctx, run("config", source, "--includes", "--list", "-z"))
	for entry := range strings.SplitSeq(out, "\x00") {
		if key, value, valued := strings.Cut(entry, "\n"); valued {
			settings = append(settings, Setting{key, value})
		} else if key != "" {
			settings = append(settings, Setting{key, "true"})
		}
	}
	return settings, err
}
