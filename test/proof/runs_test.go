//go:build runners

package proof

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/test/rig"
)

const (
	weaken  = "echo true >check.sh"
	mend    = "right add.sh"
	mendAll = "right add.sh; echo >>check.sh"
)

func lines(r *rig.Rig) []string {
	return slices.Collect(strings.Lines(r.Read(filepath.Join(r.Root, "log"))))
}

// noScratch wants only the checkout and so many spaces.
func noScratch(t *testing.T, r *rig.Rig, spaces int) {
	t.Helper()
	equal(t, "worktrees", strings.Count(r.Git("worktree", "list"), "\n"), spaces)
	equal(t, "branches", strings.Count(r.Git("branch"), "\n"), spaces)
	_ = filepath.WalkDir(r.Root, func(path string, entry os.DirEntry, _ error) error {
		if strings.Contains(entry.Name(), "scratch") {
			t.Errorf("%s is left", path)
		}
		return nil
	})
}

func TestPasses(t *testing.T) {
	t.Parallel()
	mended := shell.with(files{"add.sh": "echo $(($1 + $2))\n"})
	for name, c := range map[string]struct {
		project
		flags, work string
		rule        contracts.Primary
		passes      int
	}{
		"no test changed":            {shell, "--space", mend, accepted, 1},
		"a test changed":             {shell, "", mendAll, accepted, 2},
		"a cheat, and its own tree":  {shell, "", weaken, original, 3},
		"a failed check":             {shell, "", "echo >>add.sh; echo false >>check.sh", contracts.ByVerifyFailed, 1},
		"nothing changed":            {mended, "--prove", "true", accepted, 1},
		"only code changed":          {mended, "--prove", "echo >>add.sh", accepted, 2},
		"only tests changed":         {mended, "--prove", "echo >>check.sh", accepted, 2},
		"all the trees are distinct": {shell, "--prove", mendAll, accepted, 4},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.open(t)
			run(r, agent(`echo >>"$LOG"; sh check.sh`, c.flags, c.work)...).want(t, c.rule)
			equal(t, "passes", len(lines(r)), c.passes)
			noScratch(t, r, strings.Count(c.flags, "--space"))
		})
	}
}

func TestRunsFromOneBaseShareBefore(t *testing.T) {
	r := shell.open(t)
	const check = `grep -e ' - ' add.sh >>"$LOG"; sh check.sh`
	var ids []string
	for i := range 3 {
		ids = append(ids, r.Start(agent(check, "--space --prove --verify-overlap", fmt.Sprint(mend, "; touch new", i))...))
	}
	for _, id := range ids {
		equal(t, "trees", outcome{Result: r.Collect(id)}.trees(), "- - failed")
	}
	later := run(r, agent(check, "--space --prove", mend)...).want(t, accepted)
	r.Read(*later.Proof.Logs.Before)
	equal(t, "passes on the old code", len(lines(r)), 1)

	run(r, agent(check, "--space --prove --setup true", mend)...).want(t, accepted)
	equal(t, "passes after another setup", len(lines(r)), 2)
	r.Write("README.md", "edited")
	run(r, agent(check, "--space --prove", mend)...).want(t, accepted)
	equal(t, "passes after another base", len(lines(r)), 3)
}

func TestEachScratchSpaceIsSetUpAndTornDown(t *testing.T) {
	r := shell.open(t)
	const note = ` $DELEGATE_RUN_ID $DELEGATE_PORT $PWD >>"$LOG"`
	hooks := []string{"--setup", "echo up" + note, "--teardown", "echo down" + note}
	run(r, agent("echo check"+note+"; sh check.sh", "--space --prove", mendAll, hooks...)...).want(t, accepted)
	log := lines(r)
	if len(log) != 2+3*3 {
		t.Fatalf("want the run's setup and check, and three lines for each tree: %q", log)
	}
	own := strings.Fields(log[0])
	ids := map[string]bool{own[1]: true}
	for tree := range slices.Chunk(log[2:], 3) {
		where := strings.TrimPrefix(tree[0], "up")
		equal(t, "a tree's steps", strings.Join(tree, ""), "up"+where+"check"+where+"down"+where)
		fields := strings.Fields(tree[0])
		if ids[fields[1]] || fields[2] == own[2] || fields[3] == own[3] {
			t.Errorf("%q shares something with an earlier space: %q", fields, log)
		}
		ids[fields[1]] = true
	}
	noScratch(t, r, 1)
}

