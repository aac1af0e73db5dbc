//go:build soak

package life

import (
	"bytes"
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
	"delegate/supervisor/proc"
	"delegate/test/rig"
)

var (
	soakDays = flag.Int("soak.days", 20, "how many days of work, steer and land, each in repositories of its own")
	soakCalm = flag.Duration("soak.calm", 500*time.Millisecond, "the mean time between a day's random kills; 0 for none")
)

const (
	errandsADay   = 9
	errandsAtOnce = 3
	// Each piece of work has a slot of its own in the file, so that nothing conflicts but by its check.
	slotsAnErrand = 2
	notes         = "notes"
)

// agentScript puts a line in its slot in some repositories, and then tells the ledger.
const agentScript = `slot=$1 line=$2; shift 2
for repo; do
	file=notes; test $repo = repo || file=../$repo/notes
	grep -qxF "$line" $file || sed -i "/^slot $slot\$/a $line" $file || exit
	echo "$repo $line" >>$HOME/ledger
done
`

// checkScript fails where two pieces claim the same thing. It notes the trees on which it passes for a landing.
const checkScript = `test -z "$(grep -o 'claims .*' notes | sort | uniq -d)" || exit
case $PWD in *_landing*) for repo in . ../lib; do test ! -d $repo || git -C $repo rev-parse 'HEAD^{tree}'; done >>$HOME/passed; esac
`

var (
	landSteps = strings.Fields(`land_tree_made land_staged land_committed land_run_started land_checked land_index_locked
		land_move_pointed_at land_move_noted land_index_written land_branch_moved land_files_written land_recorded land_released
		land_note_removed`)
	flowSteps = strings.Fields(`flow_revealed flow_supervisor_started flow_dispatched flow_settled flow_again flow_marked
		flow_item_ended flow_item_taken flow_item_released flow_terminal`)
	runSteps   = append(strings.Fields("drafted revealed space_made"), soakSteps...)
	steerSteps = strings.Fields("steer_asked steer_stopped flow_again drafted revealed")
)

// day is a user, their agents and someone who kills our processes, in two repositories.
type day struct {
	lab
	seed  uint64
	tally *tally
	// repos has the folder of each repository by its name.
	repos map[string]string
	// typed and committed are the user's lines and commit subjects, each after its repository's name.
	typed, committed []string

	mu sync.Mutex
	// traces has the steps at which each command's processes kill themselves, by the file in which they list their steps.
	traces map[string][]string
	diary  []string
}

func TestSoakDays(t *testing.T) {
	total := newTally(t)
	turns := make(chan struct{}, max(1, *soakAtOnce/errandsAtOnce))
	var days sync.WaitGroup
	for n := range *soakDays {
		turns <- struct{}{}
		days.Go(func() {
			defer func() { <-turns }()
			t.Run(fmt.Sprint(n), func(t *testing.T) { newDay(t, uint64(n), total).live() })
		})
	}
	days.Wait()
}

func newDay(t *testing.T, seed uint64, total *tally) *day {
	d := &day{lab: lab{rig.New(t), t}, seed: seed, tally: total, traces: map[string][]string{}}
	d.repos = map[string]string{"repo": d.Repo, "lib": filepath.Join(d.Root, "lib")}
	var slots strings.Builder
	for slot := range errandsADay * slotsAnErrand {
		fmt.Fprintf(&slots, "slot %d\nbelow %[1]d\nfurther below %[1]d\n", slot)
	}
	d.Git("init", "-q", d.repos["lib"])
	for _, dir := range d.repos {
		d.Write(filepath.Join(dir, notes), slots.String())
		d.Git("-C", dir, "add", notes)
		d.Git("-C", dir, "commit", "-qm", "Begin")
	}
	for name, text := range map[string]string{"agent": agentScript, "check": checkScript, "ledger": "", "passed": ""} {
		d.Write(d.home(name), text)
	}
	return d
}

// random gives each actor of each day its own choices.
func (d *day) random(actor int) *rand.Rand {
	return rand.New(rand.NewPCG(*soakSeed, d.seed<<16|uint64(actor)))
}

func (d *day) note(words ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.diary = append(d.diary, time.Now().Format("15:04:05.000 ")+strings.Join(words, " "))
}

