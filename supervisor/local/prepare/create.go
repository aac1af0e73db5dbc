package prepare

import (
	"os"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/supervisor/queue"
)

// Create writes the run's files and makes it visible.
func (p *Prepared) Create(draft *journal.Draft) error {
	meta, err := journal.Encode(p.Meta)
	if err != nil {
		return err
	}
	files := map[string][]byte{
		journal.MetaFile: meta, journal.PromptFile: []byte(p.launch.Prompt), journal.StdoutLog: nil, journal.StderrLog: nil,
	}
	entries := []contracts.Opening{{T: p.Meta.StartedAt, Step: contracts.Created}}
	if p.Meta.Queue {
		entries = append(entries, contracts.Opening{T: p.Meta.StartedAt, Step: contracts.Queued})
	}
	if p.launch.Session != "" {
		entries = append(entries, contracts.Opening{T: p.Meta.StartedAt, Step: contracts.Session, SessionID: p.launch.Session})
	}
	for name, text := range p.launch.Files {
		files[filepath.Join(journal.ScratchDir, name)] = []byte(text)
	}
	if err := os.Mkdir(draft.Path(journal.ScratchDir), journal.DirMode); err != nil {
		return err
	}
	if p.Meta.FlowID != nil {
		if err := os.Mkdir(draft.Path(journal.OutboxDir), journal.DirMode); err != nil {
			return err
		}
	}
	for name, data := range files {
		if err := draft.Write(name, data); err != nil {
			return err
		}
	}
	if p.assignment.WriteFiles != nil {
		if err := p.assignment.WriteFiles(draft.Folder); err != nil {
			return err
		}
	}
	if err := journal.Append(draft.Path(journal.JournalFile), entries...); err != nil {
		return err
	}
	failpoint.At("drafted")
	return queue.Of(p.Order.Folder.Store()).Enter(p.Meta, p.Order.Limits, draft.Reveal)
}

// Waits reports whether the run must have its turn before it goes to work.
func (o *Order) Waits(m *contracts.Meta) bool { return m.Queue || len(o.Limits) > 0 }
