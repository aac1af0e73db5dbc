//go:build !sshd

package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// newFleet names the lab's host twice, as one and two, beside a host that refuses our key.
func newFleet(t *testing.T) *lab {
	l := newLab(t)
	l.Setenv("DELEGATE_CONFIG", l.Write(filepath.Join(l.Root, "config.yaml"), `hosts:
  one: {ssh: build, limit: 1}
  two: {ssh: build, limit: 2}
  shut: {ssh: locked, limit: 2}
  fleet: {kubernetes: {image: example.com/agents:1}}
`))
	l.Setenv("DELEGATE_SSH", l.Script(filepath.Join(l.Root, "hosts"), `#!/bin/sh
[ "$1" != locked ] || { echo 'Permission denied (publickey).' >&2; exit 255; }
exec '`+filepath.Join(l.Root, "transport")+`' "$@"
`))
	return l
}

func TestABacklogFillsTheHostsThatWorkAndLandsAtHome(t *testing.T) {
	l := newFleet(t)
	var backlog strings.Builder
	for i := range 4 {
		fmt.Fprintf(&backlog, "- Item %d\n  fake: sh touch %s; echo %[1]d > item%[1]d.txt\n  fake: await %[3]s\n",
			i, l.onHost(fmt.Sprint("began", i)), l.onHost("go"))
	}
	id := l.Want(0, "work", "--backlog", l.Write(filepath.Join(l.Root, "backlog.md"), backlog.String()), "-H", "claude", "--retries", "0",
		"--on", "shut", "--on", "one", "--on", "two", "--verify", "ls item*.txt", "--land", "--detach").Get("flow_id").Str
	l.Until("three agents have begun", func() bool {
		began, _ := filepath.Glob(l.onHost("began*"))
		return len(began) >= 3
	})
	var live []string
	for _, row := range l.Want(0, "list", "--json").Get(`#(state!="done")#.host`).Array() {
		live = append(live, row.Str)
	}
	slices.Sort(live)
	l.Same("the hosts at work", slices.DeleteFunc(live, func(h string) bool { return h == "shut" }), "[one two two]")
	l.letGo()
	l.Want(0, "wait", id)
	for i := range 4 {
		l.Same("the work", l.Read(fmt.Sprintf("item%d.txt", i)), fmt.Sprintln(i))
	}
}

func TestARunTakesTheHostWithTheMostRoom(t *testing.T) {
	l := newFleet(t)
	var hosts []string
	for range 2 {
		started := l.Want(0, "start", "--on", "shut", "--on", "two", "--on", "one", "-H", "claude", "-t", "fake: await "+l.onHost("go"))
		l.Has(started.Stderr, "shut was passed over")
		hosts = append(hosts, started.Get("host").Str)
		defer l.Want(0, "wait", started.Get("run_id").Str)
	}
	started := l.Want(0, "run", "--on", "two", "--on", "one", "-H", "claude", "-t", "fake: sh echo 1 > a.txt", "--json")
	l.letGo()
	l.Same("the hosts", append(hosts, started.Get("host").Str), "[two two one]")

	l.Want(0, "work", "--resume", started.Get("run_id").Str, "More\nfake: sh echo 2 >> a.txt")
	l.Want(0, "apply", started.Get("run_id").Str)
	l.Same("the work", l.Read("a.txt"), "1\n2\n")
}

func TestAWorkerInALargeFlowIsSentOnlyItsOwnTask(t *testing.T) {
	l := newFleet(t)
	plan := `tasks:
  first: {argv: ["true"]}
  own: {host: one, needs: [first], argv: [sh, -c, "delegate send --body hello; cat $DELEGATE_RUNS_DIR/*/flow-*/*.json*; exit 1"]}
`
	for i := range 50 {
		plan += fmt.Sprintf("  other%d: {needs: [own], argv: [\"true\"]}\n", i)
	}
	id := l.flow(plan)
	l.Want(1, "wait", id)
	l.Has(l.Want(0, "inbox", id, "--all").Stdout, "hello")
	shown := l.Want(0, "logs", l.Want(0, "status", id).Get("tasks.1.run_id").Str).Stdout
	l.Has(shown, `"name": "own"`, `"task":"own"`)
	l.Same("others are shown", strings.Contains(shown, "other") || strings.Contains(shown, `"task":"first"`), false)
}

func TestAFlowThatCannotReachItsClusterIsNotMade(t *testing.T) {
	l := newFleet(t)
	bin := filepath.Join(l.Root, "only-git")
	l.Script(filepath.Join(bin, "git"), "#!/bin/sh\nPATH='"+os.Getenv("PATH")+"' exec git \"$@\"\n")
	work := []string{"work", "x", "-H", "claude", "--on", "one", "--on", "fleet"}
	l.Has(l.With("PATH="+bin).Want(2, work...).Stderr, "kubectl")
	l.Has(l.With("PATH="+bin).Want(0, append(work, "--dry-run")...).Stdout, `host: "one,fleet"`)
	l.Same("the flows", l.Want(0, "flow", "list", "--json").Get("#"), 0)
}
