package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/test/rig"
)

func TestARunGoesThereAndItsWorkComesHome(t *testing.T) {
	l := newLab(t)
	l.Write("sub/kept.txt", "committed\n")
	l.Write("gone.txt", "x\n")
	l.Write(".gitignore", ".env\n")
	l.Git("add", ".")
	l.Git("commit", "-qm", "More")
	l.Git("rm", "-q", "gone.txt")
	l.Write("sub/kept.txt", "edited\n")
	l.Write("sub/new.txt", "untracked\n")
	l.Write(".env", "ignored\n")
	before := l.Git("status", "--porcelain") + l.Git("for-each-ref") + l.Git("count-objects")

	id := l.there("sh test ! -e ../gone.txt && test ! -e ../.env && cat kept.txt new.txt > seen.txt && git log --format=%s >> seen.txt\nsay the answer",
		"--cwd", "sub", "--verify", "echo checked")
	result, folder := l.Collect(id), filepath.Join(l.Runs, id)
	l.Same("the result", []any{result.Status, *result.Host, *result.Checkout, result.DirtyPathsChanged, result.Artifacts.Dir},
		[]any{"successful", "build", l.Repo, []string{"sub/seen.txt"}, folder})
	l.Has(result.Cwd, l.host.Home)
	l.Same("the repository", l.Git("status", "--porcelain")+l.Git("for-each-ref")+l.Git("count-objects"), before)

	l.down()
	l.Same("the check's log", result.Verify[0].Log+l.Read(result.Verify[0].Log), folder+"/verify-1.logchecked\n")
	l.Has(l.Want(0, "collect", id).Stdout, "Host", "build")
	l.Has(l.Want(0, "collect", id, "--answer").Stdout, "the answer")
	l.Has(l.Want(0, "logs", id).Stdout, "the answer")
	l.Has(l.Want(0, "diff", id).Stdout, "+untracked")
	l.Same("the status", l.Want(0, "status", id).Get("[state,host]"), `["done","build"]`)
	l.Same("the list", l.Want(0, "list", "--here", "--json").Get("0.host"), "build")
	l.Want(0, "apply", id)
	l.Same("the work", l.Read("sub/seen.txt"), "edited\nuntracked\nMore\nBegin\n")
}

func TestStartWarnsOfWhatStaysAtHome(t *testing.T) {
	l := newLab(t)
	older := l.older()
	for _, c := range []struct{ file, warning string }{{".worktreeinclude", "names do not travel"}, {".gitmodules", "submodules and your work"}} {
		l.Same("a warning before "+c.file, strings.Contains(older.Want(0, append([]string{"run"}, task("say x")...)...).Stderr, c.warning), false)
		l.Write(c.file, "")
		l.Has(older.Want(0, append([]string{"run"}, task("say x")...)...).Stderr, c.warning)
	}
}

func TestNothingOfARunEntersTheHostsCommandLineOrEnvironment(t *testing.T) {
	l := newLab(t)
	const secret, words = "tok-7f3a9c41d2e85b60", "marker $(touch pwned) `touch pwned` '; touch pwned"
	home := l.With("SERVICE_TOKEN=" + secret)
	id := home.Start(task("sh env > env.txt\nsay "+words, "--constraint", words)...)
	l.Has(home.Collect(id).Summary, words)
	l.Want(0, "apply", id)
	logins := l.Read(l.onHost("logins"))
	for line := range strings.Lines(logins) {
		if strings.HasPrefix(line, "command: ") {
			l.Same("the command", line, "command: delegate __serve\n")
		}
	}
	for _, text := range []string{secret, "marker", l.Root + "/", id} {
		if strings.Contains(logins, text) {
			t.Errorf("%q reached the login:\n%s", text, logins)
		}
	}
	if env := l.Read("env.txt"); strings.Contains(env, secret) || strings.Contains(env, l.Root+"/") || exists(filepath.Join(l.host.Home, "pwned")) {
		t.Errorf("something of home's reached the agent:\n%s", env)
	}
}