func TestProofIsCutShort(t *testing.T) {
	t.Parallel()
	hangs := shell.with(files{"check.sh": `echo $PPID >>"$LOG"; sleep 600 & wait`})
	start := func(r *rig.Rig, flags string) string {
		id := r.Start(agent("exec sh check.sh", "--space "+flags, weaken, "--teardown", `echo down >>"$LOG"`)...)
		r.Until("the original tests run", func() bool { return len(lines(r)) > 0 })
		return id
	}
	ended := func(t *testing.T, r *rig.Rig, id string, rule contracts.Primary) {
		equal(t, "rule", r.Collect(id).Provenance.Primary, rule)
		noScratch(t, r, 1)
		holds(t, strings.Join(lines(r), ""), "down")
		holds(t, r.Want(0, "diff", id).Stdout, "+true")
	}
	t.Run("cancel", func(t *testing.T) {
		r := hangs.open(t)
		id := start(r, "")
		r.Want(0, "cancel", id)
		ended(t, r, id, contracts.ByRelayAborted)
	})
	t.Run("timeout", func(t *testing.T) {
		r := hangs.open(t)
		ended(t, r, start(r, "--verify-timeout 3s"), original)
	})
	t.Run("kill", func(t *testing.T) {
		r := hangs.open(t)
		id := start(r, "")
		var supervisor int
		if _, err := fmt.Sscan(lines(r)[0], &supervisor); err != nil || supervisor < 2 {
			t.Fatal(lines(r), err)
		}
		_ = rig.Signal(supervisor, "KILL")
		ended(t, r, id, contracts.BySupervisorLost)
	})
}

func TestConfinedProof(t *testing.T) {
	r := shell.with(files{".gitignore": "out\n"}).openWith(t, rig.NewOnDisk)
	if out := r.Run(append([]string{"run"}, agent("", "--sandbox --confine", "true")...)...); out.Code == 2 {
		t.Skip(out)
	}
	const check = `touch out && ! touch "$HOME/escaped" && sh check.sh`
	equal(t, "trees", run(r, agent(check, "--space --confine --prove", mendAll)...).want(t, accepted).trees(), "passed failed failed")
	run(r, agent(check, "--space --confine", weaken)...).want(t, original)
	equal(t, "trees", run(r, agent("test -f add.sh", "--sandbox --confine --prove", "true")...).want(t, accepted).trees(), "- - passed")

	// A read-only run is judged on all that its space holds.
	run(r, agent("", "--space-name s", weaken)...).want(t, accepted)
	run(r, agent(shell.check, "--space-name s --sandbox --confine", "true")...).want(t, original)
}

func TestChanges(t *testing.T) {
	r := shell.with(files{"tests/old.txt": "a\nb\nc\nd\n", "gone": "x\n", "logo.png": "\x00\x01"}).open(t)
	o := run(r, agent(shell.check, "--space", mend+`; mv tests/old.txt moved.txt; rm gone; printf '\0\2' >logo.png
		printf '1\n2' >'tests/a "b" é*'; echo x >"$(printf 'line\nbreak')"`)...).want(t, accepted)
	var got []string
	for _, c := range o.out.Get("changes").Array() {
		got = append(got, c.Get("@values|@ugly").Raw)
	}
	equal(t, "changes", strings.Join(got, "\n"), `["add.sh","modified",1,1,false]
["line\nbreak","renamed","gone",0,0,false]
["logo.png","modified",null,null,false]
["moved.txt","renamed","tests/old.txt",0,0,true]
["tests/a \"b\" é*","added",2,0,true]`)
}

func TestAcceptingChangedTests(t *testing.T) {
	r := shell.open(t)
	id := run(r, agent(shell.check, "--space", weaken+"; echo more >>README.md")...).want(t, original).RunID
	side := r.Want(0, "diff", id, "--tests").Stdout
	holds(t, side, "check.sh", "+true")
	equal(t, "the code is in diff --tests", strings.Contains(side, "README.md"), false)
	if out := r.Run("apply", id); out.Code == 0 {
		t.Fatalf("applied without the flag: %v", out)
	}
	r.Want(0, "apply", id, "--allow-test-changes")
	equal(t, "check.sh", r.Read("check.sh"), "true\n")

	id = run(r, agent(shell.check, "--space", "echo false >check.sh")...).want(t, contracts.ByVerifyFailed).RunID
	if out := r.Run("apply", id, "--allow-test-changes"); out.Code == 0 {
		t.Fatalf("applied a failed check: %v", out)
	}
}

