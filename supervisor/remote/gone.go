package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/kube"
	"delegate/supervisor/remote/pod/layout"
)

// ask goes to the API itself, since a watch may be behind what another process has done.
func (l podLink) ask(ctx context.Context, r *Run) (kube.Standing, error) {
	ctx, cancel := conn.AtLeast(ctx, conn.FinalReadTimeout)
	defer cancel()
	s, err := l.cluster.Ask(ctx, r.job())
	if err = cmp.Or(err, s.Trouble); err != nil {
		return s, conn.APITrouble(l.host, err)
	}
	return s, nil
}

// readerPatience is how long a command that does not wait gives a reader to come up.
const readerPatience = 30 * time.Second

// actGone is act for a run that was sent to a pod which seems to be there no more.
func (l podLink) actGone(ctx context.Context, r *Run, earlier kube.Standing, g goal) error {
	s, err := l.ask(ctx, r)
	switch {
	case err != nil:
		return err
	case s.Pod == r.pod() && s.Phase == kube.Up:
		return l.act(ctx, r, s, g)
	case s.Pod == r.pod() && s.Phase != kube.Ended:
		return conn.APITrouble(l.host, fmt.Errorf("the pod of %s is not running: %s", r.ID(), s.Cause))
	}
	r.noteCutOff(earlier)
	r.noteCutOff(s)
	if l.claim == "" {
		return r.endGone(s, "; with no claim, its work went with the pod", mayHaveRun)
	}
	if !r.Has(cutOffFile) && s.Phase == kube.Ended {
		r.saveCutOff(contracts.Entry{}) // It ended by itself, which the Job will soon no longer tell.
	}
	// Under a quota on Jobs, the reader needs this one's place.
	if err := l.dropJob(ctx, r); err != nil {
		return err
	}
	why := "its pod has gone, and a reader is being started to fetch its work from the claim"
	r.saveSeen(&contracts.Report{State: contracts.Running, Why: why}, nil)
	waiting, cancel := conn.AtLeast(ctx, readerPatience)
	defer cancel()
	if !g.wait {
		waiting, cancel = context.WithTimeout(waiting, readerPatience)
		defer cancel()
	}
	pod, done, err := l.cluster.Reader(waiting)
	if err != nil {
		return conn.APITrouble(l.host, fmt.Errorf("the work of %s is on the claim %s, but %w", r.ID(), l.claim, err))
	}
	defer done()
	return l.follow(ctx, r, pod, goal{collect: true, wait: true, asked: true, gone: true})
}

// noteCutOff keeps what the cluster says of a pod's end, which it soon forgets. A cause outranks a mere deletion.
func (r *Run) noteCutOff(s kube.Standing) {
	known := r.cutOff()
	if s.CutOff != "" && (!r.Has(cutOffFile) || known.Primary == contracts.ByPodDeleted && s.CutOff != known.Primary) {
		r.saveCutOff(contracts.Entry{Primary: s.CutOff, Detail: cmp.Or(plaintext.OneLine(s.Cause, 1000), "its pod was stopped")})
	}
}

func (r *Run) saveCutOff(e contracts.Entry) {
	e.T, e.Step = contracts.Now(), contracts.StopRequested
	_ = journal.Replace(r.Path(cutOffFile), e) // The result then names a deletion.
}

func (r *Run) cutOff() contracts.Entry {
	e, _ := journal.ReadJSON[contracts.Entry](r.Path(cutOffFile))
	return e
}

// endGone gives a result to a run of which nothing is left in its cluster.
func (r *Run) endGone(s kube.Standing, loss string, unknown bool) error {
	if r.Has(cancelFile) {
		return r.endHere(r.stopEntry("after its pod had gone"+loss), unknown)
	}
	why := r.cutOff()
	switch {
	case why.Primary != "":
	case s.Phase == kube.Ended && s.ExitCode == layout.ExitUnfetched:
		why.Detail = "its pod ended, for nobody fetched the result within the host's `keep`"
	case s.Phase == kube.Ended:
		why.Detail = "its pod ended: " + plaintext.OneLine(s.Cause, 1000)
	default:
		why.Detail = "its pod was deleted, or ended so long ago that the cluster no longer says how"
	}
	why.Step, why.Primary, why.Detail = contracts.StopRequested, cmp.Or(why.Primary, contracts.ByPodDeleted), why.Detail+loss
	return r.endHere(why, unknown)
}

// nameCutOff puts the cluster's cause in a fetched result and its journal. From inside, an eviction looks
// like any deletion, and a pod that was killed outright like a supervisor's death. Any other verdict stands.
func (r *Run) nameCutOff(in journal.Folder, result *contracts.Result, gone bool) error {
	why, was := r.cutOff(), result.Provenance.Primary
	if gone && !r.Has(cutOffFile) {
		why = contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByPodDeleted, Detail: "its pod was deleted"}
	}
	if !why.Primary.CutOff() || why.Primary == was || was != contracts.ByPodDeleted && was != contracts.BySupervisorLost {
		return nil
	}
	old, err := disk.ReadFile(in.Path(journal.JournalFile))
	if err != nil {
		return err
	}
	var named bytes.Buffer
	out := json.NewEncoder(&named)
	for line := range bytes.Lines(old) {
		var e contracts.Entry
		_ = json.Unmarshal(line, &e) // A line that is no entry is kept as it is.
		why.T = e.T
		switch {
		case e.Step == contracts.StopRequested && e.Primary.CutOff():
			_ = out.Encode(why)
		case e.Step == contracts.Terminal:
			if was == contracts.BySupervisorLost {
				_ = out.Encode(why)
			}
			e.Primary = why.Primary
			_ = out.Encode(e)
		default:
			named.Write(line)
		}
	}
	p := &result.Provenance
	others := slices.DeleteFunc(p.Evidence, func(line string) bool { return strings.HasPrefix(line, string(contracts.ByPodDeleted)+": ") })
	p.Primary, p.Evidence = why.Primary, append([]string{string(why.Primary) + ": " + why.Detail}, others...)
	result.StatusReason = why.Detail
	return os.WriteFile(in.Path(journal.JournalFile), named.Bytes(), journal.FileMode)
}
