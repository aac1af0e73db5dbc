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
}

// Space is the git worktree in which a run worked.
type Space struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
}
