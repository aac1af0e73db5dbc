//go:build soak

package life

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/test/rig"
)

var (
	soakSeed   = flag.Uint64("soak.seed", 1, "decides what is done to each run, and in each day")
	soakRuns   = flag.Int("soak.runs", 2000, "how many plain runs")
	soakAtOnce = flag.Int("soak.at-once", 12, "how many runs at a time")
)

// soaked is one run of the soak.
type soaked struct {
	lab
	id     string
	random *rand.Rand
	tally  *tally
	// release lets a run that is held go on.
	release func()
}

const (
	aborted = contracts.ByRelayAborted
	lost    = contracts.BySupervisorLost
	atAStep = "die at a step"
)

// mishaps befall a run. Each says how the run may then end, apart from as it would have.
var mishaps = []struct {
	name string
	do   func(soaked)
	may  []contracts.Primary
}{
	{"nothing", func(soaked) {}, nil},
	{atAStep, func(soaked) {}, []contracts.Primary{lost}},
	{"cancel", soaked.cancel, []contracts.Primary{aborted}},
	{"cancel twice at once", func(s soaked) {
		var other sync.WaitGroup
		other.Go(s.cancel)
		s.cancel()
		other.Wait()
	}, []contracts.Primary{aborted}},
	{"kill the CLI", func(s soaked) { s.strike(contracts.ChildStarted) }, []contracts.Primary{contracts.BySignal, contracts.BySpawnError}},
	{"kill the supervisor", func(s soaked) { s.strike(contracts.SupervisorStarted) }, []contracts.Primary{lost}},
	{"kill the supervisor and cancel", func(s soaked) { s.strike(contracts.SupervisorStarted); s.cancel() }, []contracts.Primary{lost, aborted}},
	{"kill the supervisor and collectors", func(s soaked) {
		s.strike(contracts.SupervisorStarted)
		s.release()
		for range 3 {
			collector := s.Command("collect", s.id, "--wait", "60")
			if collector.Start() == nil {
				kill := time.AfterFunc(moment(s.random), func() { _ = collector.Process.Kill() })
				_ = collector.Wait()
				if kill.Stop(); !collector.ProcessState.Exited() {
					s.tally.add("kills", "collect")
				}
			}
		}
	}, []contracts.Primary{lost}},
}

// Chance seldom finds these short moments.
var soakSteps = []string{
	"acknowledged", "git_baseline", "child_started", "launched", "child_exited", "swept", "writing_answer.txt", "output_read",
	"git_after", "shell_started", "checked", "terminal", "cleaned", "writing_result.json", "published",
}

// moment spreads evenly over orders of magnitude, from 1 ms to 2 s, so that early
// and late steps are both hit however busy the machine is.
func moment(random *rand.Rand) time.Duration {
	return time.Duration(float64(time.Millisecond<<random.IntN(11)) * (1 + random.Float64()))
}

func (s soaked) cancel() {
	// Exit 7 asks to try again.
	out := s.delegate("cancel", s.id)
	for tries := 0; out.Code == contracts.ExitPublishing && tries < 10; tries++ {
		out = s.delegate("cancel", s.id)
	}
	if out.Code != 0 {
		s.Errorf("cancel %s: %v", s.id, out)
	}
}

// strike kills the process that a step names.
func (s soaked) strike(step contracts.Step) {
	for _, e := range s.entries(s.id, step) {
		s.tally.kill(e.Process, "the process of "+string(step))
	}
}

func TestSoakRuns(t *testing.T) {
	l, total := newLab(t), newTally(t)
	// Runs share a checkout a few at a time, as they would in use.
	var repos []string
	for i := range *soakAtOnce/4 + 1 {
		repos = append(repos, filepath.Join(l.Root, fmt.Sprint("clone", i)))
		l.Git("clone", "-q", ".", repos[i])
	}
	next := make(chan int)
	var all, firstWave sync.WaitGroup
	firstWave.Add(min(*soakAtOnce, *soakRuns))
	for range *soakAtOnce {
		all.Go(func() {
			for n := range next {
				total.add("runs", soakOne(l, total, n, repos[n%len(repos)], &firstWave))
			}
		})
	}
	for n := range *soakRuns {
		next <- n
	}
	close(next)
	all.Wait()

	states := l.Want(0, "list", "--json").Get(`#(state=="done")#`).Array()
	if len(states) != *soakRuns {
		t.Errorf("%d of %d runs are done", len(states), *soakRuns)
	}
}

