//go:build linux || windows

package life

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"delegate/contracts"
	"delegate/journal"
)

// The usual run of the matrix does some work, leaves a process, and has two
// checks, of which the first leaves one too.
const (
	work       = `echo once >>work.txt; (setsid sleep 600 >/dev/null 2>&1 &); : >~/worked`
	firstCheck = `(setsid sleep 600 >/dev/null 2>&1 &); test -s work.txt`
	lastCheck  = `: >~/checked`
)

func usual(k kind) []string { return k.args(work, "--verify", firstCheck, "--verify", lastCheck) }

// victim is a lab whose commands trace their steps, and die at one.
type victim struct {
	lab
	step string
}

func (l lab) dyingAt(step string) victim {
	return victim{l.with("DELEGATE_FAILPOINT="+step, "DELEGATE_FAILPOINT_TRACE="+l.home("trace"), "SERVICE_TOKEN="+secret), step}
}

// passes lists the steps that were traced, each as a value for DELEGATE_FAILPOINT.
func (v victim) passes() (steps []string) {
	trace, _ := os.ReadFile(v.home("trace"))
	for line := range strings.Lines(string(trace)) {
		_, step, _ := strings.Cut(strings.TrimSpace(line), " ")
		// A run's entry in the index has the run's name.
		if name, _, _ := strings.Cut(strings.TrimPrefix(step, "writing_"), "#"); name != step {
			if id, ok := journal.ParseID(name); ok {
				step = "writing_" + id.Kind + "-*"
			}
		}
		steps = append(steps, step)
	}
	return steps
}

func (v victim) died() bool {
	return slices.Contains(v.passes(), v.step) || slices.Contains(v.passes(), v.step+"#1")
}

// start returns no id if the run never appeared.
func (v victim) start(args []string) string {
	if id := v.delegate(append([]string{"start"}, args...)...).Get("run_id").String(); id != "" {
		return id
	}
	return v.Want(0, "list", "--json").Get("0.run_id").String()
}

// auditUsual adds to audit what is known of the usual run from outside.
func (l lab) auditUsual(id string) contracts.Result {
	l.Helper()
	worked := func() bool { return journal.Exists(filepath.Join(l.Repo, "work.txt")) }
	if id == "" {
		if worked() {
			l.Error("a run that never appeared did work")
		}
		return contracts.Result{}
	}
	result := l.audit(id)
	if worked() && (l.Read("work.txt") != "once\n" || result.Summary != answer || !slices.Equal(result.DirtyPathsChanged, []string{"work.txt"})) {
		l.Errorf("work was lost or repeated: summary %q, delta %q", result.Summary, result.DirtyPathsChanged)
	}
	if result.Status == contracts.Successful && (len(result.Verify) != 2 || !journal.Exists(l.home("worked")) || !journal.Exists(l.home("checked"))) {
		l.Errorf("a false success, with the checks %+v", result.Verify)
	}
	if len(l.entries(id, contracts.Checked)) == 2 && result.Status != contracts.Successful {
		l.Errorf("all was journalled, yet it is %s: %s", result.Status, result.StatusReason)
	}
	return result
}

// matrix records the steps at which a process was killed.
type matrix struct{ killed sync.Map }

// at runs one cell.
func (m *matrix) at(t *testing.T, step string, play func(l lab, v victim)) {
	t.Run(step, func(t *testing.T) {
		l := newLab(t)
		v := l.dyingAt(step)
		play(l, v)
		if name, _, _ := strings.Cut(step, "#"); v.died() {
			m.killed.Store(name, true)
		}
	})
}

// everywhere plays once to learn the steps, and then once with a kill at each.
func (m *matrix) everywhere(t *testing.T, name string, play func(l lab, v victim)) {
	t.Run(name, func(t *testing.T) {
		l := newLab(t)
		unharmed := l.dyingAt("nowhere")
		play(l, unharmed)
		if len(unharmed.passes()) == 0 {
			t.Fatal("no step was traced")
		}
		for _, step := range slices.Compact(slices.Sorted(slices.Values(unharmed.passes()))) {
			m.at(t, step, play)
		}
	})
}

