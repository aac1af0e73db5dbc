package contracts

// The ways in which a path changes.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
	Renamed  = "renamed"
)

// FileChange is one path of a run's change.
type FileChange struct {
	Path   string `json:"path"`
	Change string `json:"change"`
	// From is the old path of a renamed file.
	From string `json:"from,omitempty"`
	// Added and Removed count lines. They are nil for a binary file, and for one that no patch holds.
	Added   *int `json:"added"`
	Removed *int `json:"removed"`
	// Test is true on the test side.
	Test bool `json:"test"`
}

// TestCounts is what a runner's summary says.
type TestCounts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}
