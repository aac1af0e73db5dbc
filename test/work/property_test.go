package work

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"delegate/test/rig"
)

func TestMain(m *testing.M) {
	// The property is seeded and quick unless a flag says otherwise.
	for name, value := range map[string]string{"seed": "1", "checks": "3", "steps": "30", "nofailfile": "true", "shrinktime": "1s"} {
		_ = flag.Set("rapid."+name, value)
	}
	rig.Main(m)
}

var files = []string{"a", "b", "new", "d/c"}

// day is a user and their agents in one repository. The user only ever adds lines, each unlike any other.
type day struct {
	*rig.Rig
	written, runs []string
	// tried has the runs of which an apply has begun.
	tried []string
}

func (d *day) userWrites(t *rapid.T) {
	name, line := rapid.SampledFrom(files).Draw(t, "file"), fmt.Sprintf("user-%d-wrote\n", len(d.written))
	text, _ := os.ReadFile(filepath.Join(d.Repo, name))
	lines := strings.SplitAfter(string(text), "\n")
	d.Write(name, strings.Join(slices.Insert(lines, rapid.IntRange(0, len(lines)-1).Draw(t, "at"), line), ""))
	d.written = append(d.written, line)
}

func (d *day) userCommits(*rapid.T) {
	d.Git("add", "-A")
	d.Git("commit", "-q", "--allow-empty", "-m", "mine")
}

func (d *day) agentWorks(t *rapid.T) {
	edit := rapid.SampledFrom([]string{`echo agent >>$f`, `echo agent >$f`, `rm -f $f`, `sed -i /user/d $f`, `sed -i 1s/^/x/ $f`, `git checkout -q .`, `git clean -fdq`})
	script := "mkdir -p d; touch z" + fmt.Sprint(len(d.runs))
	for range rapid.IntRange(1, 4).Draw(t, "edits") {
		script += "; f=" + rapid.SampledFrom(files).Draw(t, "file") + "; " + edit.Draw(t, "edit")
	}
	d.runs = append(d.runs, d.Want(0, "run", "--json", "-H", "exec", "--space", "--", "sh", "-c", script+"; true").Get("run_id").Str)
}

// reverts reports whether a forced revert changed any file.
func (d *day) reverts(id string) bool {
	out := d.Run("apply", id, "--revert", "--force", "--json")
	return out.Code == 0 && out.Get("changed.#").Int() > 0
}

// command applies, undoes or reverts some work, and may be killed after any file.
func (d *day) command(flags ...string) func(*rapid.T) {
	return func(t *rapid.T) {
		ids := d.runs
		if len(flags) > 0 && flags[0] != "--force" {
			ids = d.tried
		}
		if len(ids) == 0 {
			t.Skip("there is no such work yet")
		}
		id, kill := rapid.SampledFrom(ids).Draw(t, "id"), rapid.SampledFrom([]int{0, 0, 1, 2}).Draw(t, "kill")
		before, uncommitted := d.tree(), d.missing(d.history())
		out := d.With(fmt.Sprint("DELEGATE_FAILPOINT=file_written#", kill)).Run(append([]string{"apply", id, "--json"}, flags...)...)
		t.Logf("apply %s %q: %v", id, flags, out)
		if out.Code > 2 {
			t.Fatalf("it failed: %v", out)
		} else if out.Code > 0 && d.tree() != before && !strings.Contains(out.Stderr, "killed") {
			t.Fatalf("it exited %d, yet changed the tree", out.Code)
		}
		// An undo or a revert takes nothing of the user's out of their files.
		if now := d.tree(); len(flags) > 0 && flags[0] != "--force" && out.Code == 0 {
			for _, line := range uncommitted {
				if strings.Contains(before, line) && !strings.Contains(now, line) {
					t.Fatalf("it removed %q", line)
				}
			}
		}
		if !slices.Contains(d.tried, id) {
			d.tried = append(d.tried, id)
		}
	}
}

func (d *day) prune(*rapid.T) { d.Want(0, "prune", "--keep", "0", "--older-than", "0", "--yes") }

func (d *day) tree() string {
	var all strings.Builder
	_ = fs.WalkDir(os.DirFS(d.Repo), ".", func(name string, entry fs.DirEntry, _ error) error {
		if name == ".git" {
			return fs.SkipDir
		} else if entry != nil && !entry.IsDir() {
			all.WriteString(name + ":\n" + d.Read(name))
		}
		return nil
	})
	return all.String()
}

func (d *day) history() string { return d.Git("log", "-p") + "\n" }

func (d *day) missing(text string) []string {
	return slices.DeleteFunc(slices.Clone(d.written), func(line string) bool { return strings.Contains(text, line) })
}

func TestNothingThatTheUserWroteIsEverBeyondRecovery(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		d := &day{Rig: rig.New(t)}
		for _, name := range []string{"a", "b", "d/c"} {
			d.Write(name, "1\n2\n3\n4\n5\n6\n7\n8\n")
		}
		d.userCommits(rt)
		d.userWrites(rt)
		d.agentWorks(rt)
		rt.Repeat(map[string]func(*rapid.T){
			"user writes": d.userWrites, "user writes more": d.userWrites, "user commits": d.userCommits, "agent works": d.agentWorks,
			"apply": d.command(), "apply --force": d.command("--force"), "apply --force again": d.command("--force"),
			"undo": d.command("--undo"), "revert": d.command("--revert"), "prune": d.prune,
		})

		// With every space and run gone, git and `apply --revert` are all that is left to recover with.
		for _, space := range d.Want(0, "space", "list", "--json").Get("#.name").Array() {
			d.Want(0, "space", "release", space.Str, "--force")
		}
		d.prune(rt)
		seen := d.history() + d.tree()
		for _, id := range slices.Backward(d.tried) {
			for len(d.missing(seen)) > 0 && d.reverts(id) {
				seen += d.tree()
			}
		}
		if lost := d.missing(seen); len(lost) > 0 {
			rt.Fatalf("lost %q", lost)
		}
	})
}
