// Package status makes the pure decisions about a run: what state it is in, what
// status it ends with, and what its result says.
package status

import (
	"cmp"
	"slices"

	"delegate/contracts"
)

// Facts is a run's journal, folded. A nil step has not happened.
type Facts struct {
	Meta *contracts.Meta

	Supervisor, Child *contracts.Entry
	// Command is the latest check or setup, unless the CLI has started since.
	Command *contracts.Entry
	// Stop is the first time that we chose to stop the CLI.
	Stop *contracts.Entry
	// CutOff is the latest thing that a cluster did to the run before any cancel.
	CutOff *contracts.Entry
	// Cancel is a stop asked for from outside. It outranks any other.
	Cancel                   *contracts.Entry
	SetupFailed, SpawnFailed *contracts.Entry
	Space                    *contracts.Entry
	Exited, After, Terminal  *contracts.Entry
	Baseline                 *contracts.Baseline
	Output                   *contracts.Output
	Sweeps                   []contracts.Sweep
	Checks                   []contracts.Check
	Overlaps                 []string
	Session, Version         string
	Queued                   bool
	// QueuedFor names the limit that a queued run waits for, if it is one.
	QueuedFor string
	// Checking is true from the first round of checks in a space to the end of the last.
	Checking bool
	// Round says why the checks were run again, if they were.
	Round string
	// Extras is what those checks came to.
	Extras *contracts.Extras
	// Proving is true from before the first check until the proof is journalled.
	Proving bool
	// ProofSets are the stores of a flow's work that these checks judge.
	ProofSets   []string
	Description *contracts.Description
	Proof       *contracts.Proof
	// Scored has the score command's outcome, and its last line.
	Scored *contracts.Entry
	// SteeredTo is the run that is to go on, if a steer stops this one.
	SteeredTo string
	// Unrewound says what a rewind left in place, and Copied what a collector kept of the writes during lost checks.
	Unrewound, Copied string
	// Beat is the supervisor's last sign of life.
	Beat contracts.Time
}

// Fold reads a run's entries into facts.
func Fold(meta *contracts.Meta, entries []contracts.Entry) *Facts {
	f := &Facts{Meta: meta, Beat: meta.StartedAt, Version: contracts.Value(meta.HarnessVersion)}
	for _, entry := range entries {
		f.Add(entry)
	}
	return f
}

// Add takes in one more entry. Nothing counts after the terminal one, so whoever
// works out the result later gets the same.
func (f *Facts) Add(e contracts.Entry) {
	if f.Terminal != nil {
		return
	}
	switch e.Step {
	case contracts.SupervisorStarted:
		f.Supervisor, f.Beat = &e, e.T
	case contracts.Heartbeat:
		f.Beat = e.T
	case contracts.Queued, contracts.Admitted:
		f.Queued, f.QueuedFor = e.Step == contracts.Queued, e.Detail
	case contracts.Overlap:
		if !slices.Contains(f.Overlaps, e.RunID) {
			f.Overlaps = append(f.Overlaps, e.RunID)
		}
	case contracts.SpaceEntered:
		f.Space = &e
	case contracts.SetupFailed:
		f.SetupFailed = &e
	case contracts.GitBaseline:
		f.Baseline = new(contracts.Value(e.Baseline))
	case contracts.SpawnFailed:
		f.SpawnFailed = &e
	case contracts.ChildStarted:
		f.Child, f.Command = &e, nil
		f.ProofSets = e.Earlier
	case contracts.Rewound:
		f.Unrewound = e.Detail
	case contracts.WritesCopied:
		f.Copied = e.Detail
	case contracts.CommandStarted:
		f.Command = &e
	case contracts.Session:
		f.Session = e.SessionID
	case contracts.VersionSeen:
		f.Version = e.Detail
	case contracts.Steered:
		f.SteeredTo = e.RunID
	case contracts.StopRequested:
		switch {
		case e.Primary == contracts.ByRelayAborted:
			f.Cancel = &e
		case e.Primary.CutOff():
			if f.Cancel == nil {
				f.CutOff = &e
			}
		case f.Stop == nil:
			f.Stop = &e
		}
	case contracts.ChildExited:
		if e.Exit != nil {
			f.Exited = &e
		}
	case contracts.Swept:
		f.Sweeps = append(f.Sweeps, contracts.Value(e.Sweep))
	case contracts.OutputRead:
		f.Output = e.Output
	case contracts.GitAfter:
		f.After = &e
	case contracts.ProofDue:
		f.Proving = true
		// Earlier releases named the sets here.
		f.ProofSets = append(f.ProofSets, e.Earlier...)
	case contracts.Described:
		f.Description = e.Description
	case contracts.Scored:
		f.Scored = &e
	case contracts.Proved:
		f.Proving, f.Proof = false, e.Proof
	case contracts.ChecksBegun:
		f.Checking, f.Round, f.Checks = true, e.Detail, nil
	case contracts.ChecksEnded:
		f.Checking, f.Extras = false, e.Extras
	case contracts.Checked:
		// An append that was retried may stand twice, and must not pass for the next check.
		if e.Check != nil && e.Index == len(f.Checks) {
			f.Checks = append(f.Checks, *e.Check)
		}
	case contracts.Terminal:
		f.Terminal = &e
	}
}

// Launched reports whether the CLI got to run.
func (f *Facts) Launched() bool { return f.Child != nil && f.SpawnFailed == nil }

// Interrupted reports whether we cut the run's work short.
func (f *Facts) Interrupted() bool {
	return f.Cancel != nil || f.Stop != nil && !f.stoppedFor(contracts.Lingered)
}

func (f *Facts) stoppedFor(reason contracts.Primary) bool {
	return f.Stop != nil && f.Stop.Primary == reason
}

// ChecksDue reports whether the run would be successful but for checks that have
// yet to be run.
func (f *Facts) ChecksDue() bool { return len(f.Checks) < len(f.Meta.Verify) && f.soundSoFar() }

// soundSoFar reports whether the CLI has ended, and nothing but its checks could yet speak against the run.
func (f *Facts) soundSoFar() bool {
	if !f.witnessed() {
		return false
	}
	for _, r := range rules {
		if r.primary != contracts.BySupervisorLost && r.primary != contracts.ByVerifyFailed && r.holds(f) != nil {
			return false
		}
	}
	return true
}

// Passed reports whether every check has been run, and none has failed.
func (f *Facts) Passed() bool {
	return len(f.Checks) == len(f.Meta.Verify) && checkFailed(f) == nil && !f.Interrupted()
}

// witnessed reports whether the supervisor saw the CLI's end and the tree after it.
func (f *Facts) witnessed() bool { return f.Exited != nil && f.After != nil && !f.After.Late }

func (f *Facts) exit() contracts.Exit { return contracts.Value(contracts.Value(f.Exited).Exit) }

func (f *Facts) output() contracts.Output { return contracts.Value(f.Output) }

// changes is the closing measurement. A late one may hold anybody's edits, so it
// is never complete.
func (f *Facts) changes() contracts.Changes {
	after := contracts.Value(f.After)
	changes := contracts.Value(after.Changes)
	changes.Complete = changes.Complete && !after.Late
	changes.Extras = *cmp.Or(f.Extras, &changes.Extras)
	return changes
}