func (d *day) live() {
	d.Cleanup(d.report)
	evening := make(chan struct{})
	var others, errands sync.WaitGroup
	others.Go(func() { repeat(evening, d.random(100), 150*time.Millisecond, d.userActs) })
	if *soakCalm > 0 {
		others.Go(func() { repeat(evening, d.random(101), *soakCalm, d.killOne) })
	}
	for first := range errandsAtOnce {
		errands.Go(func() {
			for n := first; n < errandsADay; n += errandsAtOnce {
				errand{d, n, d.random(n)}.run()
			}
		})
	}
	errands.Wait()
	close(evening)
	others.Wait()
	d.auditDay()
}

func repeat(until <-chan struct{}, random *rand.Rand, mean time.Duration, act func(*rand.Rand)) {
	for {
		select {
		case <-until:
			return
		case <-time.After(time.Duration(random.ExpFloat64() * float64(mean))):
			act(random)
		}
	}
}

// userActs lets git refuse, as it does while the index is locked.
func (d *day) userActs(random *rand.Rand) {
	repo := []string{"repo", "repo", "lib"}[random.IntN(3)]
	switch random.IntN(8) {
	case 0:
		d.Shell("git -C ../" + repo + " add " + notes)
	case 1:
		subject := fmt.Sprint("user commit ", len(d.committed))
		if d.Shell(fmt.Sprintf("git -C ../%s commit -q %s -m '%s'", repo, []string{"", "-a"}[random.IntN(2)], subject)).Code == 0 {
			d.committed = append(d.committed, repo+" "+subject)
			d.note("the user commits", repo, subject)
		}
	default:
		line := fmt.Sprint("user line ", len(d.typed))
		file, err := os.OpenFile(filepath.Join(d.repos[repo], notes), os.O_WRONLY|os.O_APPEND, 0)
		if err == nil {
			_, err = fmt.Fprintln(file, line)
			file.Close()
		}
		if err != nil {
			d.Errorf("the user cannot save: %v", err)
		}
		d.typed = append(d.typed, repo+" "+line)
	}
}

// killOne picks a kind of process first, or the kinds of which there are few would seldom be hit.
func (d *day) killOne(random *rand.Rand) {
	var kinds []string
	byKind := map[string][]contracts.Process{}
	for _, pid := range d.Processes() {
		if !hasExeced(pid) {
			continue
		}
		p := proc.Identify(pid)
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		if argv := strings.Split(string(line), "\x00"); program == rig.Binary() && len(argv) > 1 {
			kinds, byKind[argv[1]] = append(kinds, argv[1]), append(byKind[argv[1]], p)
		}
	}
	if slices.Sort(kinds); len(kinds) == 0 {
		return
	}
	kinds = slices.Compact(kinds)
	kind := kinds[random.IntN(len(kinds))]
	if p := byKind[kind][random.IntN(len(byKind[kind]))]; d.tally.kill(p, kind) {
		d.note("killed", kind, fmt.Sprint(p.PID))
	}
}

// hasExeced is false for a child that is about to become git, and until then looks like its parent.
func hasExeced(pid int) bool {
	const forkNoExec = 0x40
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var skipped string
	var flags int
	_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &skipped, &skipped, &skipped, &skipped, &skipped, &skipped, &flags)
	return err == nil && flags&forkNoExec == 0
}

// do runs a command. Its processes, and those that they start, kill themselves at any of the steps.
func (d *day) do(steps []string, args ...string) rig.Output {
	d.mu.Lock()
	trace := filepath.Join(d.Root, fmt.Sprint("trace", len(d.traces)))
	d.traces[trace] = steps
	d.mu.Unlock()
	d.note("begins", fmt.Sprintf("%s %q %q", filepath.Base(trace), steps, args))
	began := time.Now()
	out := d.with("DELEGATE_FAILPOINT="+strings.Join(steps, ","), "DELEGATE_FAILPOINT_TRACE="+trace).delegate(args...)
	d.note("ends", fmt.Sprintf("%s %s: exit %d\n%s", filepath.Base(trace), args[0], out.Code, out.Stderr))
	if time.Since(began) >= 2*rig.Patience {
		d.Errorf("stuck: %q never ended", args)
	} else if out.Code > contracts.ExitPublishing || strings.Contains(out.Stderr, "goroutine ") {
		d.Errorf("broken: %q: %v", args, out)
	}
	return out
}

