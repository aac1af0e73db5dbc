package remote

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (l *lab) flow(plan string) string {
	l.T.Helper()
	path := l.Write(filepath.Join(l.Root, "plan.yaml"), "objective: Test\nharness: claude\n"+plan)
	return l.Want(0, "flow", "start", path, "--live").Get("flow_id").Str
}

// byHand starts the task a of a new flow on the host, where it runs a script.
func (l *lab) byHand(script string) (flow, run string) {
	l.T.Helper()
	flow = l.Want(0, "flow", "new", "--objective", "Test", "-H", "claude").Get("flow_id").Str
	l.Want(0, "task", "add", flow, "a", "--host", "build", "--prompt", "fake: sh sh -e "+l.Write(l.onHost("worker"), "cd '"+l.host.Root+"'\n"+script))
	l.Want(0, "task", "add", flow, "b", "--prompt", "private prompt")
	l.Want(0, "send", "--flow", flow, "--to", "b", "--body", "private mail")
	return flow, l.Start("--flow", flow, "--task-id", "a")
}

func TestAFlowSpansHosts(t *testing.T) {
	l := newLab(t)
	l.Write("dirty.txt", "0\n")
	l.Write(".gitignore", "tried\n")
	// Only the host has this CLI.
	l.Setenv("DELEGATE_BIN_CODEX", "/nowhere")
	id := l.flow(`verify: [test -e three.txt]
tasks:
  one: {prompt: "fake: sh (cat dirty.txt; echo 1) > one.txt"}
  two: {host: build, harness: codex, needs: [one], retries: 1, verify: ["test -e tried || { touch tried; false; }"],
        prompt: "fake: sh (cat one.txt; echo 2) > two.txt"}
  three: {needs: [two], prompt: "fake: sh (cat two.txt; echo 3) > three.txt"}
`)
	l.Want(0, "wait", id)
	l.Same("the attempts", l.Want(0, "collect", id, "--json").Get("tasks.1.attempts.#.[host,resumed]|@ugly"), `[["build",false],["build",true]]`)
	l.Same("the host's spaces", l.host.Want(0, "space", "list", "--all", "--json").Get("#"), 0)
	l.Same("what went with them", l.Want(0, "collect", id, "--json").Get("dropped_ignored|@ugly"), `["tried"]`)
	l.Has(l.prune().Stdout, "unapplied work")
	l.down()
	l.Want(0, "apply", id)
	l.Same("the work", l.Read("three.txt"), "0\n1\n2\n3\n")
	l.up()
	l.prune()
	l.wantNothingLeft()
}

func TestARemoteTaskWorksInAFolderThatHomeHasLost(t *testing.T) {
	l := newLab(t)
	l.Write("sub/file", "x\n")
	id := l.Want(0, "flow", "new", "--objective", "Test", "-H", "claude", "--cwd", "sub").Get("flow_id").Str
	l.Want(0, "task", "add", id, "a", "--host", "build", "--prompt", "fake: sh cp file copy")
	if err := os.RemoveAll(filepath.Join(l.Repo, "sub")); err != nil {
		t.Fatal(err)
	}
	l.Same("its change", l.Want(0, "run", "--flow", id, "--task-id", "a", "--json").Get("dirty_paths_changed|@ugly"), `["sub/copy"]`)
}

func TestTheMergeGateJudgesRemoteWork(t *testing.T) {
	l := newLab(t)
	id := l.flow(`tasks: {a: {host: build, owns: [mine/**], prompt: "fake: sh echo x > theirs.txt"}}`)
	l.Want(1, "wait", id)
	l.Same("the reason", l.Want(0, "collect", id, "--json").Get("tasks.0.reason"), "ownership_violation")
	l.Has(l.prune().Stdout, "unapplied work")
	l.Same("the host's runs", l.host.Want(0, "list", "--json").Get("#"), 1)
}

func TestAHostsRefusalTurnsToTheFallback(t *testing.T) {
	l := newLab(t)
	l.profile("export DELEGATE_BIN_CLAUDE=/nowhere")
	id := l.flow(`tasks: {a: {host: build, fallback: [codex], prompt: "fake: say x"}}`)
	l.Want(0, "wait", id)
	l.Same("the attempts", l.Want(0, "collect", id, "--json").Get("tasks.0.attempts.#.harness|@ugly"), `["claude","codex"]`)
}

