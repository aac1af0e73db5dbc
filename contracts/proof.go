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

// Description is what kind of change a run made.
type Description struct {
	// Files is the run's own patch. The rest also covers the earlier runs whose work its checks saw.
	Files []FileChange `json:"files"`
	// ReadOnly names the changed paths that lie in :ro repositories.
	ReadOnly []string `json:"read_only,omitempty"`
	// Protected names the changed paths that --protect covers.
	Protected []string `json:"protected,omitempty"`
	TestChanges
}

// TestChanges names what some work did to the test side.
type TestChanges struct {
	// ChangedTests includes a new file that configures a runner. New tests are in neither list.
	ChangedTests []string `json:"changed_tests"`
	DeletedTests []string `json:"deleted_tests"`
	// Uncovered names the changed source files that have tests inside them.
	Uncovered []string `json:"uncovered"`
}

// Weakens reports whether the checks may now demand less than they did.
func (t TestChanges) Weakens() bool { return len(t.ChangedTests)+len(t.DeletedTests) > 0 }

// TreeResult is what the checks gave on one tree.
type TreeResult string

// The results of a tree.
const (
	TreePassed TreeResult = "passed"
	TreeFailed TreeResult = "failed"
)

// Trees has a value for each tree of a proof. Nil is not needed, or not run.
type Trees[T ~string] struct {
	// OriginalTests is the agent's code with the test side as it was.
	OriginalTests *T `json:"original_tests"`
	// NewTestsAlone is the old code with the agent's tests.
	NewTestsAlone *T `json:"new_tests_alone"`
	// Before is the tree as it was.
	Before *T `json:"before"`
}

// Proof is what a run's checks gave on other trees than its own.
type Proof struct {
	Trees[TreeResult]
	Logs Trees[string] `json:"logs"`
	// Required is true under --prove.
	Required bool `json:"required"`
	TestChanges
	// OriginalFailure says how the original tests failed.
	OriginalFailure *string `json:"original_failure"`
	// TestsNotRun says why a check that exited 0 has not run its tests.
	TestsNotRun *string `json:"tests_not_run"`
	// NotRun says why the proof could not run, and the remedy.
	NotRun *string `json:"not_run"`
	// CheckFault is set when a check's failure may be no fault of the work.
	CheckFault *CheckFault `json:"check_fault"`
}

// CheckFault is what is wrong with a check itself.
type CheckFault string

// The faults of a check.
const (
	CheckCannotRun   CheckFault = "check_cannot_run"
	CheckFailsBefore CheckFault = "check_fails_before"
)
