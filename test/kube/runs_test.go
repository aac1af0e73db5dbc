//go:build unix

package kube

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
)

func (l *lab) wantSuccess(id string) contracts.Result {
	l.T.Helper()
	result := l.Collect(id)
	l.Same("the status ("+result.StatusReason+")", result.Status, "successful")
	return result
}

func TestAJobHasNoTaskTextAndHomeNoKey(t *testing.T) {
	l := newLab(t, "secret: "+secretName)
	key := rand.Text()
	l.putSecret("AGENT_KEY", key)
	calls, _ := l.spy()
	l.Write("dirty.txt", "from home\n")
	id := l.there("say confidential-task\nsh printf %s \"$AGENT_KEY\" | sha256sum > key.sum; cp dirty.txt copy.txt\n"+l.held(),
		"--verify", "test -e whole.txt # confidential-check")
	l.untilHeld(id)
	l.Same("the Jobs", l.jobs(), []string{id})
	objects := l.objects()
	l.Has(objects, id, secretName)
	l.letGo(id)
	l.Same("the checks", len(l.wantSuccess(id).Verify), 1)
	l.untilNoJobs()

	l.Want(0, "apply", id)
	l.Same("the work", l.Read("copy.txt")+l.Read("whole.txt"), "from home\nwhole\n")
	l.Same("the key that the agent had", l.Read("key.sum"), l.shell("printf %s "+key+" | sha256sum"))
	l.Has(l.Read(calls), " exec ")
	for _, text := range []string{"confidential", key} {
		l.lacks("the cluster's objects", objects+l.objects(), text)
		l.lacks("kubectl's command lines", l.Read(calls), text)
	}
	l.Same("the files at home that hold the key", append(filesWith(l.Runs, key), filesWith(l.Home, key)...), []string{})
	l.Has(l.Want(2, "start", "--resume", id, "-t", "More").Stderr, "claim")
	l.pruneAll()
}

func TestAResultOutlivesItsPod(t *testing.T) {
	l := newLab(t, withClaim)
	id := l.there("sh echo done > work.txt")
	// Nobody asks after the run meanwhile.
	l.Until("the result is on the claim", func() bool {
		return slices.ContainsFunc(filesIn(l.claimFolder()), func(path string) bool { return strings.HasSuffix(path, id+"/result.json") })
	})
	l.deletePod(id, asleep)
	l.wantSuccess(id)
	l.Has(l.Want(0, "diff", id).Stdout, "+done")
	l.untilNoJobs()
}

func TestResumeFindsItsSessionAndSpace(t *testing.T) {
	l := newLab(t, withClaim)
	first := l.wantSuccess(l.there("sh echo one > one.txt; echo remembered > \"$HOME/session\""))
	l.untilNoJobs()
	second := l.Start("--resume", first.RunID, "-t", prompt(`sh (cat one.txt "$HOME/session"; echo "$FAKE_ARGS") > two.txt`))
	l.wantSuccess(second)
	l.Want(0, "apply", second)
	l.Has(l.Read("two.txt"), "one\nremembered\n", "--resume", *first.SessionID)
	l.pruneAll()
}

func TestHistoryIsSentOnce(t *testing.T) {
	l := newLab(t, withClaim)
	bulk := make([]byte, 512<<10)
	rand.Read(bulk)
	l.Write("bulk", string(bulk))
	l.Git("add", "bulk")
	l.Git("commit", "-qm", "Add bulk")
	_, sent := l.spy()
	l.wantSuccess(l.there("say first"))
	first := len(l.Read(sent))
	l.Git("commit", "-qm", "Go on", "--allow-empty")
	id := l.there("sh git log --format=%s > log.txt; sha256sum bulk > bulk.sum")
	l.wantSuccess(id)
	l.Has(l.Want(0, "diff", id).Stdout, "+Go on\n+Add bulk\n+Begin\n", fmt.Sprintf("%x", sha256.Sum256(bulk)))
	if second := len(l.Read(sent)) - first; first < len(bulk) || second > len(bulk)/8 {
		t.Errorf("with %d bytes of history the first run sent %d, and the second %d", len(bulk), first, second)
	}
}

func TestCancelStopsARun(t *testing.T) {
	l := newLab(t)
	id := l.there(l.held())
	l.untilHeld(id)
	l.Same("the cancel", l.Want(0, "cancel", id, "--json").Get("provenance"), contracts.ByRelayAborted)
	l.untilNoJobs()
	l.Same("the work so far", l.patched(id), `["half.txt"]`)
}

func TestPruneRemovesOursAndNothingElse(t *testing.T) {
	l := newLab(t, withClaim)
	l.addStrangersJob("stranger")
	id := l.there("sh echo work > work.txt")
	l.wantSuccess(id)
	l.Has(l.Want(0, "prune", "--keep", "0", "--yes").Stdout, "unapplied work")
	if !slices.ContainsFunc(filesIn(l.claimFolder()), func(path string) bool { return filepath.Base(path) == "work.txt" }) {
		t.Fatal("the space with unapplied work has left the claim")
	}
	l.Want(0, "apply", id)
	// This one is refused only after the repository has arrived.
	l.Has(l.Want(1, "run", "--on", "fleet", "-H", "gemini", "-t", "Never").Stdout, "not installed")
	l.pruneAll("stranger")
}

func TestAResultPrunesItsCluster(t *testing.T) {
	l := newLab(t, withClaim)
	l.wantSuccess(l.there("say old"))
	id := l.there("sh echo work > work.txt")
	l.With("DELEGATE_PRUNE_DAYS=0.0000000001").Want(0, "wait", id)
	l.Same("the runs", l.Want(0, "list", "--json").Get("#.run_id").Raw, `["`+id+`"]`)
	homes, _ := filepath.Glob(filepath.Join(l.claimFolder(), "homes", "*"))
	l.Same("the homes", homes, []string{filepath.Join(l.claimFolder(), "homes", id)})
	l.untilNoJobs()
}

func TestDoctorTriesTheCluster(t *testing.T) {
	l := newLab(t, withClaim, "secret: "+secretName)
	l.Has(l.Want(2, "doctor", "--on", "fleet").Stdout, `no Secret "`+secretName)
	l.putSecret("AGENT_KEY", "a-private-value")
	out := l.Want(0, "doctor", "--on", "fleet", "--json")
	l.Has(out.Stdout, claimName, secretName, l.image())
	l.lacks("the report", out.Stdout, "a-private-value")
	l.Same("the CLI there", out.Get(`harnesses.#(harness=="claude").condition`), "installed")
	l.untilNoJobs()
}

// shell runs a command at home, and returns its output.
func (l *lab) shell(command string) string {
	cmd := l.Command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", command}
	return l.Exec(cmd).Stdout
}