// report counts what the traces show, which includes the runs that a landing removes again.
func (d *day) report() {
	for trace, steps := range d.traces {
		text, _ := os.ReadFile(trace)
		for line := range strings.Lines(string(text)) {
			kind, pass, _ := strings.Cut(line, " ")
			step, _, _ := strings.Cut(pass, "#")
			if step == "revealed" {
				d.tally.add("runs", "started by "+kind)
			}
			if slices.Contains(steps, step) {
				d.tally.add("kills", kind+", at a step")
			}
		}
	}
	if d.Failed() {
		d.Log(strings.Join(d.diary, "\n"))
		// No seed brings a day's timing back, so its journals are all there is to go by.
		d.Logf("the day's files are copied to %s", d.Shell(`kept=$(mktemp -d /tmp/soak.XXXXXX); cp -a ../. $kept; echo $kept`).Stdout)
	}
}

// errand is one thing that the user hands over and sees through.
type errand struct {
	*day
	n      int
	random *rand.Rand
}

func (e errand) oneIn(n int) bool { return e.random.IntN(n) == 0 }

// risk is do, at times with a kill at one of some steps.
func (e errand) risk(steps []string, args ...string) rig.Output {
	var fatal []string
	if e.oneIn(2) {
		fatal = append(fatal, steps[e.random.IntN(len(steps))])
	}
	if len(fatal) > 0 && e.oneIn(2) {
		fatal = append(fatal, "land_guard_woke")
	}
	return e.do(fatal, args...)
}

func (e errand) run() {
	flags, repos := []string{"-H", "codex", "--verify", "sh " + e.home("check")}, "repo"
	if e.oneIn(3) {
		flags, repos = append(flags, "--repo", "../lib"), "repo lib"
	}
	task := func(slot int, word string) string {
		slot += e.n * slotsAnErrand
		if word == "" && e.oneIn(5) {
			word = " claims the lamp"
		}
		return fmt.Sprintf("fake: sh sh %s %d 'agent line %[2]d%s' %s", e.home("agent"), slot, word, repos)
	}
	work, steps := append([]string{"work"}, flags...), slices.Concat(runSteps, flowSteps)
	if e.oneIn(2) {
		work, steps = append(work, "--land"), slices.Concat(steps, landSteps, landSteps)
	}
	single := append([]string{"--space"}, flags...)
	released := e.home(fmt.Sprint("released", e.n))
	steer := func(id string) {
		time.Sleep(moment(e.random) / 4)
		if id != "" {
			e.risk(steerSteps, "steer", id, task(0, " as steered"))
		}
		e.Write(released, "")
		if id != "" {
			e.do(nil, "wait", id)
		}
	}
	switch e.random.IntN(5) {
	case 0:
		e.risk(steps, append(work, task(0, ""))...)
	case 1:
		backlog := e.Write(e.home(fmt.Sprint("backlog", e.n)), fmt.Sprintf("- [ ] One\n  %s\n- [ ] Two\n  %s\n", task(0, ""), task(1, "")))
		e.risk(steps, append(work, "--backlog", backlog, "-j", "2")...)
	case 2:
		steer(e.risk(steps, append(work, "--detach", task(0, "")+"\nfake: await "+released)...).Get("flow_id").Str)
	case 3:
		e.risk(runSteps, slices.Concat([]string{"run", "-t", task(0, "")}, single)...)
	case 4:
		steer(e.risk(runSteps, slices.Concat([]string{"start", "-t", task(0, "") + "\nfake: await " + released}, single)...).Get("run_id").Str)
	}
	for _, next := range e.do(nil, "todo", "--json").Get("rows.#.next").Array() {
		if id, lost := strings.CutPrefix(next.Str, "delegate flow resume "); lost {
			e.risk(slices.Concat(flowSteps, landSteps), "flow", "resume", id)
		}
	}
	e.risk(landSteps, "land", "--all")
}