func TestAFlowDoesNotWaitForEverForAHostThatNeverAnswers(t *testing.T) {
	l := newLab(t)
	l.down()
	id := l.flow(`tasks: {a: {host: build, timeout: 1, prompt: x}}`)
	l.Has(l.Want(1, "wait", id).Stdout, "unreachable")
}

func TestPlansWithHostsAreChecked(t *testing.T) {
	l := newLab(t)
	for plan, want := range map[string]string{
		"tasks: {a: {host: -oProxyCommand=false, prompt: x}}":     "starts with -",
		"workspace: shared\ntasks: {a: {host: build, prompt: x}}": "shared workspace",
	} {
		l.Has(l.Want(2, "flow", "start", "--dry-run", l.Write(filepath.Join(l.Root, "plan.yaml"), "objective: x\n"+plan)).Stderr, want)
	}
}

func TestCancellingAFlowReachesItsHosts(t *testing.T) {
	l := newLab(t)
	plan := fmt.Sprintf("tasks: {a: {host: build, prompt: %q}}", "fake: sh touch "+l.onHost("$DELEGATE_FLOW_ID")+"\nfake: hang")
	reached, cutOff := l.flow(plan), l.flow(plan)
	l.UntilFile(l.onHost(reached))
	l.UntilFile(l.onHost(cutOff))
	run := l.Want(0, "cancel", reached, "--json").Get("tasks.0.run_id").Str
	l.Same("the host's run", l.host.Want(0, "status", run).Get("provenance"), "relay_aborted")

	l.down()
	out := l.Want(0, "cancel", cutOff, "--force", "--json")
	l.Same("the flow", out.Get("status"), "abandoned")
	l.host.Want(0, "cancel", out.Get("tasks.0.run_id").Str)
}

func TestAQuestionComesHomeAndItsAnswerGoesBack(t *testing.T) {
	l := newLab(t)
	id := l.flow(`questions: true
tasks: {a: {host: build, idle_timeout: 30, prompt: "fake: sh delegate ask --question Which --options x,y --wait 100 > answer.json"}}`)
	question := l.Want(4, "collect", id, "--wait", "60", "--json").Get("questions.0")
	l.Want(0, "reply", question.Get("id").Str, "--body", "y")
	l.Want(0, "wait", id)
	l.Has(l.Want(0, "diff", id).Stdout, `"answer": "y"`)
	l.Has(l.Read(filepath.Join(l.Runs, question.Get("run_id").Str, "prompt.txt")), "/delegate ask --question")
}

func TestMailArrivesOnceAndInOrder(t *testing.T) {
	l := newLab(t)
	flow, run := l.byHand(`for i in 1 2 3; do delegate send --body $i; done; touch sent-3
until [ -e go ]; do sleep 0.02; done
for i in 4 5 6; do delegate send --body $i; done; delegate send --to b --body sideways; touch sent-6
delegate ask --question 7 --wait 100 > answer
delegate inbox --wait 100 > inbox
delegate send --body 8
`)
	l.UntilFile(l.onHost("sent-3"))
	first, second := l.Background("inbox", flow, "--peek"), l.Background("status", run)
	l.Same("two readers", []int{first().Code, second().Code}, []int{0, 0})
	l.down()
	l.letGo()
	l.UntilFile(l.onHost("sent-6"))
	l.Has(l.Want(6, "collect", flow).Stderr, "waits for its task a", "unreachable")
	l.Has(l.Want(0, "status", flow).Get("tasks.0.detail").Str, "unreachable")
	wait := l.Background("wait", flow)
	l.up()
	l.Same("the wait", wait().Code, 4)

	// Nobody waits now, so each of these must carry its own mail.
	l.Want(0, "reply", l.Want(0, "status", run).Get("questions.0.id").Str, "--body", "the reply")
	l.Want(0, "send", "--flow", flow, "--to", "a", "--body", "a note")
	l.host.Want(0, "wait", run)
	l.Has(l.Read(l.onHost("answer")), "the reply")
	l.Has(l.Read(l.onHost("inbox")), "a note")

	all := l.Want(0, "inbox", flow, "--all")
	l.Same("the mail", all.Get(`messages.#(type!="worker_done")#.body|@ugly`), `["1","2","3","4","5","6","7","8"]`)
	l.Same("the last word", all.Get("messages.@reverse.0.[type,outcome]"), `["worker_done","succeeded"]`)
	l.Has(l.Read(filepath.Join(l.Runs, "flows", flow, "mail.jsonl")), "sideways")
	err := filepath.WalkDir(l.host.Runs, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(l.Read(path), "private ") {
			t.Errorf("%s holds another task's prompt or mail", path)
		}
		return err
	})
	l.Same("the search", err, nil)
}

