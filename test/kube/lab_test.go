//go:build unix

package kube

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// lab is a home and a namespace, which home knows as "fleet".
type lab struct {
	*rig.Rig
	namespace
}

const withClaim = "claim: " + claimName

// newLab takes further keys of the host's entry.
func newLab(t *testing.T, keys ...string) *lab {
	t.Parallel()
	l := &lab{Rig: rig.New(t)}
	l.namespace = newNamespace(l.Rig)
	l.configure(append(keys, "image: "+l.image())...)
	return l
}

func (l *lab) configure(keys ...string) {
	l.Write(filepath.Join(l.Home, ".config/delegate/config.yaml"), "version: 1\nhosts: {fleet: {kubernetes: {"+strings.Join(keys, ", ")+"}}}\n")
}

// eitherWay runs a scenario with a claim and without one.
func eitherWay(t *testing.T, scenario func(l *lab, claim bool)) {
	t.Parallel()
	t.Run("claim", func(t *testing.T) { scenario(newLab(t, withClaim), true) })
	t.Run("no claim", func(t *testing.T) { scenario(newLab(t), false) })
}

func prompt(directives string) string {
	return "fake: " + strings.ReplaceAll(directives, "\n", "\nfake: ")
}

func task(directives string, flags ...string) []string {
	return append([]string{"start", "--on", "fleet", "-H", "claude", "-t", prompt(directives)}, flags...)
}

// there starts a run in the cluster, with these directives for the fake CLI.
func (l *lab) there(directives string, flags ...string) string {
	l.T.Helper()
	return l.Want(0, task(directives, flags...)...).Get("run_id").Str
}

// flow starts a flow of one task in the cluster, which has no attempt to spare.
func (l *lab) flow(directives string, keys ...string) string {
	l.T.Helper()
	plan := fmt.Sprintf("objective: Test\nharness: claude\n%s\ntasks: {a: {host: fleet, retries: 0, prompt: %q}}\n",
		strings.Join(keys, "\n"), prompt(directives))
	return l.Want(0, "flow", "start", l.Write(filepath.Join(l.Root, "plan.yaml"), plan), "--live").Get("flow_id").Str
}

// runOf is the latest attempt of such a flow.
func (l *lab) runOf(flow string) (id string) {
	l.T.Helper()
	l.Until("the task has a run", func() bool { id = l.Want(0, "status", flow, "--json").Get("tasks.0.run_id").Str; return id != "" })
	return id
}

// held is a task that does half of its work, and the rest after letGo. Each launch adds a line to that half.
func (l *lab) held() string {
	return "sh echo half >> half.txt\nsh true held\nawait " + l.scratch() + "/go\nsh echo whole > whole.txt"
}

func (l *lab) untilHeld(run string) {
	l.T.Helper()
	l.UntilStatus(run, "execution.last_activity", "Bash: true held")
}

func (l *lab) letGo(run string) { l.touch(run, "go") }

// untilQueued waits until a run says that it is queued, and why.
func (l *lab) untilQueued(run, cause string) {
	l.T.Helper()
	var out rig.Output
	if !rig.Eventually(rig.Patience, func() bool { out = l.Run("status", run, "--json"); return strings.Contains(out.Get("why").Str, cause) }) {
		l.T.Fatalf("the cause was never %q: %v", cause, out)
	}
	l.Same("its state", out.Get("[state,execution.progress_state]"), `["starting","queued"]`)
}

// patched lists the files in the patch of a run or a flow.
func (l *lab) patched(id string) string {
	l.T.Helper()
	return l.Want(0, "diff", id, "--json").Get("paths|@ugly").Raw
}

// untilNoJobs also waits for their pods, which Kubernetes removes afterwards.
func (l *lab) untilNoJobs(but ...string) {
	l.T.Helper()
	rig.Eventually(rig.Patience, func() bool { return len(l.jobs()) == len(but) && len(l.pods()) == 0 })
	l.Same("the Jobs and pods", append(l.jobs(), l.pods()...), but)
}

// wantNothingMade is for after a refusal.
func (l *lab) wantNothingMade() {
	l.T.Helper()
	l.Same("the Jobs", l.jobs(), []string{})
	l.Same("the runs", l.Want(0, "list", "--json").Get("#"), 0)
}

// pruneAll wants home, the claim and the namespace empty afterwards, but for these Jobs.
func (l *lab) pruneAll(but ...string) {
	l.T.Helper()
	out := l.Want(0, "prune", "--keep", "0", "--yes")
	l.Same("the runs after "+out.String(), l.Want(0, "list").Stdout, "")
	l.untilNoJobs(but...)
	l.Same("the files on the claim", slices.DeleteFunc(filesIn(l.claimFolder()), isHistoryLock), []string{})
}

// isHistoryLock finds the one empty file that stays: a lock cannot be removed while another pod may be about to take it.
func isHistoryLock(path string) bool { return strings.HasSuffix(path, "/history/.lock") }

// filesIn leaves out empty folders, which the kubelet makes for its mounts.
func filesIn(folder string) (paths []string) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error { // Files may come and go meanwhile.
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// filesWith lists the files in a folder that hold a text.
func filesWith(folder, text string) (paths []string) {
	for _, path := range filesIn(folder) {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// spy puts a script before kubectl, and returns the files that get its command lines and all that is sent to pods.
func (l *lab) spy() (calls, sent string) {
	l.T.Helper()
	folder := filepath.Join(l.Root, "spy")
	calls, sent = l.Write(filepath.Join(folder, "calls"), ""), l.Write(filepath.Join(folder, "sent"), "")
	l.Script(filepath.Join(folder, "kubectl"), fmt.Sprintf(`#!/bin/sh
PATH=${PATH#*:}
echo "$*" >> '%s'
case " $* " in *" exec "*)
	pipe=$TMPDIR/spy.$$; mkfifo "$pipe"; exec 3<&0
	tee -a '%s' <&3 > "$pipe" 2>/dev/null &
	exec kubectl "$@" < "$pipe" 3<&-
esac
exec kubectl "$@"
`, calls, sent))
	l.Setenv("PATH", folder+":"+getenv(l.Rig, "PATH"))
	return calls, sent
}

func getenv(home *rig.Rig, name string) string {
	for _, pair := range home.Env {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}

func (l *lab) lacks(what, text, part string) {
	l.T.Helper()
	if strings.Contains(text, part) {
		l.T.Fatalf("%q is in %s:\n%s", part, what, text)
	}
}
