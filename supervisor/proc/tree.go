package proc

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc/spare"
)

// RunIDVar, with journal.RunsDirVar, tags a process as part of a run.
const RunIDVar = spare.RunIDVar

// ScratchSuffix and a number follow a run's id in its scratch spaces, so that what
// their setups name after it is not what the run's own space uses.
const ScratchSuffix = "-proof"

// OwnerOf returns the run that a value of RunIDVar stands for.
func OwnerOf(id string) string {
	id, _, _ = strings.Cut(id, ScratchSuffix)
	return id
}

// Tag is the run that a process's environment names.
type Tag struct{ RunID, RunsDir string }

// Env returns the tag as variables.
func (tag Tag) Env() []string {
	return []string{RunIDVar + "=" + tag.RunID, journal.RunsDirVar + "=" + tag.RunsDir}
}

func tagOf(pid int) Tag { return tagIn(environ(pid)) }

func tagIn(env []byte) (tag Tag) {
	for pair := range bytes.SplitSeq(env, []byte{0}) {
		if id, ok := bytes.CutPrefix(pair, []byte(RunIDVar+"=")); ok {
			tag.RunID = OwnerOf(string(id))
		} else if dir, ok := bytes.CutPrefix(pair, []byte(journal.RunsDirVar+"=")); ok {
			tag.RunsDir = string(dir)
		}
	}
	return tag
}

// Tree is the processes of one run.
type Tree struct {
	RunID string
	// Leader is the CLI, or a lost run's check or setup. It leads a session and a process group.
	Leader contracts.Process
	// Supervised is set by the run's own supervisor.
	Supervised bool
	// Watched is set by whoever has just seen the leader end.
	Watched bool
	// Nested reports whether a tag names another run that is still going. Its
	// processes are its own to stop.
	Nested func(Tag) bool
	// Spared are left out, with their descendants and their sessions.
	Spared []Info
	// GroupOnly narrows the tree to the leader's process group.
	GroupOnly bool
}

// Group returns a live member of the leader's process group, or job. Once the leader
// has gone its number could name a stranger's group, so a member must then carry
// the run's tag.
func (t Tree) Group() (contracts.Process, bool) {
	if Alive(t.Leader) {
		return t.Leader, true
	}
	strangers := func(p Info) bool { return p.Group != t.Leader.PID }
	for _, p := range append(t.held(), slices.DeleteFunc(table(), strangers)...) {
		if tagOf(p.PID).RunID == t.RunID {
			return p.Process, true
		}
	}
	return contracts.Process{}, false
}

// Scan lists the tree's live processes, and the runs nested in it.
func (t Tree) Scan() (members []Info, nested []Tag) {
	if t.Supervised && adopting {
		return t.scanBelow()
	}
	return t.scanTable()
}

// scanTable finds processes by their tag, where no subreaper holds them.
func (t Tree) scanTable() (members []Info, nested []Tag) {
	self := os.Getpid()
	// The leader's number can name no stranger's group or session while it lives, nor soon after. Where variables
	// are hidden, nothing else tells what it has left.
	now, taken := inspect(t.Leader.PID)
	ours := Alive(t.Leader) || (t.Supervised || t.Watched) && t.Leader.Birth != "" && (!taken || now.Process == t.Leader)
	children := map[int][]Info{}
	roots := eldest(t.held())
	for _, p := range table() {
		children[p.Parent] = append(children[p.Parent], p)
		led := ours && slices.Contains([]int{p.PID, p.Group, p.Session}, t.Leader.PID)
		if t.Supervised && p.Parent == self || led || tagOf(p.PID).RunID == t.RunID {
			roots = append(roots, p)
		}
	}
	return t.walk(roots, func(pid int) []Info { return children[pid] })
}

// eldest returns those of some processes whose parent is not among them.
func eldest(all []Info) (roots []Info) {
	pids := map[int]bool{}
	for _, p := range all {
		pids[p.PID] = true
	}
	for _, p := range all {
		if !pids[p.Parent] {
			roots = append(roots, p)
		}
	}
	return roots
}

// walk divides the roots and their descendants into members and nested runs.
func (t Tree) walk(roots []Info, children func(pid int) []Info) (members []Info, nested []Tag) {
	self := os.Getpid()
	seen := map[int]bool{self: true}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		// The supervisor's own session holds its helpers, such as git.
		if seen[p.PID] || t.Supervised && p.Session == self ||
			slices.ContainsFunc(t.Spared, func(s Info) bool { return s.Process == p.Process || s.Session == p.Session }) {
			continue
		}
		seen[p.PID] = true
		env := environ(p.PID)
		if bytes.Contains(env, []byte(standbyTag)) {
			continue
		}
		tag := tagIn(env)
		if tag.RunID != "" && tag.RunID != t.RunID {
			if t.Nested(tag) {
				if !slices.Contains(nested, tag) {
					nested = append(nested, tag)
				}
				continue
			}
			// A supervisor that has published is no leftover.
			p.Leaving = p.Leaving || p.Name == selfName && p.Session == p.PID
		}
		if !t.GroupOnly || p.Group == t.Leader.PID {
			members = append(members, p)
		}
		queue = append(queue, children(p.PID)...)
	}
	return members, nested
}

// Stop ends the tree. It returns the processes that it stopped and those that it
// could not.
func (t Tree) Stop() (stopped, survivors []Info) {
	// One that forks and exits during a scan of the table is missed by it.
	looks := 2
	if t.Supervised && adopting {
		looks = 1
	}
	return stopAll(func() []Info {
		members, _ := t.Scan()
		return members
	}, looks)
}

// standbyTag keeps a standby out of every tree, its run's caller's too. It ends
// by itself, when the run's processes have.
const standbyTag = "DELEGATE_STANDBY=1"