func TestCrashMatrix(t *testing.T) {
	t.Parallel()
	var m matrix
	// A cleanup runs after every cell.
	t.Cleanup(func() {
		if run := os.Args; slices.ContainsFunc(run, func(arg string) bool { return strings.HasPrefix(arg, "-test.run=") && strings.Contains(arg, "/") }) {
			return
		}
		for _, step := range namedSteps(t) {
			if _, ok := m.killed.Load(step); !ok {
				t.Errorf("nothing was killed at the step %q; add a cell that reaches it", step)
			}
		}
	})
	for _, k := range []kind{agent, command} {
		m.everywhere(t, "start and supervisor of "+string(k), func(l lab, v victim) {
			if result := l.auditUsual(v.start(usual(k))); !v.died() && result.Status != contracts.Successful {
				l.Errorf("with no kill it is %s: %s", result.Status, result.StatusReason)
			}
		})
		for _, crash := range []string{"launched", "shell_started"} {
			m.everywhere(t, fmt.Sprintf("collector of %s after %s", k, crash), func(l lab, v victim) {
				id := l.With("DELEGATE_FAILPOINT="+crash, "SERVICE_TOKEN="+secret).Start(usual(k)...)
				v.delegate("collect", id, "--wait", "60")
				l.auditUsual(id)
				l.ends(id, contracts.Abandoned, contracts.BySupervisorLost)
			})
		}
	}
	m.everywhere(t, "canceller of an adrift run", func(l lab, v victim) {
		id, _ := l.adrift(agent, work, ":")
		v.delegate("cancel", id)
		l.audit(id)
		l.ends(id, contracts.Abandoned, contracts.ByRelayAborted)
	})
	m.everywhere(t, "prune", func(l lab, v victim) {
		for range 2 {
			l.Collect(l.Start(command.args(":")...))
		}
		v.delegate("prune", "--keep", "0", "--yes")
		for _, id := range l.Want(0, "list", "--json").Get("#.run_id").Array() {
			l.succeeds(id.String())
		}
		l.Want(0, "prune", "--keep", "0", "--yes")
		if left, _ := filepath.Glob(filepath.Join(l.Runs, "*exec*")); len(left) > 0 {
			l.Errorf("a second prune left %q", left)
		}
	})
	t.Run("side roads", m.sideRoads)
	t.Run("steers", m.steers)
}

// steers kills a steer, or the run that it starts. The message is heard all the same, and no change goes unrecorded.
func (m *matrix) steers(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"steer_asked", "told", "steered", "steer_stopped"} {
		m.at(t, step, func(l lab, v victim) {
			g := l.latch("go")
			args := agent.args(g.String())
			if step == "told" {
				args = agent.args(":", "--space", "--setup", g.String())
			}
			id := l.Start(args...)
			g.reached()
			v.delegate("steer", id, "fake: sh : >~/heard")
			if step != "steer_stopped" {
				g.open()
			}
			if result := l.Collect(id); result.Status != contracts.Successful || !journal.Exists(l.home("heard")) {
				l.Errorf("the message was lost, and the work is %s: %s", result.Status, result.StatusReason)
			}
		})
	}
	m.at(t, "space_joined", func(l lab, v victim) {
		id := l.Collect(l.Start(agent.args("echo one >work.txt", "--space")...)).RunID
		next := v.Want(0, "steer", id, "Go on").Get("run_id").Str
		if result := l.audit(next); result.Status == contracts.Successful {
			l.Error("a false success")
		}
		l.Has(l.Want(0, "diff", next, "--cumulative").Stdout, "+one")
	})
	m.at(t, "rewound", func(l lab, v victim) {
		id := l.Collect(l.Start(agent.args("echo one >work.txt", "--space")...)).RunID
		next := v.Want(0, "steer", id, "--rewind", "Begin again").Get("run_id").Str
		if result := l.audit(next); result.Status == contracts.Successful || !slices.Equal(result.DirtyPathsChanged, []string{"work.txt"}) {
			l.Errorf("it is %s, with the delta %q", result.Status, result.DirtyPathsChanged)
		}
		if kept := l.Want(0, "diff", id, "--attempt").Stdout; !strings.Contains(kept, "+one") {
			l.Errorf("what was set aside is lost: %q", kept)
		}
	})
}

