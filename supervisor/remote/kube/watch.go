package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"delegate/supervisor/run"
)

// The pauses of the watch.
var (
	// pace is the least time between two rounds of asking, and the first pause of each back-off.
	pace = time.Second
	// longestPause ends each back-off.
	longestPause = 30 * time.Second
	// longestSilence renews a watch, whose connection may have died unnoticed.
	longestSilence = 5 * time.Minute
)

// watch follows the pods of all of a process's runs with one kubectl. What a pod cannot tell, because there is none
// or it was missed, is asked for: by name, for many runs at once, and less and less often.
type watch struct {
	mu   sync.Mutex
	runs map[string]*followed
	// listeners counts the calls of Watch whose context has not ended. The last one stops everything.
	listeners int
	stop      context.CancelFunc
	selector  string
	// number counts the kubectls. Only what the present one has told is known to be current.
	number int
}

// followed is one run's part of the watch.
type followed struct {
	observation
	// asked says that job is what the cluster had, even if that is none.
	asked bool
	// outdated says that a pod of another Job of the same name has come since.
	outdated bool
	trouble  error
	// edits counts the changes of Job, which outdate an answer that is on its way.
	edits int
	due   time.Time
	pause time.Duration
	// listeners has what each was last sent.
	listeners map[chan Standing]string
}

// Watch sends how a Job stands, and then each change, until ctx ends and the channel is closed. Only the latest is kept.
func (c *Cluster) Watch(ctx context.Context, j Job) <-chan Standing {
	w, standings := &c.watch, make(chan Standing, 1)
	selector := ours + "," + runLabel + "=" + j.RunID
	if j.FlowID != "" {
		selector = ours + "," + flowLabel + "=" + j.FlowID
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.listeners++; w.listeners == 1 {
		w.runs = map[string]*followed{}
		c.startWatch(selector)
	} else if w.selector != selector && w.selector != ours {
		w.stop()
		c.startWatch(ours)
	}
	f := w.follow(j.RunID)
	f.listeners[standings] = ""
	w.tell(f)
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(f.listeners, standings)
		close(standings)
		w.tidy(j.RunID)
		if w.listeners--; w.listeners == 0 {
			w.stop()
			w.runs = nil
		}
	})
	return standings
}

// startWatch needs the lock.
func (c *Cluster) startWatch(selector string) {
	ctx, stop := context.WithCancel(context.Background())
	c.watch.selector, c.watch.stop = selector, stop
	c.watch.number++
	go c.listen(ctx, selector)
	go c.poll(ctx)
}

func (w *watch) follow(id string) *followed {
	if w.runs[id] == nil {
		w.runs[id] = &followed{listeners: map[chan Standing]string{}}
	}
	return w.runs[id]
}

// tidy forgets a run that nobody follows and that has no pod.
func (w *watch) tidy(id string) {
	if f := w.runs[id]; len(f.listeners) == 0 && !slices.ContainsFunc(f.pods, func(p *resource) bool { return !p.gone }) {
		delete(w.runs, id)
	}
}

// known reports whether enough has been seen of a run. A pod that is ending may be that of an earlier Job.
func (w *watch) known(f *followed) bool {
	pod := f.pod()
	return !f.outdated && (f.asked || pod != nil && pod.heard == w.number && !pod.leaving())
}

// settled reports whether the present kubectl will tell of any change.
func (w *watch) settled(f *followed) bool {
	pod := f.pod()
	return w.known(f) && f.trouble == nil && pod != nil && pod.heard == w.number && f.silent() == ""
}

func (w *watch) tell(f *followed) {
	standing := Standing{Trouble: f.trouble}
	if f.trouble == nil {
		if !w.known(f) {
			return
		}
		standing = f.standing()
	}
	text := fmt.Sprint(standing)
	for listener, last := range f.listeners {
		if text == last {
			continue
		}
		select {
		case <-listener:
		default:
		}
		listener <- standing
		f.listeners[listener] = text
	}
}

// current is a run's standing, if the watch has it.
func (w *watch) current(id string) (Standing, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f := w.runs[id]; f != nil && w.settled(f) {
		return f.standing(), true
	}
	return Standing{}, false
}

// replace notes that we have made a run's Job, or with nil deleted it.
func (w *watch) replace(id string, job *resource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.runs == nil || job == nil && w.runs[id] == nil {
		return
	}
	f := w.follow(id)
	f.edits++
	f.job, f.asked, f.outdated, f.warning, f.trouble = job, job != nil, false, "", nil
	f.pods = slices.DeleteFunc(f.pods, func(p *resource) bool { return job == nil || !p.belongsTo(job) })
	f.askIn(pace)
	w.tell(f)
	if job == nil {
		w.tidy(id)
	}
}

