package remote

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/kube"
	"delegate/supervisor/remote/pod/layout"
)

// launch makes the Job, and leaves the order to a process that waits for its pod.
func (l podLink) launch(ctx context.Context, r *Run) (*contracts.Started, error) {
	if err := l.create(ctx, r); err != nil {
		return nil, err
	}
	failpoint.At("remote_job_created")
	started := r.started(contracts.Starting)
	if err := r.spawnSender(); err != nil {
		started.Warnings = append(started.Warnings,
			fmt.Sprintf("nothing waits to send it to its pod (%v), so it begins only during `delegate wait %s`", err, r.ID()))
	}
	return started, nil
}

// create makes the run's Job, unless it has one. It needs the start lock.
func (l podLink) create(ctx context.Context, r *Run) error {
	ctx, cancel := conn.AtLeast(ctx, 10*time.Second)
	defer cancel()
	first := !r.hasJob()
	var s kube.Standing
	err := l.cluster.Check(ctx)
	if err == nil {
		if err := r.noteJob(); err != nil {
			return err
		}
		s, err = l.cluster.Create(ctx, r.job())
	}
	switch {
	case err != nil && first && contracts.Is[contracts.BadInput](err):
		return err
	case err != nil:
		return conn.APITrouble(l.host, err)
	case s.Phase == kube.Refused:
		return l.refusal(s)
	}
	r.noteQueued(s.Cause)
	return nil
}

func (l podLink) refusal(s kube.Standing) error {
	return contracts.Refusef("it cannot start on %s: %s", l.host, s.Cause)
}

// actUnsent is act for a run that has not begun. Its Job can be made anew any number of times.
func (l podLink) actUnsent(ctx context.Context, r *Run, s kube.Standing) error {
	switch s.Phase {
	case kube.Absent:
		return r.whileUnsent(func() error { return l.create(ctx, r) })
	case kube.Refused:
		return l.refusal(s)
	case kube.Ended:
		return r.whileUnsent(func() error { return l.remake(ctx, r) })
	case kube.Up:
		if !s.Terminating {
			return l.deliver(ctx, r, s.Pod)
		}
	}
	r.noteQueued(s.Cause)
	return nil
}

// whileUnsent calls do if the run has not been sent, and keeps anybody from sending it meanwhile.
func (r *Run) whileUnsent(do func() error) error {
	if r.Has(sentFile) {
		return nil
	}
	return r.asSender(func() error {
		if r.Has(sentFile) {
			return nil
		}
		return do()
	})
}

// remake replaces a Job that ended before it had its order, unless another would end in the same way.
func (l podLink) remake(ctx context.Context, r *Run) error {
	// Another process may have replaced it already.
	s, err := l.ask(ctx, r)
	switch {
	case err != nil || s.Phase != kube.Ended:
		return err
	case s.CutOff == contracts.ByOutOfMemory || s.CutOff == "" && s.ExitCode != layout.ExitNoOrder && s.ExitCode != layout.ExitTerminated:
		return l.refusal(s)
	}
	if err := l.cluster.Delete(ctx, r.ID()); err != nil {
		return conn.APITrouble(l.host, err)
	}
	return l.create(ctx, r)
}

func queuedReport(cause string) *contracts.Report {
	return &contracts.Report{
		State: contracts.Starting, Why: "queued: " + cmp.Or(plaintext.OneLine(cause, 1000), "waiting for its pod"),
		Execution: &contracts.Execution{ProgressState: contracts.ProgressQueued},
	}
}

func (r *Run) noteQueued(cause string) {
	report := queuedReport(cause)
	if seen := r.readSeen(); !r.Has(sentFile) && (seen.Trouble != "" || contracts.Value(seen.Report).Why != report.Why) {
		r.saveSeen(report, nil)
	}
}

// sending bounds the orders that a process packs and sends at once, which leaves connections for results and mail.
var sending = make(chan struct{}, 4)

// deliver sends the order to a pod that is up.
func (l podLink) deliver(ctx context.Context, r *Run, pod string) error {
	r.noteQueued("its pod is up, and is being sent its work")
	ctx, cancel := conn.AtLeast(ctx, conn.FinalReadTimeout)
	defer cancel()
	select {
	case sending <- struct{}{}:
		defer func() { <-sending }()
	case <-ctx.Done():
		return ctx.Err()
	}
	done, err := l.awaitHistory(ctx, r)
	if err != nil {
		return err
	}
	defer done()
	return r.whileUnsent(func() error {
		// Kubernetes may give a Job a second pod, which must not get the order too.
		if err := journal.WriteDurably(r.Path(podFile), []byte(pod)); err != nil {
			return err
		}
		c, err := conn.DialPod(ctx, l.host, l.cluster, pod, r.Meta.Home)
		if err != nil {
			return err
		}
		defer c.Close()
		if _, err = r.send(ctx, c); !r.Has(orderFile) {
			return nil // The pod has it, so whatever went wrong there is in its result.
		}
		return err
	})
}
