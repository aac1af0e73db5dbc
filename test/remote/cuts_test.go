//go:build sshd

package remote

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"delegate/contracts"
)

func (l *lab) commitNoise(name string, size int) {
	noise := make([]byte, size)
	_, _ = rand.Read(noise) // It never fails.
	l.Write(name, string(noise))
	l.Git("add", name)
	l.Git("commit", "-qm", name)
}

// holdAt stops the host's side at a failpoint, until the file that it returns is removed.
func (l *lab) holdAt(point string) string {
	l.profile("export DELEGATE_FAILPOINT=" + point + "=hold DELEGATE_FAILPOINT_HOLD=" + l.onHost("hold"))
	return l.onHost("hold")
}

func TestACutReplyToStart(t *testing.T) {
	l := newLab(t)
	l.letGo()
	hold := l.holdAt("serve_started")
	start := l.Background(append([]string{"start"}, task(l.held())...)...)
	l.UntilFile(hold)
	l.profile("")
	l.cut()
	os.Remove(hold)
	out := start()
	l.Same("the start", []any{out.Code, out.Get("state")}, []any{0, "running"})
	l.Want(0, "wait", out.Get("run_id").Str)
	l.wantOneLaunch()
}

func TestACutWhileTheTreeTravels(t *testing.T) {
	l := newLab(t)
	l.letGo()
	l.commitNoise("data", 2<<20)
	l.downAfter(toHost, 1<<20)
	out := l.Want(6, append([]string{"start"}, task(l.held())...)...)
	l.Same("the host's runs", l.host.Want(0, "list").Stdout, "")
	l.up()
	l.Want(0, "wait", out.Get("run_id").Str)
	l.wantOneLaunch()
}

func TestAStartThatArrivesAfterItsCancelNeverRuns(t *testing.T) {
	l := newLab(t)
	hold := l.holdAt("serve_unloaded")
	start := l.Background(append([]string{"start"}, task(l.held())...)...)
	l.UntilFile(hold)
	l.profile("")
	l.down()
	id := start().Get("run_id").Str
	l.up()
	l.Same("the cancel", l.Want(0, "cancel", id, "--json").Get("status"), "abandoned")
	os.Remove(hold)
	l.Until("the late start has ended", func() bool { return len(l.host.Processes()) == 0 })
	l.Same("the host's runs", l.host.Want(0, "list").Stdout, "")
}

func TestCutsDuringTheRun(t *testing.T) {
	l := newLab(t)
	run := l.Background(append([]string{"run", "--json"}, task(l.held())...)...)
	l.UntilFile(l.onHost("launches"))
	id := l.onlyRun()
	for range 2 {
		listed := func(state string) func() bool {
			return func() bool { return l.Want(0, "list", "--json").Get("0.state").Str == state }
		}
		l.Until("it is followed", listed("running"))
		l.down()
		l.Until("the cut is noticed", listed("unreachable"))
		l.Same("the host's view", l.host.Want(0, "status", id).Get("state"), "running")
		l.up()
	}
	l.letGo()
	l.Same("the run", run().Get("status"), "successful")
	l.wantOneLaunch()
}

func TestACutDuringCollect(t *testing.T) {
	l := newLab(t)
	id := l.there("sh head -c 3000000 /dev/urandom > data && cksum < data > sum")
	l.host.Want(0, "wait", id)
	l.downAfter(toHome, 1<<20)
	l.Want(6, "collect", id)
	for _, name := range []string{"result.json", "git", "incoming"} {
		l.Same(name+" at home", exists(filepath.Join(l.Runs, id, name)), false)
	}
	l.up()
	l.Same("the status", l.Collect(id).Status, contracts.Successful)
	l.down()
	l.Want(0, "apply", id)
	l.Want(0, "run", "-H", "exec", "--", "sh", "-c", "cksum < data | cmp - sum")
}

func TestASilentHostHangsNothing(t *testing.T) {
	l := newLab(t)
	id := l.there(l.held())
	l.Setenv("DELEGATE_SSH_TIMEOUT", "2")
	wait := l.Background("wait", id)
	l.Until("the wait has had logs", func() bool { return l.Read(filepath.Join(l.Runs, id, "stdout.log")) != "" })
	l.freeze()
	l.Until("the silence is noticed", func() bool { return l.Want(0, "list", "--json").Get("0.state").Str == "unreachable" })
	l.Has(l.Want(0, "status", id).Get("why").Str, "no answer for 2s")
	l.up()
	l.letGo()
	l.Same("the wait", wait().Code, 0)
}

func TestListsNeverConnect(t *testing.T) {
	l := newLab(t)
	id := l.there(l.held())
	before := l.connections()
	l.Has(l.Want(0, "list").Stdout, id, "on build")
	l.Has(l.Want(0, "watch", "--json").Stdout, id, "on build")
	l.Same("the connections", l.connections(), before)
	l.Want(0, "cancel", id)
}

func TestOnlyWhatTheHostLacksTravels(t *testing.T) {
	l := newLab(t)
	const size = 2 << 20
	l.commitNoise("data", size)
	sent := func() int {
		before := l.bytes(toHost)
		l.Want(0, append([]string{"run"}, task("sh test -s data")...)...)
		return l.bytes(toHost) - before
	}
	first := sent()
	l.commitNoise("more", 1000)
	second := sent()
	if t.Logf("sent %d bytes, then %d", first, second); first < size || second > size/50 {
		t.Fail()
	}
}

func TestHostKeysAreChecked(t *testing.T) {
	l := newLab(t)
	for _, known := range []string{"build " + l.newKey("other_key"), ""} {
		l.Write(l.knownHosts, known)
		l.Has(l.Want(6, append([]string{"start"}, task("say x")...)...).Stderr, "Host key verification failed", "nothing was started")
	}
	l.Has(l.Want(1, "wait", l.flow("tasks: {a: {host: build, prompt: x}}"), "--timeout", "50").Stdout, "Host key verification failed")
	// A wrapper gets none of our options, and still cannot ask.
	wrapper := l.Script(filepath.Join(l.Root, "wrapper"), "#!/bin/sh\nexec ssh -F "+l.onHost("ssh_config")+" -T -oRemoteCommand=none \"$@\"\n")
	askpass := l.Script(filepath.Join(l.Root, "askpass"), "#!/bin/sh\necho yes\n")
	asking := l.With("DELEGATE_SSH="+wrapper, "SSH_ASKPASS="+askpass, "SSH_ASKPASS_REQUIRE=force")
	l.Has(asking.Want(6, "doctor", "--on", "build").Stderr, "Host key verification failed")
	l.Same("a login", exists(l.onHost("logins")), false)
}