func (f *followed) askIn(pause time.Duration) { f.due, f.pause = time.Now().Add(pause), pause }

type podEvent struct {
	Type   string
	Object resource
}

// listen keeps a kubectl watching. Why one ends does not matter: the runs are then asked for, which tells.
func (c *Cluster) listen(ctx context.Context, selector string) {
	for pause := pace; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		c.listenOnce(ctx, selector)
		if time.Since(began) > longestPause {
			pause = pace
		}
		c.watch.while(ctx, c.watch.lost)
		if !run.Pause(ctx, pause) {
			return
		}
	}
}

func (c *Cluster) listenOnce(ctx context.Context, selector string) {
	k, err := c.start("get", "pods", "--selector="+selector, "--watch", "--output-watch-events", "--output=json")
	if err != nil {
		return
	}
	defer k.End(0)
	defer k.Kill()
	defer context.AfterFunc(ctx, k.Kill)()
	k.SetDeadline(time.Now().Add(longestSilence))
	_ = decodeEach(k.Out, func(e podEvent) {
		k.SetDeadline(time.Now().Add(longestSilence))
		c.watch.while(ctx, func() { c.watch.hear(e) })
	})
}

// while calls do with the lock, unless the watch that ctx belongs to has been stopped.
func (w *watch) while(ctx context.Context, do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil {
		do()
	}
}

// lost notes the end of a kubectl. The next one has time to tell of the pods again before they are asked for.
func (w *watch) lost() {
	for _, f := range w.runs {
		if w.settled(f) {
			f.askIn(3 * pace)
		}
	}
	w.number++
}

func (w *watch) hear(e podEvent) {
	pod, id := &e.Object, e.Object.Metadata.Labels.Run
	if id == "" {
		return
	}
	pod.heard, pod.gone = w.number, e.Type == "DELETED"
	f := w.follow(id)
	i := slices.IndexFunc(f.pods, func(p *resource) bool { return p.Metadata.UID == pod.Metadata.UID })
	if i >= 0 {
		f.pods[i] = pod
	} else {
		f.pods = append(f.pods, pod)
		if !pod.leaving() && !pod.belongsTo(f.job) {
			f.outdated = true
			f.edits++
		}
		f.warning = ""
		// Most pods are up before anyone need ask why they are not.
		f.askIn(5 * pace)
	}
	if !w.known(f) {
		f.askIn(0)
	}
	f.trouble = nil
	w.tell(f)
	w.tidy(id)
}

// poll asks after the runs that are due.
func (c *Cluster) poll(ctx context.Context) {
	w := &c.watch
	// The first pause gathers the runs that are watched at once.
	for pause := pace / 20; run.Pause(ctx, pause); pause = pace {
		var ids []string
		edits, anyDue := map[*followed]int{}, false
		w.while(ctx, func() {
			for id, f := range w.runs {
				// Those that are nearly due go along.
				if left := time.Until(f.due); len(f.listeners) > 0 && left <= f.pause/2 && !w.settled(f) {
					ids, edits[f], anyDue = append(ids, id), f.edits, anyDue || left <= 0
				}
			}
		})
		if !anyDue {
			continue
		}
		found, err := c.ask(ctx, ids...)
		w.while(ctx, func() {
			for _, id := range ids {
				if before, ok := edits[w.runs[id]]; ok && before == w.runs[id].edits {
					w.answer(w.runs[id], found[id], err)
				}
			}
		})
	}
}

// answer takes in what was asked for. What the present kubectl has told of a pod is at least as new.
func (w *watch) answer(f *followed, seen observation, err error) {
	// A longer queue also lasts longer, so the runs that are asked for in a second must not grow with it.
	least := pace
	if err == nil {
		least = max(least, time.Duration(w.listeners)*pace/4)
	}
	f.askIn(max(least, min(2*f.pause, longestPause)))
	if f.trouble = err; err == nil {
		heard := slices.DeleteFunc(f.pods, func(p *resource) bool { return p.heard != w.number })
		listed := slices.DeleteFunc(slices.Clone(seen.pods), func(p *resource) bool {
			return slices.ContainsFunc(heard, func(h *resource) bool { return h.Metadata.UID == p.Metadata.UID })
		})
		f.job, f.asked, f.outdated, f.warning, f.pods = seen.job, true, false, seen.warning, append(heard, listed...)
	}
	w.tell(f)
}
