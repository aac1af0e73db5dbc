package journal

import (
	"path/filepath"

	"delegate/contracts"
)

// Folder is the absolute path of a run's or a flow's folder.
type Folder string

// The files of a run. contracts/journal.md describes them.
const (
	MetaFile    = "meta.json"
	PromptFile  = "prompt.txt"
	JournalFile = "journal.jsonl"
	ResultFile  = "result.json"
	StdoutLog   = "stdout.log"
	StderrLog   = "stderr.log"
	AnswerFile  = "answer.txt"
	OutputFile  = "output.json"
	CrashLog    = "supervisor.log"
	ResumedFile = "resumed_by"
	SetupLog    = "setup.log"
	OutboxDir   = "outbox"
	GitDir      = "git"
	// StartFile lists what was uncommitted when the run made its space.
	StartFile = "start.json"
	// AfterSnapshotDir has copies of what was written in the space during checks that were lost.
	AfterSnapshotDir = "after-snapshot"
	// TakenBackDir has copies of what was taken out of the space when the run joined it.
	TakenBackDir = "taken-back"
	OldHooksDir  = "old-hooks"
	ScratchDir   = "cli"
	StartLock    = "start.lock"
	AliveLock    = "alive.lock"
	PublishLock  = "publish.lock"
	// QueueLock is held while the run waits for a place under a limit.
	QueueLock = "queue.lock"

	// Working files, which publication removes.
	StdoutSpool      = "stdout.spool"
	StderrSpool      = "stderr.spool"
	CheckpointFile   = "checkpoint.json"
	FingerprintsFile = "fingerprints.json"
	ProgressFile     = "progress.json"
	GapFile          = "output.gap"
	SharedFile       = "git-shared.json"
	SharedDir        = "git-shared" // the same, of further repositories
	TraceFile        = "git-trace"
	TempDir          = "tmp"
	ProofDir         = "proof-tree"
)

// ID is the id of the run or flow in the folder.
func (f Folder) ID() string { return filepath.Base(string(f)) }

// Path names a file in the folder.
func (f Folder) Path(name string) string { return string(f) + string(filepath.Separator) + name }

// Has reports whether the folder holds the file.
func (f Folder) Has(name string) bool { return Exists(f.Path(name)) }

// Store is the runs folder that holds f.
func (f Folder) Store() Store {
	parent := filepath.Dir(string(f))
	if IsFlow(f.ID()) {
		parent = filepath.Dir(parent)
	}
	return Store(parent)
}

// ErrRemoved explains that the folder has gone while its run worked in dir.
func (f Folder) ErrRemoved(dir string) error {
	return contracts.Refusef("the folder of %s has been removed, as `git clean -x` does inside a repository, so it has no result; "+
		"its edits stay in %s. Keep %s outside the tree", f.ID(), dir, RunsDirVar)
}