func TestAResumeFindsTheHostAndInherits(t *testing.T) {
	l := newLab(t)
	schema := l.Write(filepath.Join(l.Root, "schema.json"), `{"type":"object"}`)
	first := l.there("sh echo 1 > one.txt", "--verify", "test -e one.txt", "--output-schema", schema)
	l.host.Want(0, "wait", first)
	l.Has(l.Want(2, "start", "--resume", first, "--on", "other", "-t", "x").Stderr, "its session is on build")
	second := l.Start("--resume", first, "-t", "fake: sh cat one.txt > two.txt", "--output-schema", "")
	result := l.Collect(second)
	l.Same("the resume", []any{result.Status, *result.ParentRunID, *result.Host, len(result.Verify), result.HasOutput()}, []any{"successful", first, "build", 1, false})
	l.Same("the parent's output", l.Collect(first).Artifacts.Output != nil, true)
	l.down()
	l.Same("its own patch", l.Want(0, "diff", second, "--json").Get("paths|@ugly"), `["two.txt"]`)
	l.Want(0, "apply", second)
	l.Same("the work", l.Read("one.txt")+l.Read("two.txt"), "1\n1\n")
}

func TestEveryKindOfCloneTravels(t *testing.T) {
	for name, clone := range map[string][]string{
		"shallow": {"clone", "-q", "--depth=1"}, "partial": {"clone", "-q", "--filter=blob:none"}, "sha256": nil, "worktree": nil,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			dir := filepath.Join(l.Root, "clone")
			l.Write("README.md", "second\n")
			l.Git("commit", "-qam", "Second")
			l.Git("config", "uploadpack.allowFilter", "true")
			switch name {
			case "sha256":
				l.Git("init", "-q", "--object-format=sha256", dir)
			case "worktree":
				l.Git("worktree", "add", "-q", dir)
			default:
				l.Git(append(clone, "file://"+l.Repo, dir)...)
			}
			for i, text := range []string{"a", "b", "c"} {
				if i == 2 && name == "shallow" {
					l.Git("-C", dir, "fetch", "-q", "--unshallow")
				}
				l.Write(filepath.Join(dir, "file"), text)
				l.Git("-C", dir, "add", "file")
				l.Git("-C", dir, "commit", "-qm", text)
				id := l.there("sh git fsck --connectivity-only && git log >/dev/null && cp file copy-"+text, "--cwd", dir)
				l.Same("the status", l.Collect(id).Status, contracts.Successful)
				l.Want(0, "apply", id)
				l.Same("the copy", l.Read(filepath.Join(dir, "copy-"+text)), text)
			}
		})
	}
}

func TestBaseStartsClean(t *testing.T) {
	l := newLab(t)
	l.Write("README.md", "dirty\n")
	id := l.there("sh cp README.md copy", "--base", "HEAD")
	l.Collect(id)
	l.Has(l.Want(0, "diff", id).Stdout, "+# Scratch")
}

func TestAFileTooLargeForAPatchComesHome(t *testing.T) {
	l := newLab(t)
	id := l.there("sh head -c 67108865 /dev/zero > big")
	l.Collect(id)
	l.down()
	l.Same("its removal there", os.RemoveAll(l.Collect(id).Space.Path), nil)
	l.Want(0, "apply", id)
	if info, err := os.Stat(filepath.Join(l.Repo, "big")); err != nil || info.Size() != 67108865 {
		t.Fatal(info, err)
	}
}

