package git

import (
	"context"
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

// Checkout returns the part's work tree, given the outermost one.
func (p Part) Checkout(root string) Checkout {
	return Checkout{Root: filepath.Join(root, string(p.Path)), GitDir: string(p.GitDir)}
}

// Open returns a Runner for the part. That of a foreign part runs no program that
// its own settings name: we are not confined as the agent is.
func (p Part) Open(ctx context.Context, root string, pinned bool) (Runner, error) {
	c := p.Checkout(root)
	r := In(c.Root)
	if pinned {
		if !journal.Exists(c.Root) { // a submodule's objects outlive its folder
			c.Root = root
		}
		r = c.Pinned()
	}
	if !p.Foreign {
		return r, nil
	}
	r.env = append(r.env, "DELEGATE_UNSET=", "GIT_ALLOW_PROTOCOL=none")
	settings, err := r.OwnSettings(ctx)
	for _, s := range settings {
		switch {
		case !strings.HasPrefix(s.Key, "filter."):
		case strings.Contains(s.Key, "="):
			// -c would end the key there. A git before 2.31 fails on this, and so runs no filter.
			r = r.With("--config-env=" + s.Key + "=DELEGATE_UNSET")
		default:
			r = r.With("-c", s.Key+"=")
		}
	}
	return r, err
}

// Setting is one line of git's configuration.
type Setting struct{ Key, Value string }

// OwnSettings lists the settings of the repository itself, and of the files that they include.
// It does without --show-scope, which would need git 2.26.
func (r Runner) OwnSettings(ctx context.Context) ([]Setting, error) {
	local, err := r.Settings(ctx, "--local")
	if err != nil || !slices.ContainsFunc(local, func(s Setting) bool { return s.Key == "extensions.worktreeconfig" }) {
		return local, err
	}
	// --worktree fails where the file is missing.
	gitDir, err := r.Git(ctx, "rev-parse", "--absolute-git-dir")
	file := filepath.Join(gitDir, "config.worktree")
	if err != nil || !journal.Exists(file) {
		return local, err
	}
	more, err := r.Settings(ctx, "--file="+file)
	return append(local, more...), err
}

// Settings lists the settings of one source, such as --local, or with none of all, the strongest last.
func (r Runner) Settings(ctx context.Context, source ...string) (settings []Setting, err error) {
	out, err := r.With("config").With(source...).Git(ctx, "--includes", "--list", "-z")
	for entry := range strings.SplitSeq(out, "\x00") {
		if key, value, valued := strings.Cut(entry, "\n"); valued {
			settings = append(settings, Setting{key, value})
		} else if key != "" {
			settings = append(settings, Setting{key, "true"})
		}
	}
	return settings, err
}

// ConfigValue quotes a value for a config file.
func ConfigValue(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}