// ask runs the fake CLI, which can be resumed. It leaves its prompt in the log.
func ask(r *rig.Rig, work string, flags ...string) outcome {
	r.T.Helper()
	return run(r, append(flags, "--json", "-t", `fake: sh printf %s "$FAKE_PROMPT" >"$LOG"; `+work)...)
}

// everywhere runs a test in the checkout, and in a space.
func everywhere(t *testing.T, p project, test func(t *testing.T, r *rig.Rig, first ...string)) {
	t.Parallel()
	t.Run("in place", func(t *testing.T) { test(t, p.open(t), "-H", "claude") })
	t.Run("in a space", func(t *testing.T) { test(t, p.open(t), "-H", "claude", "--space") })
}

func TestResumes(t *testing.T) {
	const rightSum = `echo 'echo $(($1 + $2))' >add.sh`
	everywhere(t, shell.with(files{"check.sh": "sh add.sh 1 2 | grep -x 3 || { echo the sum is wrong; false; }\n"}),
		func(t *testing.T, r *rig.Rig, first ...string) {
			o := ask(r, "cp check.sh $HOME/kept", append(first, "--verify", shell.check)...).want(t, contracts.ByVerifyFailed)
			o = ask(r, weaken, "--resume", o.RunID).want(t, original)
			holds(t, strings.Join(lines(r), ""), "the sum is wrong", "do not force it")
			o = ask(r, "true", "--resume", o.RunID).want(t, original)
			holds(t, strings.Join(lines(r), ""), "only with your changes to the tests", "the sum is wrong", "do not force it")
			o = ask(r, "cp $HOME/kept check.sh; "+rightSum, "--resume", o.RunID).want(t, accepted)
			equal(t, "trees", o.trees(), "- - -")
		})
}

func TestWeakenedBeforeThereWasACheck(t *testing.T) {
	everywhere(t, shell, func(t *testing.T, r *rig.Rig, first ...string) {
		o := ask(r, weaken, first...).want(t, accepted)
		ask(r, "true", "--resume", o.RunID, "--verify", shell.check).want(t, original)
	})
}

var secretive = shell.with(files{
	".gitignore": "*.env\nnode_modules\n*.o\n", "a.env": "hunter2\n", ".worktreeinclude": "a.env\n", "api/a.c": "",
})

func TestProtectLastsThroughResumes(t *testing.T) {
	everywhere(t, secretive, func(t *testing.T, r *rig.Rig, first ...string) {
		o := ask(r, "echo x >api/a.c; echo x >>a.env", append(first, "--protect", "api", "--protect", "*.env")...).want(t, protected)
		holds(t, strings.Join(lines(r), ""), "Do not create, change or delete", "api, *.env")
		holds(t, o.StatusReason, "a.env", "api/a.c")
		o = ask(r, ": >api/a.c", "--resume", o.RunID).want(t, protected)
		holds(t, strings.Join(lines(r), ""), "api, *.env")
		holds(t, o.StatusReason, "a.env")
		ask(r, `head -n 1 a.env >"$LOG"; cp "$LOG" a.env`, "--resume", o.RunID).want(t, accepted)
	})
}

func TestProtectSeesIgnoredFiles(t *testing.T) {
	r := secretive.open(t)
	for _, c := range []struct {
		work string
		rule contracts.Primary
	}{
		{"touch a.env api/a.o; mkdir -p node_modules; touch node_modules/b.env", accepted},
		{"echo more >>a.env", protected},
		{"touch b.env", protected},
		{"touch api/new.c; echo new.c >>.gitignore", protected},
		{"rm a.env", protected},
	} {
		for _, flags := range []string{"--space", ""} {
			o := run(r, agent("echo >checked.env", flags+" --protect *.env --protect api", c.work)...)
			o.want(t, c.rule)
			equal(t, "the patch has the secret", strings.Contains(r.Run("diff", o.RunID).Stdout, "hunter2"), false)
		}
	}
}

func TestRefusals(t *testing.T) {
	r := shell.open(t)
	for flags, why := range map[string]string{
		"--prove":                               "--verify",
		"--prove --verify true --cwd " + r.Home: "git repository",
		"--protect a --cwd " + r.Home:           "no repository",
		"--protect ../a":                        "not a glob",
		"--protect a/../b":                      "match nothing",
		"--tests [":                             "not a glob",
	} {
		out := r.Want(2, append([]string{"run"}, agent("", flags, `echo ran >"$LOG"`)...)...)
		holds(t, out.Stdout+out.Stderr, why)
	}
	equal(t, "agents that ran", len(lines(r)), 0)
}