func TestAHostThatDoesNotAnswer(t *testing.T) {
	l := newLab(t)
	id := l.there(l.held())
	l.UntilStatus(id, "state", "running")
	l.Want(3, "collect", id)
	l.Want(3, "wait", id, "--timeout", "0.2")
	l.down()
	l.Same("the state", l.Want(0, "status", id).Get("state"), "unreachable")
	l.Same("the list", l.Want(0, "list", "--json").Get("0.state"), "unreachable")
	l.Has(l.Want(6, "collect", id).Stderr, "unreachable", "delegate wait "+id)
	l.Want(6, "wait", id, "--timeout", "0.3")
	l.Want(6, "diff", id)
	l.Want(6, "doctor", "--on", "build")
	l.Has(l.Want(6, append([]string{"start"}, task("say no")...)...).Stderr, "nothing was started")
	l.Want(0, "prune", "--keep", "0", "--yes")
	l.Same("the only run", l.onlyRun(), id)

	wait := l.Background("wait", id)
	l.letGo()
	l.host.Want(0, "wait", id)
	l.Has(l.host.Want(0, "prune", "--keep", "0", "--yes").Stdout, "has not collected it")
	l.up()
	l.Same("the wait", wait().Code, 0)
	l.wantOneLaunch()
}

func TestCancel(t *testing.T) {
	l := newLab(t)
	now, later, never := l.there("hang"), l.there("hang"), l.there("hang")
	l.Same("the cancel", l.Want(0, "cancel", now, "--json").Get("provenance"), "relay_aborted")
	l.down()
	l.Has(l.Want(6, "cancel", later).Stderr, "--force")
	l.Want(0, "cancel", never, "--force")
	l.Has(l.Collect(never).ContainmentEvidence, "unknown")
	l.Has(l.Want(2, "diff", never).Stderr, "given up")
	l.up()
	l.Same("the cancel that waited", l.Collect(later).Provenance.Primary, contracts.ByRelayAborted)
	l.host.Want(0, "cancel", never)
}

func TestCancellingACallerReachesTheHost(t *testing.T) {
	l := newLab(t)
	note := filepath.Join(l.Root, "nested")
	outer := l.Start("-H", "claude", "-t", "fake: sh delegate start --on build -H exec -- sleep 600 > "+note+".tmp && mv "+note+".tmp "+note+"\nfake: hang")
	l.UntilFile(note)
	l.Want(0, "cancel", outer)
	l.Same("the host's run", l.host.Want(0, "list", "--json").Get("0.provenance"), "relay_aborted")
	nested := l.Collect(l.host.Want(0, "list", "--json").Get("0.run_id").Str)
	l.Same("its lineage", []any{*nested.CallerRunID, *nested.Depth}, []any{outer, 2})
}

func TestAKilledCommandNeverRunsATaskTwice(t *testing.T) {
	for _, point := range []string{"remote_created", "remote_sending", "remote_sent", "remote_fetched"} {
		t.Run(point, func(t *testing.T) {
			l := newLab(t)
			l.letGo()
			l.With("DELEGATE_FAILPOINT="+point).Want(-1, append([]string{"run"}, task(l.held())...)...)
			id := l.onlyRun()
			first, second := l.Background("wait", id), l.Background("wait", id)
			l.Same("the waits", []int{first().Code, second().Code}, []int{0, 0})
			l.wantOneLaunch()
			l.Has(l.Want(0, "diff", id).Stdout, "+done")
		})
	}
}

func TestAStartWithNoReplyIsSettledOnce(t *testing.T) {
	for _, point := range []string{"serve_unloaded", "serve_started"} {
		t.Run(point, func(t *testing.T) {
			l := newLab(t)
			l.letGo()
			l.profile("export DELEGATE_FAILPOINT=" + point)
			out := l.Want(6, append([]string{"start"}, task(l.held())...)...)
			id := out.Get("run_id").Str
			l.Has(out.Stderr, "delegate wait "+id)
			l.profile("")
			l.Want(0, "wait", id)
			l.wantOneLaunch()
		})
	}
}

