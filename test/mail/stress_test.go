package mail

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/test/rig"
)

var seed = flag.Uint64("mail.seed", 1, "decides which commands are killed, and where")

func TestMain(m *testing.M) { rig.Main(m) }

func TestNoMailIsLostOrRepeated(t *testing.T) {
	t.Parallel()
	stress(t, 6, 15)
}

func newFlow(r *rig.Rig) string {
	return r.Want(0, "flow", "new", "--objective", "Carry mail").Get("flow_id").Str
}

// hire starts a worker that does nothing, and returns a rig whose commands are that worker's.
func hire(r *rig.Rig, flow, task string) (worker *rig.Rig, runID string) {
	r.Want(0, "task", "add", flow, task, "--", "sleep", "3600")
	runID = r.Start("--flow", flow, "--task-id", task)
	r.Until(task+" runs", func() bool { return r.Run("status", runID).Get("child_pid").Int() > 0 })
	return r.With("DELEGATE_FLOW_ID="+flow, "DELEGATE_TASK_ID="+task, "DELEGATE_RUN_ID="+runID), runID
}

// storm is a flow whose senders and readers are being killed.
type storm struct {
	*rig.Rig
	flow     string
	killed   atomic.Int64
	finished atomic.Bool

	mu sync.Mutex // guards the rest
	// accepted holds the subjects of the messages whose `send` exited 0.
	accepted []string
	// read is all that was delivered, in order, and batches each delivery's ids.
	read    []contracts.Message
	batches map[string][]string
}

// stress has each sender go on until so many of its messages are accepted. Every
// other sender is a worker, and every other worker loses its supervisor halfway.
func stress(t *testing.T, senders, each int) {
	s := &storm{Rig: rig.New(t), batches: map[string][]string{}}
	s.flow = newFlow(s.Rig)
	defer s.Run("cancel", s.flow)
	var sending, reading sync.WaitGroup
	for i := range senders {
		r, halfway := s.Rig, func() {}
		if i%2 == 1 {
			var runID string
			if r, runID = hire(s.Rig, s.flow, fmt.Sprint("worker", i)); i%4 == 1 {
				halfway = func() { s.killSupervisor(runID) }
			}
		}
		sending.Go(func() { s.send(r, i, each, halfway) })
	}
	for i := range 3 {
		reading.Go(func() { s.receive(senders + i) })
	}
	sending.Wait()
	s.finished.Store(true)
	reading.Wait()

	seen, latest := map[string]bool{}, map[string]int{}
	for _, m := range s.read {
		sender, number, _ := strings.Cut(m.Subject, " ")
		n, _ := strconv.Atoi(number)
		if n <= latest[sender] || m.Body != bodyOf(n) {
			t.Errorf("%q came after number %d, with a body of %d bytes", m.Subject, latest[sender], len(m.Body))
		}
		seen[m.Subject], latest[sender] = true, n
	}
	if lost := slices.DeleteFunc(slices.Clone(s.accepted), func(subject string) bool { return seen[subject] }); len(lost) > 0 {
		t.Errorf("accepted and never delivered: %q", lost)
	}
	if len(s.accepted) != senders*each || s.killed.Load() == 0 {
		t.Errorf("want %d accepted messages, and some kills", senders*each)
	}
	t.Logf("seed %d: %d accepted, %d delivered in %d batches, %d commands killed", *seed, len(s.accepted), len(s.read), len(s.batches), s.killed.Load())
}

// bodyOf makes some messages span many pages, so that a kill can cut a write short.
func bodyOf(n int) string {
	if n%25 == 0 {
		return strings.Repeat("A long line.\n", 5000)
	}
	return "Short."
}

func (s *storm) killSupervisor(runID string) {
	entries, _ := journal.Replay[contracts.Entry](filepath.Join(s.Runs, runID, journal.JournalFile))
	i := slices.IndexFunc(entries, func(e contracts.Entry) bool { return e.Step == contracts.SupervisorStarted })
	if i < 0 || !proc.Alive(entries[i].Process) {
		s.T.Errorf("%s has no supervisor to kill", runID)
	} else if err := rig.Signal(entries[i].PID, "KILL"); err != nil {
		s.T.Error(err)
	}
}

// risk runs a command, and one time in five kills it: at a random moment, or just after a write.
func (s *storm) risk(r *rig.Rig, random *rand.Rand, args ...string) (out rig.Output) {
	fate, moment := random.IntN(10), time.Duration(random.ExpFloat64()*float64(15*time.Millisecond))
	if fate == 0 {
		points := []string{"mail_posted", "mail_delivered", "mail_acked", "mail_*"}
		r = r.With("DELEGATE_FAILPOINT=outbox_posted," + points[random.IntN(len(points))])
	}
	var stdout, stderr bytes.Buffer
	cmd := r.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return rig.Output{Code: 127, Stderr: err.Error()}
	}
	if fate == 1 {
		defer time.AfterFunc(moment, func() { _ = cmd.Process.Kill() }).Stop()
	}
	_ = cmd.Wait() // The exit code says it all.
	if out = (rig.Output{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}); out.Code < 0 {
		s.killed.Add(1)
	}
	return out
}

func (s *storm) send(r *rig.Rig, sender, each int, halfway func()) {
	random := rand.New(rand.NewPCG(*seed, uint64(sender)))
	for n, accepted := 1, 0; accepted < each; n++ {
		subject := fmt.Sprint(sender, n)
		if out := s.risk(r, random, "send", "--flow", s.flow, "--subject", subject, "--body", bodyOf(n)); out.Code > 0 {
			s.T.Errorf("send: %v", out)
			return
		} else if out.Code < 0 {
			continue
		}
		s.mu.Lock()
		s.accepted = append(s.accepted, subject)
		s.mu.Unlock()
		if accepted++; accepted == each/2 {
			halfway()
		}
	}
}

// receive reads until the senders have finished and the inbox is empty.
func (s *storm) receive(reader int) {
	random := rand.New(rand.NewPCG(*seed, uint64(reader)))
	var ack []string
	for {
		finished := s.finished.Load()
		out := s.risk(s.Rig, random, append([]string{"inbox", s.flow, "--wait", "0.2"}, ack...)...)
		var delivery contracts.Delivery
		switch {
		case out.Code == contracts.ExitRunning && finished:
			return
		case out.Code < 0 || out.Code == contracts.ExitRunning:
		case out.Code != 0 || json.Unmarshal([]byte(out.Stdout), &delivery) != nil || !s.note(delivery):
			s.T.Errorf("inbox: %.2000v", out)
			return
		default:
			ack = []string{"--ack", *delivery.DeliveryID}
		}
	}
}

// note records a delivery, and reports whether it is in bounds and as it was before.
func (s *storm) note(d contracts.Delivery) bool {
	var ids []string
	for _, m := range d.Messages {
		ids = append(ids, m.ID)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier, again := s.batches[*d.DeliveryID]; again {
		return slices.Equal(earlier, ids)
	}
	s.batches[*d.DeliveryID], s.read = ids, append(s.read, d.Messages...)
	return len(ids) <= 50
}