func TestLogsOfALiveRun(t *testing.T) {
	l := newLab(t)
	id := l.there(l.held())
	l.Until("its first command shows", func() bool { return strings.Contains(l.Want(0, "logs", id).Stdout, "echo once") })
	l.down()
	l.Has(l.Want(6, "logs", id).Stdout, "echo once")
	follow := l.Background("logs", id, "-f", "--raw")
	l.up()
	l.letGo()
	l.Same("the whole log", follow().Stdout, l.Read(filepath.Join(l.host.Runs, id, "stdout.log")))
}

func TestAHostJudgesAnItemsEarlierWork(t *testing.T) {
	l := newLab(t)
	id := l.flow(`items: {"1": {title: One}}
tasks:
  step: {item: "1", prompt: "fake: sh touch kept.lock"}
  build: {item: "1", needs: step, host: build, protect: ["*.lock"], prompt: "fake: sh touch built"}
`)
	l.Has(l.Want(1, "wait", id).Stdout, "kept.lock, which --protect forbids")
}

func TestARunOnAHostIsSteered(t *testing.T) {
	l := newLab(t)
	id := l.there("sh touch first\nhang")
	l.UntilStatus(id, "execution.last_activity", "Bash: touch first")
	l.Has(l.Want(2, "steer", id, "x", "--rewind").Stderr, "cannot be rewound")
	l.Want(0, "steer", id, "fake: sh touch second")
	l.Want(0, "wait", id)
	l.Same("the work", l.Want(0, "diff", id, "--json").Get("paths|@ugly"), `["first","second"]`)
}

func TestRemoteWorkLandsWithItsChecks(t *testing.T) {
	l := newLab(t)
	id := l.Start("--on", "build", "-H", "exec", "--setup", "touch ../ready", "--verify", "test -e made -a -e ../ready", "--", "touch", "made")
	l.Want(0, "wait", id)
	landed := l.Want(0, "land", id, "--json")
	l.Same("the checks", landed.Get("pieces.0.verify.#.exit_code|@ugly"), "[0]")
	l.Same("the warnings", landed.Get("warnings|@ugly"), "[]")
	l.Same("what is left to do", l.Want(0, "todo", "--json").Get("rows.#"), 0)
}

func TestAChainSendsAFileOnceWithEachTaskAndFreesItsSpaces(t *testing.T) {
	l := newLab(t)
	const size, tasks = 100_000, 3
	l.Write("large", strings.Repeat("123456789\n", size/10))
	l.sh("git add large; git commit -qm large")
	l.Setenv("DELEGATE_REMOTE_BIN", l.Script(l.onHost("counted"), "#!/bin/sh\ntee -a "+l.onHost("sent")+` | delegate "$@"`+"\n"))
	plan := "concurrency: 1\ntasks:\n  t0: {host: build, prompt: 'fake: sh echo 0 >> large'}\n"
	for i := 1; i < tasks; i++ {
		plan += fmt.Sprintf("  t%d: {host: build, needs: [t%d], prompt: 'fake: sh echo %[1]d >> large'}\n", i, i-1)
	}
	id := l.flow(plan + "  last: {needs: [t2], argv: [test, -e, " + l.onHost("go") + "]}\n")
	l.Want(1, "wait", id)
	// A patch has the file as it was, and as it is.
	l.Same("the copies sent", len(l.Read(l.onHost("sent")))/size, 2*(tasks-1))
	l.Same("the host's spaces", l.host.Want(0, "space", "list", "--all", "--json").Get("#"), 1)

	l.letGo()
	l.Want(0, "steer", l.Want(0, "collect", id, "--json").Get("tasks.1.run_id").Str, "Once more")
	l.Want(0, "wait", id)
	l.Want(0, "apply", id)
	l.Same("the work", l.Read("large")[size:], "0\n1\n1\n2\n")
}