func TestRefusalsLeaveNothing(t *testing.T) {
	l := newLab(t)
	refused := func(want string, out interface{ String() string }) { l.Has(out.String(), "exit 2", want) }
	start := func(flags ...string) []string { return append([]string{"start"}, task("say x", flags...)...) }
	refused("starts with -", l.Run(start("--on=-oProxyCommand=false")...))
	refused("starts with -", l.Run("doctor", "--on=me@-x"))
	refused("is not a host", l.Run(start("--on", "a b")...))
	refused("git repository", l.Run(start("--cwd", l.Home)...))
	refused("names no commit", l.Run(start("--base", "nowhere")...))
	refused("not UTF-8", l.Run(start("--verify", "\xff")...))
	refused("--timeout is 0", l.Run(start("--timeout", "0")...))
	l.Same("logins so far", exists(l.onHost("logins")), false)
	refused("on build: --branch", l.Run(start("--branch", "a..b")...))
	refused("DELEGATE_REMOTE_BIN", l.With("DELEGATE_REMOTE_BIN=/no such/delegate").Run(start()...))
	refused("lacks --verify", l.filtered(`s/"option:verify",//`).Run(start("--verify", "true")...))
	refused("speaks protocol 2", l.filtered(`s/"protocol":1/"protocol":2/`).Run(start()...))
	l.profile("export DELEGATE_BIN_CLAUDE=/nowhere")
	refused("on build:", l.Run(start()...))
	l.Same("the runs", l.Want(0, "list").Stdout+l.host.Want(0, "list").Stdout, "")
}

func TestWhatComesBackIsChecked(t *testing.T) {
	l := newLab(t)
	id := l.there("sh echo x > aa_bb.txt")
	l.host.Want(0, "wait", id)
	// Each edit keeps the length, so that the frames stay whole.
	for _, c := range []struct {
		edit, want string
		code       int
	}{
		{`s/"name":"prompt.txt"/"name":"..\/pwned"/`, "offers the file", 6},
		{`s/"name":"prompt.txt","size":[0-9]*/"name":"prompt.txt","size":900000000000000/`, "no room", 9},
		{`s/"state":"done"/"state":"fine"/`, "protocol", 6},
		{`s/result.v2/result.v9/`, "does not know", 8},
		{`s/"run_id": "c/"run_id": "x/`, "another run's", 9},
		{`s/"status": "successful"/"status": "wonderful!"/`, "no known status", 9},
		{`s/"path":"aa_bb.txt"/"path":"..\/bb.txt"/`, "outside the work tree", 9},
		{`s/"path":"aa_bb.txt"/"path":"zz_bb.txt"/`, "does not list", 9},
		{`s/^    "aa_bb.txt"/    "..\/bb.txt"/`, "repository that was not sent", 9},
		{`s/^x$/y/`, "content is gone", 9},
	} {
		l.Has(l.filtered(c.edit).Want(c.code, "collect", id).Stderr, c.want)
		l.Same("a result", exists(filepath.Join(l.Runs, id, "result.json")), false)
	}
	l.Same("the result", l.Collect(id).Status, contracts.Successful)
}

func TestAPatchThatNamesAnotherRepositoryStaysOnItsHost(t *testing.T) {
	l := newLab(t)
	id := l.there("sh echo x > file")
	l.host.Want(0, "wait", id)
	store := filepath.Join(l.host.Runs, id, "git")
	set, err := change.Load(store)
	if err == nil {
		err = set.With("../lib", change.Set{}).Save(store)
	}
	if err != nil {
		t.Fatal(err)
	}
	l.Has(l.Want(9, "collect", id).Stderr, "repository that was not sent")
}

func TestARunWhoseSupervisorDiesThereIsRecovered(t *testing.T) {
	l := newLab(t)
	l.profile("export DELEGATE_FAILPOINT=child_exited")
	id := l.there("sh echo x > a.txt")
	l.UntilStatus(id, "state", "lost")
	result := l.Collect(id)
	l.Same("the result", []any{result.Provenance.Primary, result.DirtyPathsChanged}, []any{"supervisor_lost", []string{"a.txt"}})
}

