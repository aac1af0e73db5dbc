package mail

import (
	"encoding/json"
	"slices"
	"sync"
	"weak"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
)

// excerpt is a flow as a worker on another host sees it: its tasks with their
// states, and the worker's own mail. There it opens like any flow.
type excerpt struct {
	*source
	task string
	// mu of the source guards both. sifted counts the entries of its mail that own has been picked from.
	sifted int
	own    []json.RawMessage
}

// source is what the excerpts of one flow share, or a thousand workers would each hold a copy.
type source struct {
	flow    journal.Folder
	mu      sync.Mutex // guards the rest
	meta    []byte
	log     journal.Tail[contracts.FlowEntry]
	mail    journal.Tail[contracts.MailEntry]
	steps   []json.RawMessage
	entries []contracts.MailEntry
}

// sources has each flow's for as long as an excerpt uses it.
var sources = struct {
	sync.Mutex
	of map[journal.Folder]weak.Pointer[source]
}{of: map[journal.Folder]weak.Pointer[source]{}}

// Excerpt is what every connection to the host of a task carries of its flow.
func Excerpt(flow journal.Folder, task string) run.Excerpt {
	sources.Lock()
	defer sources.Unlock()
	s := sources.of[flow].Value()
	if s == nil {
		s = &source{flow: flow}
		s.log.Path, s.mail.Path = flow.Path(journal.JournalFile), flow.Path(File)
		sources.of[flow] = weak.Make(s)
	}
	return &excerpt{source: s, task: task}
}

func (x *excerpt) Meta() (_ []byte, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.meta == nil {
		x.meta, err = x.readMeta()
	}
	return x.meta, err
}

func (x *source) readMeta() ([]byte, error) {
	m, err := journal.ReadJSON[contracts.FlowMeta](x.flow.Path(journal.MetaFile))
	if err != nil {
		return nil, err
	}
	return journal.Encode(contracts.FlowMeta{
		// An outline has no options, so a host with an earlier release can read it.
		Format: contracts.FirstFlowFormat, FlowID: m.FlowID, ByHand: true, StartedAt: m.StartedAt,
		Plan: contracts.Plan{Workspace: m.Plan.Workspace, Tasks: outline(m.Plan.Tasks)},
	})
}

// outline keeps only what an address can name.
func outline(tasks []contracts.Task) (bare []contracts.Task) {
	for _, t := range tasks {
		agents := make([]contracts.Agent, len(t.Agents))
		for i, a := range t.Agents {
			agents[i].Harness = a.Harness
		}
		bare = append(bare, contracts.Task{Name: t.Name, Needs: t.Needs, FanIn: t.FanIn, Race: t.Race, Agents: agents})
	}
	return bare
}

func (x *excerpt) Journals() (map[string][]json.RawMessage, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.log.Read(x.addStep)
	if err == nil {
		err = x.mail.Read(func(e contracts.MailEntry) { x.entries = append(x.entries, e) })
	}
	for ; x.sifted < len(x.entries); x.sifted++ {
		x.addMail(x.entries[x.sifted])
	}
	return map[string][]json.RawMessage{journal.JournalFile: x.steps, File: x.own}, err
}

func (x *source) addStep(e contracts.FlowEntry) {
	// No supervisor is there, which would make the flow read as lost.
	if e.Step == contracts.FlowSupervised {
		return
	}
	bare := contracts.FlowEntry{T: e.T, Step: e.Step, Task: e.Task, RunID: e.RunID, Dispatch: e.Dispatch, Status: e.Status}
	bare.Tasks = outline(e.Tasks)
	if r := e.Result; r != nil {
		bare.Result = &contracts.AttemptResult{Status: r.Status, Primary: r.Primary}
	}
	if d := e.Decision; d != nil {
		bare.Decision = &contracts.Decision{State: d.State, RunID: d.RunID, Skipped: d.Skipped, Collateral: d.Collateral, ByHand: d.ByHand}
	}
	line, _ := json.Marshal(bare) // It was read from JSON.
	x.steps = append(x.steps, line)
}

func (x *excerpt) addMail(e contracts.MailEntry) {
	// The news of a task's end or gate bears its name, and is the coordinator's.
	own := contracts.Value(e.Message).From == x.task && e.Outbox != ""
	if own || e.Box == x.task || e.Step == contracts.MailReset || slices.Contains(e.Recipients, x.task) {
		line, _ := json.Marshal(e) // It was read from JSON.
		x.own = append(x.own, line)
	}
}
