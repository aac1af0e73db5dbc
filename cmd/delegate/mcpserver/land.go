package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

type landInput struct {
	IDs              []string `json:"ids,omitempty" jsonschema:"the ids of runs, flows or items"`
	All              bool     `json:"all,omitempty"`
	Fix              bool     `json:"fix,omitempty"`
	Batch            bool     `json:"batch,omitempty"`
	Message          string   `json:"message,omitempty"`
	Verify           []string `json:"verify,omitempty"`
	AllowTestChanges bool     `json:"allow_test_changes,omitempty"`
	Force            bool     `json:"force,omitempty"`
	Branch           string   `json:"branch,omitempty"`
	Push             bool     `json:"push,omitempty"`
	PR               bool     `json:"pr,omitempty"`
}

func (s *server) landNow(ctx context.Context, in landInput) (_ json.RawMessage, err error) {
	for i, id := range in.IDs {
		if in.IDs[i], err = s.service.Resolve(id, false); err != nil {
			return nil, err
		}
	}
	landed, err := s.service.Land(ctx, in.IDs, supervisor.LandOptions{
		All: in.All, Fix: in.Fix, Batch: in.Batch, Message: in.Message, Verify: in.Verify,
		AllowTestChanges: in.AllowTestChanges, Force: in.Force, Branch: in.Branch, Push: in.Push, PR: in.PR,
	})
	// An error is all that the client gets, and some pieces may have landed.
	if err != nil && landed != nil {
		err = fmt.Errorf("%w\n%s", err, plaintext.Cut(view.Landed(view.Style{}, landed), usual.chars/2))
	}
	return reply(usual, landed, err)
}

// resultKept is how long the result of a landing awaits the call that comes back for it. A later call lands anew.
const resultKept = time.Minute

// landing may outlast a call, since checks take longer than clients wait.
type landing struct {
	cancel context.CancelFunc
	// done closes once the rest is set.
	done  chan struct{}
	ended time.Time
	reply json.RawMessage
	err   error
}

// landings has each by its arguments, until its result is taken.
type landings struct {
	sync.Mutex
	asked   map[string]*landing
	running sync.WaitGroup
}

func (s *server) land(ctx context.Context, in landInput) (json.RawMessage, error) {
	key, _ := json.Marshal(in) // Strings and switches always encode.
	l := s.landings.join(ctx, string(key), func(ctx context.Context) (json.RawMessage, error) { return s.landNow(ctx, in) })
	select {
	case <-time.After(s.MaxWait):
		return nil, contracts.Errorf[contracts.Pending]("the landing has not ended, and goes on; call land again, with the same arguments")
	case <-ctx.Done():
		l.cancel()
		<-l.done
	case <-l.done:
	}
	s.landings.Lock()
	defer s.landings.Unlock()
	if s.landings.asked[string(key)] == l {
		delete(s.landings.asked, string(key))
	}
	return l.reply, l.err
}

// join returns the landing that has these arguments, which it starts if there is none.
func (all *landings) join(ctx context.Context, key string, land func(context.Context) (json.RawMessage, error)) *landing {
	all.Lock()
	defer all.Unlock()
	if l := all.asked[key]; l != nil && !l.stale() {
		return l
	}
	l := &landing{done: make(chan struct{})}
	ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	all.asked[key] = l
	all.running.Go(func() {
		defer func() {
			if fault := recover(); fault != nil {
				l.err = fmt.Errorf("land failed inside delegate: %v", fault)
			}
			l.ended = time.Now()
			close(l.done)
		}()
		l.reply, l.err = land(ctx)
	})
	return l
}

func (l *landing) stale() bool {
	select {
	case <-l.done:
		return time.Since(l.ended) > resultKept
	default:
		return false
	}
}

// stop ends every landing, and with it its checks.
func (all *landings) stop() {
	all.Lock()
	defer all.Unlock()
	for _, l := range all.asked {
		l.cancel()
	}
	all.running.Wait()
}