// soakOne takes a run to a latch, in its CLI or in its check, and has a mishap
// befall it there or at a random moment after its release. The first wave waits
// at its latches until all of it is running.
func soakOne(l lab, total *tally, n int, repo string, firstWave *sync.WaitGroup) (ending string) {
	random := rand.New(rand.NewPCG(*soakSeed, uint64(n)))
	k, mishap := []kind{agent, command}[random.IntN(2)], mishaps[random.IntN(len(mishaps))]
	fails, racing := random.IntN(5) == 0, random.IntN(2) == 0
	inCheck := !fails && random.IntN(4) == 0
	file, checked := fmt.Sprint("work", n), l.home(fmt.Sprint("checked", n))

	g := l.latch(fmt.Sprint("latch", n))
	// Open for reading too, it takes a release whether or not the script is alive.
	fifo, err := os.OpenFile(g.path, os.O_RDWR, 0)
	l.must(err)
	defer fifo.Close()
	script, check := fmt.Sprintf("(setsid sleep 600 >/dev/null 2>&1 &); echo once >>%s", file), ": >"+checked
	if inCheck {
		check = g.String() + "; " + check
	} else {
		script += "; " + g.String()
	}
	if fails {
		script += "; exit 3"
	}
	starter, step, trace := l, "", l.home(fmt.Sprint("trace", n))
	if mishap.name == atAStep {
		step = soakSteps[random.IntN(len(soakSteps))]
		starter = l.with("DELEGATE_FAILPOINT="+step, "DELEGATE_FAILPOINT_TRACE="+trace)
	}
	// A check that is held must not have the turn for which the others wait.
	args := k.args(script, "--cwd", repo, "--verify", check, fmt.Sprint("--verify-overlap=", inCheck))
	out := starter.delegate(append([]string{"start"}, args...)...)
	s := soaked{l, out.Get("run_id").String(), random, total, func() { _, _ = fifo.WriteString("\n") }}
	ready := out.Code == 0 && (mishap.name == atAStep || rig.Eventually(rig.Patience, func() bool { return journal.Exists(g.path + ".reached") }))
	if n < *soakAtOnce {
		firstWave.Done()
		firstWave.Wait()
	}
	if !ready {
		l.Errorf("run %d did not get to work: %v", n, out)
		return "not started"
	}
	if racing {
		s.release()
		time.Sleep(moment(random) / 8)
	}
	mishap.do(s)
	s.release()

	result := l.audit(s.id)
	passed, _ := os.ReadFile(trace)
	for range strings.Count(string(passed), " "+step+"#") {
		total.add("kills", "at a step")
	}
	primary, succeeded := result.Provenance.Primary, result.Status == contracts.Successful
	work, err := os.ReadFile(filepath.Join(repo, file))
	natural := fails && primary == contracts.ByExitCode && !succeeded || !fails && succeeded
	mayMiss := racing || mishap.may == nil || mishap.name == atAStep || inCheck && mishap.name == "kill the CLI"
	switch {
	case (!natural || !mayMiss) && !slices.Contains(mishap.may, primary):
		l.Errorf("run %d, %s, after %q: %s/%s: %s", n, s.id, mishap.name, result.Status, primary, result.StatusReason)
	case succeeded && (string(work) != "once\n" || result.Summary != answer || !journal.Exists(checked)):
		l.Errorf("run %d, %s: a false success", n, s.id)
	case err == nil && !slices.Contains(result.DirtyPathsChanged, file):
		l.Errorf("run %d, %s, after %q: its work is not in the delta %q", n, s.id, mishap.name, result.DirtyPathsChanged)
	}
	return fmt.Sprintf("%s: %s", mishap.name, cmp.Or(map[bool]string{true: "its own ending"}[natural], string(primary)))
}