func TestDoctor(t *testing.T) {
	l := newLab(t)
	out := l.Want(0, "doctor", "--on", "build", "--json")
	l.Same("the report", out.Get(`[remote.host,remote.lacks.#,runs.dir,harnesses.#(harness=="claude").condition]`), `["build",0,"`+l.host.Runs+`","installed"]`)
	l.Has(l.filtered(`s/"option:confine",//`).Want(0, "doctor", "--on", "build").Stdout, "connected", "lacks --confine")
}

func TestAHostThatSharesTheRunsFolder(t *testing.T) {
	l := newLab(t)
	l.profile("export DELEGATE_RUNS_DIR=" + l.Runs)
	id := l.there("sh echo x > a.txt")
	l.Want(0, "wait", id)
	l.Want(0, "apply", l.onlyRun())
	l.Same("the work", l.Read("a.txt"), "x\n")
}

func TestAHostThatHasLostTheRun(t *testing.T) {
	l := newLab(t)
	id := l.there("say x")
	l.host.Want(0, "wait", id)
	l.profile("export DELEGATE_RUNS_DIR=" + l.onHost("other"))
	l.Has(l.Want(6, "wait", id).Stdout, "does not have")
	l.Same("the cancel", l.Want(0, "cancel", id, "--json").Get("status"), "abandoned")
}

func TestFirstRunsStartTogether(t *testing.T) {
	l := newLab(t)
	var runs []func() rig.Output
	for range 6 {
		runs = append(runs, l.Background(append([]string{"run", "--json"}, task("sh echo x >> README.md")...)...))
	}
	for _, run := range runs {
		out := run()
		l.Same(out.Stderr, out.Get("[status,dirty_paths_changed]|@ugly"), `["successful",["README.md"]]`)
	}
}

func TestANamedSpaceGathersWork(t *testing.T) {
	l := newLab(t)
	l.Collect(l.there("sh echo 1 > one.txt", "--space-name", "shared"))
	l.Git("commit", "-q", "--allow-empty", "-m", "Moved on")
	second := l.there("sh cp one.txt two.txt", "--space-name", "shared")
	l.Collect(second)
	l.Want(0, "apply", second)
	l.Same("the work", l.Read("one.txt")+l.Read("two.txt"), "1\n1\n")
	l.prune()
	l.wantNothingLeft()
}

func TestASpaceNameOnAHostBelongsToOneCheckout(t *testing.T) {
	l := newLab(t)
	other := filepath.Join(l.Root, "other")
	l.Git("worktree", "add", "-q", other)
	first := l.Collect(l.there("sh touch first", "--space-name", "fix"))
	second := l.Collect(l.there("sh test ! -e first", "--space-name", "fix", "--cwd", other))
	l.Same("the second run", []any{second.Status, second.Space.Path == first.Space.Path}, []any{"successful", false})
}

func TestWhatACheckWritesOnAHostComesHomeAndCanBeReverted(t *testing.T) {
	l := newLab(t)
	id := l.there("sh echo x > a.txt", "--verify", "echo formatted > README.md")
	l.Same("what came along", l.Collect(id).BroughtAlong, []string{"README.md"})
	l.Want(0, "apply", id)
	l.Same("the check's file", l.Read("README.md"), "formatted\n")
	l.Want(0, "apply", id, "--revert")
	l.Has(l.prune().Stdout, "unapplied work")
}

func TestMemoryStaysAtHome(t *testing.T) {
	l := newLab(t)
	l.Want(0, "memory", "add", "api", "Pinned at home")
	first := l.there("lesson Learnt there", "--memory", "api")
	l.Collect(first)
	second := l.Start("--resume", first, "-t", "Go on")
	l.Collect(second)
	l.Has(l.Read(filepath.Join(l.Runs, second, "prompt.txt")), "Pinned at home", "Learnt there")
	l.Same("the entries", l.Want(0, "memory", "list", "api", "--json").Get("entries.#.verdict"), `["accepted","accepted"]`)
	there, _ := filepath.Glob(filepath.Join(l.host.Home, ".local", "state", "delegate", "memory"))
	l.Same("the host's memories", len(there), 0)
}
