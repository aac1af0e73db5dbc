package contracts

// Baseline describes the work tree before a run. Root is empty outside a
// repository.
type Baseline struct {
	Root   string `json:"root,omitempty"`
	RepoID string `json:"repo_id,omitempty"`
	Dirty  int    `json:"dirty"`
}

// Changes is what git measured between the baseline and the closing snapshot.
// A nil slice or pointer is unknown. Paths are relative to the root, and quoted
// as git quotes them when they are not UTF-8.
type Changes struct {
	Visible      []string `json:"visible"`
	Paths        []string `json:"paths"`
	HeadChanged  *bool    `json:"head_changed"`
	IndexChanged *bool    `json:"index_changed"`
	// Complete is false when a path or a probe could not be read, and Gaps
	// then says which, in sentences.
	Complete bool     `json:"complete"`
	Gaps     []string `json:"gaps,omitempty"`
	// Lost is true when git could read the repository before the run, and not after.
	Lost bool `json:"lost,omitempty"`
	// Omitted names the changed paths that the patch leaves out.
	Omitted []string `json:"omitted,omitempty"`
	// OpenMerge names the merge, rebase or conflict that the run left unfinished.
	OpenMerge string `json:"open_merge,omitempty"`
	// Shared is what the run's own git commands did to what a space shares with the user.
	Shared []SharedChange `json:"shared,omitempty"`
	// From and To are HEAD's commits, if they differ.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Committed names the paths that held uncommitted or ignored work at the baseline, and that new commits touch.
	Committed []string `json:"committed,omitempty"`
	// Touched has the prefixes of the further repositories whose files, HEAD or index changed, or may have.
	Touched []string `json:"touched,omitempty"`
	Extras
}

// Extras is what a space holds beside the run's own change.
type Extras struct {
	// Brought names the paths for which the patch holds more than that change.
	Brought []string `json:"brought,omitempty"`
	// Left names the ignored files that were written in the space, and are in no patch.
	Left     []string `json:"left,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// SharedChange is a change to the stash, a ref or the config of the user's repository.
type SharedChange struct {
	What string `json:"what"`
	// Restore is a shell command that brings the old value back.
	Restore string `json:"restore"`
}

// Space is the git worktree in which a run worked.
type Space struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
	// Repos lists the repositories that it has beside the first.
	Repos []Repo `json:"repos,omitempty"`
}
