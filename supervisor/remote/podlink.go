package remote

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/kube"
	"delegate/supervisor/run"
)

// podLink reaches a run in its Job's pod. It connects only when the cluster shows that there is something to do.
type podLink struct {
	cluster     *kube.Cluster
	host, claim string
}

func (r *Run) job() kube.Job {
	return kube.Job{RunID: r.ID(), FlowID: contracts.Value(r.Meta.FlowID), Home: r.Meta.Home, Timeout: contracts.Millis(r.Meta.TimeoutMS)}
}

func (l podLink) visit(ctx context.Context, r *Run, g goal) error {
	looking, cancel := conn.AtLeast(ctx, conn.FinalReadTimeout)
	defer cancel()
	s, err := l.cluster.Look(looking, r.job())
	s.Trouble = cmp.Or(err, s.Trouble)
	return l.act(ctx, r, s, g)
}

// act does what a Job's standing calls for.
func (l podLink) act(ctx context.Context, r *Run, s kube.Standing, g goal) error {
	switch {
	case s.Trouble != nil && contracts.Is[contracts.BadInput](s.Trouble) && !r.hasJob() && !r.Has(sentFile):
		return s.Trouble
	case s.Trouble != nil:
		return conn.APITrouble(l.host, s.Trouble)
	case !r.Has(sentFile):
		return l.actUnsent(ctx, r, s)
	case s.Phase != kube.Up || s.Pod != r.pod():
		return l.actGone(ctx, r, s, g)
	}
	if s.Terminating {
		r.noteCutOff(s)
	}
	if !g.asked && !r.calledFor(s) {
		r.noteRunning()
		return nil
	}
	// A cancel is answered with the result. A pod that is going has only moments in which to give one.
	g.collect, g.wait = true, s.Terminating
	return l.follow(ctx, r, s.Pod, g)
}

// calledFor reports whether a run that has been sent to its pod needs a connection.
func (r *Run) calledFor(s kube.Standing) bool {
	return s.Ready || s.Terminating || r.Has(orderFile) || r.Has(cancelFile) || r.hasMail()
}

func (l podLink) follow(ctx context.Context, r *Run, pod string, g goal) error {
	ctx, cancel := conn.AtLeast(ctx, conn.FinalReadTimeout)
	defer cancel()
	c, err := conn.DialPod(ctx, l.host, l.cluster, pod, r.Meta.Home)
	if err != nil {
		return err
	}
	defer c.Close()
	if err = r.follow(ctx, c, g); err == nil && !g.asked && r.lastSeen().State == contracts.Starting {
		// Nobody comes back to see it begin, so it would read as starting until its end.
		r.saveSeen(&contracts.Report{State: contracts.Running}, nil)
	}
	return err
}

func (l podLink) await(ctx context.Context, r *Run) error { return l.watch(ctx, r, r.finished) }

// A standing that calls for the same again is acted on with a delay between these.
const firstRetry, lastRetry = time.Second, 15 * time.Second

// lookEvery is how often a wait looks in the folders here for mail, a cancel, or a result that another has fetched.
const lookEvery = time.Second

// watched counts the runs that this process waits for.
var watched atomic.Int64

// lookPause is longer for a queued run the more there are, or the looks would grow with the square of a flow's Jobs.
func lookPause(s kube.Standing, due bool) time.Duration {
	if due || s.Phase != kube.Queued {
		return lookEvery
	}
	return lookEvery * time.Duration(1+watched.Load()/100)
}

// watch acts on each standing of the run's Job, and again while that calls for it, until done.
func (l podLink) watch(ctx context.Context, r *Run, done func() bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if done() {
		return r.connect(ctx, goal{})
	}
	watched.Add(1)
	defer watched.Add(-1)
	standings := l.cluster.Watch(ctx, r.job())
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	var s kube.Standing
	var retryAt time.Time
	known, due, delay := false, false, firstRetry
	for !done() {
		tick.Reset(lookPause(s, due))
		select {
		case s = <-standings:
			known, delay = true, firstRetry
		case now := <-tick.C:
			sweepSoon(ctx, r.Store())
			if known && !due && !r.stillCalls(s) {
				retryAt, delay = now, firstRetry
				continue
			} else if !known || now.Before(retryAt) {
				continue
			}
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		busy := run.Starting(r.Folder)
		err := r.try(ctx, func() error { return l.act(ctx, r, s, goal{collect: true, wait: true}) })
		if lasting(ctx, err) && !r.finished() {
			return err
		}
		due = busy || err != nil && s.Trouble == nil
		retryAt, delay = time.Now().Add(delay), min(2*delay, lastRetry)
		if !due && s.Phase == kube.Up && !s.Ready && !s.Terminating {
			retryAt, delay = time.Time{}, firstRetry // Mail that comes next is new, and no repeat.
		}
	}
	r.dropFinishedJob(ctx)
	return nil
}

// stillCalls reports whether a standing that has been acted on needs more than waiting for the next.
func (r *Run) stillCalls(s kube.Standing) bool {
	switch {
	case !r.Has(journal.MetaFile):
		return true
	case !r.Has(sentFile):
		return r.Has(cancelFile) || s.Trouble == nil && s.Phase != kube.Queued || s.Trouble != nil && r.Meta.Movable
	}
	return s.Trouble == nil && (s.Phase != kube.Up || s.Pod != r.pod() || r.calledFor(s))
}

// pod names the one pod to which the order may have gone.
func (r *Run) pod() string {
	name, _ := disk.ReadFile(r.Path(podFile))
	return string(name)
}

// noteRunning takes back what a look at the cluster has disproved.
func (r *Run) noteRunning() {
	if seen := r.readSeen(); seen.Trouble != "" || seen.Report == nil || seen.Report.Queued() {
		r.saveSeen(&contracts.Report{State: contracts.Running}, nil)
	}
}

// hasMail reports whether the flow has mail for the worker that its pod is not known to have.
func (r *Run) hasMail() bool {
	if r.excerpt == nil {
		return false
	}
	journals, _ := r.excerpt.Journals() // What cannot be read now is looked for again.
	lines := len(journals[mailJournal])
	if lines > r.posted {
		r.posted, _ = journal.ReadJSON[int](r.Path(postedFile))
	}
	return lines > r.posted
}

// notePosted spares the next process a connection.
func (r *Run) notePosted(hostLines map[string]int) {
	if lines := hostLines[mailJournal]; r.inCluster() && lines > r.posted {
		r.posted = lines
		_ = journal.Replace(r.Path(postedFile), lines)
	}
}

// followers counts the runs in clusters whose logs this process follows.
var followers atomic.Int64

// Follow fetches logs from a pod now and then, and the less often the more runs there are.
func (r *Run) Follow(ctx context.Context) error {
	if r.offline || !r.inCluster() {
		return r.Await(ctx)
	}
	followers.Add(1)
	defer followers.Add(-1)
	ctx, cancel := context.WithCancel(ctx)
	refreshed := make(chan struct{})
	go func() {
		defer close(refreshed)
		own := r.clone()
		for run.Pause(ctx, time.Second+time.Duration(followers.Load())*time.Second/2) {
			if own.Has(sentFile) {
				_ = own.Refresh(ctx) // Await tells of what lasts.
			}
		}
	}()
	err := r.Await(ctx)
	cancel()
	<-refreshed
	return err
}

// lasting reports whether an error is one that a wait should end with.
func lasting(ctx context.Context, err error) bool {
	return err != nil && !conn.IsUnreachable(err) && !contracts.Is[contracts.Publishing](err) && ctx.Err() == nil
}
