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
	// mu of the source guards the rest. The counts are of its steps and entries that these have been picked from.
	ownSteps, ownMail       []json.RawMessage
	stepsSifted, mailSifted int
}

// source is what the excerpts of one flow share, or a thousand workers would each hold a copy.
type source struct {
	flow journal.Folder
	mu   sync.Mutex // guards the rest
	meta *contracts.FlowMeta
	// narrow shows each worker only its own task.
	narrow bool
	log    journal.Tail[contracts.FlowEntry]
	mail   journal.Tail[contracts.MailEntry]
	steps  []json.RawMessage
	// about names the task of each of the steps, or none.
	about   []string
	entries []contracts.MailEntry
}

// maxShown is the most tasks that are shown to workers who were told of no mail. Else what is sent grows with the square of the tasks.
const maxShown = 50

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

func (x *excerpt) Meta() ([]byte, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.readMeta(); err != nil {
		return nil, err
	}
	m := *x.meta
	if x.narrow {
		m.Plan.Tasks = slices.DeleteFunc(slices.Clone(m.Plan.Tasks), func(t contracts.Task) bool { return t.Name != x.task })
	}
	return journal.Encode(m)
}

func (x *source) readMeta() error {
	if x.meta != nil {
		return nil
	}
	m, err := journal.ReadJSON[contracts.FlowMeta](x.flow.Path(journal.MetaFile))
	if err != nil {
		return err
	}
	// Lines are copied by position, so a flow that an earlier release began must keep to all of them.
	x.narrow = m.Format == contracts.HostsFlowFormat && !m.ByHand && !m.Plan.Questions && len(m.Plan.Tasks) > maxShown
	x.meta = &contracts.FlowMeta{
		// An outline has no options, so a host with an earlier release can read it.
		Format: contracts.FirstFlowFormat, FlowID: m.FlowID, ByHand: true, StartedAt: m.StartedAt,
		Plan: contracts.Plan{Workspace: m.Plan.Workspace, Tasks: outline(m.Plan.Tasks)},
	}
	return nil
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
	err := x.readMeta()
	if err == nil {
		err = x.log.Read(x.addStep)
	}
	if err == nil {
		err = x.mail.Read(func(e contracts.MailEntry) { x.entries = append(x.entries, e) })
	}
	for ; x.mailSifted < len(x.entries); x.mailSifted++ {
		x.addMail(x.entries[x.mailSifted])
	}
	return map[string][]json.RawMessage{journal.JournalFile: x.shownSteps(), File: x.ownMail}, err
}

func (x *excerpt) shownSteps() []json.RawMessage {
	if !x.narrow {
		return x.steps
	}
	for ; x.stepsSifted < len(x.steps); x.stepsSifted++ {
		if task := x.about[x.stepsSifted]; task == "" || task == x.task {
			x.ownSteps = append(x.ownSteps, x.steps[x.stepsSifted])
		}
	}
	return x.ownSteps
}

func (x *source) addStep(e contracts.FlowEntry) {
	// No supervisor is there, which would make the flow read as lost. Nor has an outline any items.
	if e.Step == contracts.FlowSupervised || x.narrow && e.Item != "" {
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
	x.steps, x.about = append(x.steps, line), append(x.about, e.Task)
}

func (x *excerpt) addMail(e contracts.MailEntry) {
	// The news of a task's end or gate bears its name, and is the coordinator's.
	own := contracts.Value(e.Message).From == x.task && e.Outbox != ""
	if own || e.Box == x.task || e.Step == contracts.MailReset || slices.Contains(e.Recipients, x.task) {
		line, _ := json.Marshal(e) // It was read from JSON.
		x.ownMail = append(x.ownMail, line)
	}
}
