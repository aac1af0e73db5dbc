package land

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"delegate/journal"
	"delegate/test/rig"
)

var files = []string{"a", "b", "new"}

// moments are where the user gets a turn. An empty one lets them run beside the whole landing.
var moments = []string{
	"", "land_staged", "land_checked", "land_index_locked", "land_move_noted", "land_index_written", "land_branch_moved",
}

// race is a user and their agents in one repository. Everyone only ever adds lines, each unlike any other.
type race struct {
	*rig.Rig
	*rapid.T
	// written has the user's lines, and work the line of each run.
	written []string
	work    map[string]string
}

// insert returns a script that adds a line to a file.
func (r *race) insert(line string) string {
	file, at := rapid.SampledFrom(files).Draw(r.T, "file"), rapid.IntRange(0, 30).Draw(r.T, "at")
	return fmt.Sprintf(`touch %s; { head -n %d %[1]s; echo %[3]s; tail -n +%[4]d %[1]s; } >../next$$; mv ../next$$ %[1]s`, file, at, line, at+1)
}

// userActs lets git refuse, as it does while the index is locked.
func (r *race) userActs() {
	for range rapid.IntRange(1, 3).Draw(r.T, "acts") {
		script := rapid.SampledFrom([]string{
			"", "", "git add -A", "git add a", "git commit -qm user", "git commit -qam user", "git switch -q side", "git switch -q main",
		}).Draw(r.T, "act")
		if script == "" {
			r.written = append(r.written, fmt.Sprintf("user-%d-wrote", len(r.written)))
			script = r.insert(r.written[len(r.written)-1])
		}
		r.Shell(script)
	}
}

func (r *race) land(id string) {
	moment, hold := rapid.SampledFrom(moments).Draw(r.T, "moment"), filepath.Join(r.Root, "hold")
	cmd := r.With("DELEGATE_FAILPOINT="+moment+"=hold", "DELEGATE_FAILPOINT_HOLD="+hold).Command("land", id, "--branch", "main")
	var said bytes.Buffer
	cmd.Stdout, cmd.Stderr = &said, &said
	ended := make(chan struct{})
	go func() { _ = cmd.Run(); close(ended) }()
	over := func() bool {
		select {
		case <-ended:
			return true
		default:
			return false
		}
	}
	r.Until("it is held or over", func() bool { return moment == "" || over() || journal.Exists(hold) })
	r.userActs()
	r.Until("it is over", func() bool { os.Remove(hold); return over() })

	code, line := cmd.ProcessState.ExitCode(), r.work[id]
	r.Logf("%s", &said)
	onMain := strings.Count(r.Shell("git grep -h '' main").Stdout, line)
	if code < 0 || code > 1 || onMain != 1-code {
		r.Fatalf("it exited %d, and main has its line %d times", code, onMain)
	}
	if code == 1 && strings.Contains(r.Shell("cat a b; cat new").Stdout+r.Git("diff", "--cached"), line) {
		r.Fatalf("it was refused, yet the checkout has its line")
	}
	followed := code == 0 && r.Git("branch", "--show-current") == "main" && !strings.Contains(said.String(), "while the branch moved")
	if followed && strings.Contains(r.Git("diff", "HEAD")+r.Git("diff", "--cached"), "-"+line) {
		r.Fatalf("the checkout would revert what landed")
	}
}

func (r *race) checkNothingIsLostOrMixed() {
	kept := r.Shell("git grep -h '' main side; git grep -h --untracked ''").Stdout
	for _, line := range r.written {
		if !strings.Contains(kept, line) {
			r.Fatalf("%s is lost", line)
		}
	}
	for _, commit := range strings.Fields(r.Git("log", "--format=%H", "--grep=^Change", "main")) {
		changed := slices.DeleteFunc(strings.Split(r.Git("show", "--format=", "-U0", commit), "\n"), func(line string) bool {
			return !strings.ContainsAny(line[:1], "+-") || strings.HasPrefix(line, "+++") || strings.HasPrefix(line, "---")
		})
		if len(changed) != 1 || !strings.HasPrefix(changed[0], "+work-") {
			r.Fatalf("a landed commit has %q", changed)
		}
		if !strings.Contains(r.Read(r.Root+"/checked"), r.Git("rev-parse", commit+"^{tree}")) {
			r.Fatalf("the tree of %s was never checked", commit)
		}
	}
}

func TestLandingBesideAUserLosesAndMixesNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		r := &race{Rig: rig.New(t), T: rt, work: map[string]string{}}
		shell(r.Rig, "seq 30 >a; seq 31 60 >b; git add .; git commit -qm files; git branch side")
		for i := range 4 {
			line := fmt.Sprintf("work-%d-wrote", i)
			id := r.Start("-H", "exec", "--space", "--verify", "git rev-parse HEAD^{tree} >>"+r.Root+"/checked", "--", "sh", "-c", r.insert(line))
			r.Collect(id)
			r.work[id] = line
			r.userActs()
			r.land(id)
			r.checkNothingIsLostOrMixed()
		}
	})
}
