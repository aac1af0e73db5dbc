package contracts

// ListedSpace is one element of `space list --json`.
type ListedSpace struct {
	Space
	Checkout  string   `json:"checkout"`
	CreatedAt Time     `json:"created_at"`
	Runs      []string `json:"runs"`
	InUse     bool     `json:"in_use"`
	Retained  bool     `json:"retained"`
	// Unapplied is null when the space's work cannot be read, as while a run is in it.
	Unapplied *bool `json:"unapplied"`
}

// Patch is what `diff --json` prints. Text is the patch, or with --stat its summary.
type Patch struct {
	ID      string   `json:"id"`
	Paths   []string `json:"paths"`
	Omitted []string `json:"omitted"`
	// Gaps says why the patch may lack changes.
	Gaps []string `json:"gaps"`
	// Warnings says how it differs from what `apply` would bring.
	Warnings []string `json:"warnings"`
	Text     string   `json:"text"`
}

// Applied is what `apply --json` prints. With Check nothing was written.
type Applied struct {
	ID        string   `json:"id"`
	Checkout  string   `json:"checkout"`
	Check     bool     `json:"check"`
	Undo      bool     `json:"undo"`
	Revert    bool     `json:"revert"`
	Changed   []string `json:"changed"`
	Conflicts []string `json:"conflicts"`
	// Kept names the files that got an earlier apply, and keep the user's changes to it.
	Kept []string `json:"kept"`
	// Held names the paths that stay as the user has them, for the work would destroy what was uncommitted there.
	Held     []string `json:"held"`
	Warnings []string `json:"warnings"`
	// Empty is true when the patch itself changes nothing.
	Empty bool `json:"empty"`
	// Interrupted is true when an earlier apply had been killed half-way.
	Interrupted bool     `json:"interrupted"`
	Gaps        []string `json:"gaps"`
}
