// Package notify runs a flow's notify command for what has happened in it, without holding the flow up.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/proc"
	"delegate/supervisor/proc/launch"
)

const (
	// file records what has been told. Only the flow's supervisor writes it.
	file = "notices.jsonl"
	// timeLimit bounds one notice, and turnLimit its wait for the one before.
	timeLimit = 30 * time.Second
	turnLimit = 2 * time.Second
)

// Notifier sends the notices of one supervisor.
type Notifier struct {
	meta  *contracts.FlowMeta
	path  string
	limit time.Duration
	// told has the keys of all that any supervisor has told of, and stops the causes in sharedCauses that this one has.
	told, stops map[string]bool
	milestones  int
	// last closes when the latest notice has ended.
	last    chan struct{}
	running sync.WaitGroup
}

// New reads what has been told already.
func New(folder journal.Folder, meta *contracts.FlowMeta) *Notifier {
	n := &Notifier{meta: meta, path: folder.Path(file), limit: timeLimit, told: map[string]bool{}, stops: map[string]bool{}}
	records, _ := journal.Replay[record](n.path) // At worst a notice comes twice.
	for _, record := range records {
		for _, key := range record.Told {
			n.told[key] = true
		}
	}
	n.last = make(chan struct{})
	close(n.last)
	return n
}

// Look is Tell for a scheduler's every step. It describes the flow only if something may be new.
func (n *Notifier) Look(s *engine.State, openQuestions func() []contracts.Message) {
	if n.meta.Plan.Notify == "" {
		return
	}
	questions := openQuestions()
	if s.Milestones > n.milestones || slices.ContainsFunc(questions, func(q contracts.Message) bool { return !n.told[q.ID] }) {
		n.milestones = s.Milestones
		n.Tell(s.Report(engine.Observation{Supervised: true, Questions: questions}, time.Now()))
	}
}

// Tell starts the command for each thing in r that is new, and returns at once.
func (n *Notifier) Tell(r *contracts.Flow) {
	if n.meta.Plan.Notify == "" {
		return
	}
	notices, keys := n.due(r)
	if len(keys) > 0 {
		n.note(record{Told: keys})
	}
	for _, notice := range notices {
		notice.Schema, notice.FlowID, notice.Cwd, notice.At = printed.NoticeSchema, n.meta.FlowID, n.meta.Cwd, contracts.Now()
		notice.Message = plaintext.OneLine(notice.Message, 500)
		notice.ItemIDs = append([]string{}, notice.ItemIDs...)
		before, done := n.last, make(chan struct{})
		n.last = done
		n.running.Go(func() {
			defer close(done)
			select {
			case <-before:
			case <-time.After(turnLimit):
			}
			if err := n.send(notice); err != nil {
				n.note(record{Error: "the notify command " + err.Error()})
			}
		})
	}
}

// Wait returns when every notice has ended.
func (n *Notifier) Wait() { n.running.Wait() }

// record is a line of a flow's notices.jsonl: what has been told, or why a notice failed.
type record struct {
	Schema string   `json:"schema"`
	Told   []string `json:"told,omitempty"`
	Error  string   `json:"error,omitempty"`
}

func (n *Notifier) note(r record) {
	r.Schema = printed.NoticeSchema
	_ = journal.Append(n.path, r) // A notice never fails its flow.
}

func (n *Notifier) send(notice printed.Notice) error {
	input, err := journal.Encode(notice)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), n.limit)
	defer cancel()
	cmd, err := launch.Shell(contracts.Value(n.meta.Plan.Shell), n.meta.Plan.Notify, cmp.Or(n.meta.Checkout, n.meta.Cwd), nil)
	if err != nil {
		return fmt.Errorf("could not run: %w", err)
	}
	var said plaintext.Tail
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &said
	switch code, err := proc.RunTied(ctx, cmd); {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("was stopped after %v", n.limit)
	case err != nil:
		return fmt.Errorf("could not run: %w", err)
	case code != 0:
		return errors.New(withDetail(fmt.Sprintf("exited %d", code), plaintext.OneLine(plan.Masked(string(said)), 300)))
	}
	return nil
}

// Failure says how the latest of a flow's notices to fail did so. It is empty if none has.
func Failure(folder journal.Folder) (failure string) {
	records, _ := journal.Replay[record](folder.Path(file))
	for _, record := range records {
		failure = cmp.Or(record.Error, failure)
	}
	return failure
}