// sideRoads reaches the steps that the usual run does not take.
func (m *matrix) sideRoads(t *testing.T) {
	t.Parallel()
	unsuccessful := func(l lab, id string) {
		if l.audit(id).Status == contracts.Successful {
			l.Error("a false success")
		}
	}
	// held keeps the run at work until its supervisor has died.
	held := func(script string, env ...string) func(lab, victim) {
		return func(l lab, v victim) {
			g := l.latch("go")
			id := v.With(env...).Start(agent.args(fmt.Sprintf("%s; %s", script, g))...)
			l.Until("the supervisor dies", v.died)
			g.open()
			unsuccessful(l, id)
			if got := l.Collect(id).Summary; got != answer {
				l.Errorf("recovered %q", got)
			}
		}
	}
	m.at(t, "heartbeat", held(":"))
	m.at(t, "writing_progress.json", held(":"))
	m.at(t, "output_capped", held(":", "DELEGATE_MAX_LOG_BYTES=10"))
	for _, step := range []string{"writing_checkpoint.json", "checkpointed", "freed"} {
		// Under the race detector, searching this flood for a secret takes 10 s of a core.
		m.at(t, step, held(`for i in $(seq 70); do truncate -s +1M /proc/$PPID/fd/1; echo >>/proc/$PPID/fd/1; done`, "DELEGATE_MAX_LOG_BYTES=10000", "SERVICE_TOKEN="))
	}
	m.at(t, "stop_requested", func(l lab, v victim) {
		id := v.Start(agent.args("sleep 600", "--timeout", "0.1")...)
		l.audit(id)
		l.ends(id, contracts.Abandoned, contracts.ByTimeout)
	})
	// The check passes only because the agent has emptied it.
	for _, step := range []string{"proof_due", "described", "scratch_made", "shell_started#2", "proved"} {
		m.at(t, step, func(l lab, v victim) {
			l.Write("test.sh", "false\n")
			unsuccessful(l, v.Start(agent.args(": >test.sh", "--verify", "sh test.sh")...))
			if trees, branches := l.Git("worktree", "list"), l.Git("branch"); strings.Contains(trees+branches, "\n") {
				l.Errorf("a scratch space is left:\n%s\n%s", trees, branches)
			}
		})
	}
	m.at(t, "scored", func(l lab, v victim) {
		result := l.audit(v.Start(agent.args("touch work.txt", "--space", "--verify", "true", "--score", "touch made; echo 7")...))
		if contracts.Value(result.Score) != 7 || journal.Exists(result.Space.Path+"/made") {
			l.Errorf("the score is %v, or what it wrote is left", result.Score)
		}
	})
	m.at(t, "writes_copied", func(l lab, v victim) {
		id := l.With("DELEGATE_FAILPOINT=checked").Start(agent.args(":", "--space", "--verify", "touch made")...)
		v.delegate("collect", id, "--wait", "60")
		result := l.audit(id)
		l.Want(0, "discard", id)
		if journal.Exists(result.Space.Path) || !journal.Exists(filepath.Join(l.Runs, id, journal.AfterSnapshotDir, "made")) {
			l.Error("the space is left, or what was written there is lost")
		}
	})
	m.at(t, "spawn_failed", func(l lab, v victim) {
		broken := l.Write(l.home("broken"), "#!/no/such/interpreter\n")
		l.must(os.Chmod(broken, 0o700))
		id := v.Start("-H", "exec", "--", broken)
		l.audit(id)
		l.ends(id, contracts.Failed, contracts.BySpawnError)
	})
	for step, setup := range map[string]string{"space_made": "true", "shell_started": "sleep 600", "setup_failed": "false", "space_entered": "true"} {
		m.at(t, step, func(l lab, v victim) {
			unsuccessful(l, v.Start(agent.args(":", "--space", "--setup", setup)...))
			// Only a space that was entered is whole.
			if trees := strings.Count(l.Git("worktree", "list", "--porcelain"), "worktree "); (trees == 2) != (step == "space_entered") {
				l.Errorf("there are %d work trees", trees)
			}
		})
	}
	for _, step := range []string{"checks_begun", "set_aside", "checks_ended"} {
		m.at(t, step, func(l lab, v victim) {
			l.Write(".gitignore", "*.local\n")
			result := l.audit(v.Start(agent.args("echo idea >notes.local", "--space", "--verify", "touch made")...))
			if l.Read(result.Space.Path+"/notes.local") != "idea\n" {
				l.Error("an ignored file was lost")
			}
			if result.Status == contracts.Successful && !slices.Equal(result.BroughtAlong, []string{"made"}) {
				l.Errorf("a success whose patch lacks what its check saw: %q", result.BroughtAlong)
			}
		})
	}
	m.at(t, "writing_output.json", func(l lab, v victim) {
		l.audit(v.Start(agent.args(":", "--output-schema", l.Write(l.home("schema"), `{"type":"object"}`))...))
	})
	for step, flags := range map[string][]string{"overlap": nil, "admitted": {"--queue"}} {
		m.at(t, step, func(l lab, v victim) {
			g := l.latch("go")
			first := l.Start(agent.args(g.String())...)
			g.reached()
			id := v.Start(agent.args(":", flags...)...)
			if flags == nil {
				l.Until("the supervisor dies", v.died)
			}
			g.open()
			unsuccessful(l, id)
			l.succeeds(first)
		})
	}
}

// namedSteps reads the steps from the source, so that a new one cannot be missed.
func namedSteps(t *testing.T) (steps []string) {
	named := regexp.MustCompile(`failpoint\.At\("(\w+)"\)|\bStep = "(\w+)"`)
	for _, pattern := range []string{"supervisor/local/*.go", "supervisor/local/*/*.go", "supervisor/run/steer/*.go", "journal/*.go", "contracts/entry.go"} {
		files, _ := filepath.Glob("../../" + pattern)
		if len(files) == 0 {
			t.Errorf("no source matches %s", pattern)
		}
		for _, file := range files {
			source, _ := os.ReadFile(file)
			for _, match := range named.FindAllStringSubmatch(string(source), -1) {
				steps = append(steps, match[1]+match[2])
			}
		}
	}
	// These two are written with the draft, and "drafted" follows them at once.
	return slices.DeleteFunc(steps, func(step string) bool { return step == string(contracts.Created) || step == string(contracts.Queued) })
}
