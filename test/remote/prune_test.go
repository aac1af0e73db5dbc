package remote

import (
	"fmt"
	"path/filepath"
	"testing"

	"delegate/test/rig"
)

func (l *lab) prune() rig.Output { return l.Want(0, "prune", "--keep", "0", "--yes") }

func (l *lab) wantNothingLeft() {
	l.T.Helper()
	l.Same("the runs", l.Want(0, "list").Stdout+l.host.Want(0, "list").Stdout, "")
	l.Same("the host's spaces", l.host.Want(0, "space", "list", "--all", "--json").Get("#"), 0)
}

func TestPruneReachesTheHostAndLosesNothing(t *testing.T) {
	l := newLab(t)
	// The host's mirror has no files, so there a deletion would pass for applied.
	first := l.there("sh rm README.md")
	l.host.Want(0, "wait", first)
	l.Want(0, "status", first)
	l.Has(l.prune().Stdout, "still on build")
	l.Collect(first)
	l.Has(l.prune().Stdout, "unapplied work")

	second := l.Start("--resume", first, "-t", "fake: sh echo new > README.md")
	space := l.Collect(second).Space
	l.Want(0, "apply", second)
	l.down()
	l.Has(l.prune().Stdout, "build is unreachable")
	l.up()
	l.Has(l.Want(0, "prune", "--keep", "1", "--yes").Stdout, "other runs that stay")
	l.Has(l.Want(0, "prune", "--keep", "0").Stdout, "would remove "+first, "the space build:"+space.Name)
	l.Write(filepath.Join(space.Path, "by-hand"), "x")
	l.Has(l.prune().Stdout, "by-hand")
	l.Want(2, "space", "release", space.Name)
	l.Want(0, "space", "release", space.Name, "--force")
	l.Has(l.prune().Stdout, "removed "+first, "removed "+second)
	l.wantNothingLeft()
}

func TestPruneKeepsWorkThatNeverCameHome(t *testing.T) {
	l := newLab(t)
	id := l.there("sh echo x > only-there")
	l.host.Want(0, "wait", id)
	l.down()
	l.Want(0, "cancel", id, "--force")
	l.up()
	kept := l.prune().Stdout
	l.Has(kept, "was never collected")
	l.typeRemedy(l.host, kept, "space release")
	l.prune()
	l.wantNothingLeft()
}

// anyAge has a result prune all others.
const anyAge = "DELEGATE_PRUNE_DAYS=0.0000000001"

func TestAResultPrunesOnlyItsOwnHost(t *testing.T) {
	l := newLab(t)
	l.Write(".gitignore", "*.out\n")
	done, unapplied, freed := l.there("sh touch report.out"), l.there("sh touch work"), l.there("say x")
	unfetched := l.there("say x")
	l.Want(0, "wait", done, unapplied, freed)
	l.host.Want(0, "wait", unfetched)
	l.Want(0, "space", "release", freed[len(freed)-6:])
	ids := func(r *rig.Rig) string { return r.Want(0, "list", "--json").Get("#.run_id").Raw }
	logins := l.Read(l.onHost("logins"))
	l.With(anyAge).Want(0, "run", "-H", "exec", "--", "true")
	l.Has(ids(l.Rig), done, unapplied, unfetched)
	l.Same("the freed run's folder", exists(filepath.Join(l.Runs, freed)), false)
	l.Same("the logins", l.Read(l.onHost("logins")), logins)

	last := l.there("sh touch last.out")
	l.With(anyAge).Want(0, "wait", last)
	for _, r := range []*rig.Rig{l.Rig, l.host} {
		l.Has(ids(r), unapplied, unfetched, last)
		l.Same("the old run's folder", exists(filepath.Join(r.Runs, done)), false)
	}
	l.Same("the host's spaces", l.host.Want(0, "space", "list", "--all", "--json").Get("#"), 3)
	l.Has(l.prune().Stdout, "build:"+last[len(last)-6:]+"/last.out")
}

func TestAHostRemovesWhatNobodyHasNeededForAMonth(t *testing.T) {
	l := newLab(t)
	l.sh(`new ../idle a; new ../busy b; new ../inner c; new ../branch d; cd ../busy; sub add ../inner inner; git commit -qm inner`)
	in := func(repo, script string, flags ...string) string {
		return l.Want(0, command(script, append(flags, "--cwd", "../"+repo)...)...).Get("run_id").Str
	}
	release := func(id string) { l.Want(0, "discard", id, "--force") }
	idle, busy := in("idle", "touch new"), in("busy", "true")
	release(idle)
	release(in("branch", "echo >> file; git -c user.name=a -c user.email=a@example.com commit -qam own", "--allow-commit"))
	mirrors := filepath.Join(l.host.Home, ".local", "state", "delegate", "mirrors")
	// A run's age is in its id.
	freed, kept := filepath.Join(l.host.Runs, "exec-20200101000000-000001"), filepath.Join(l.host.Runs, "exec-20200101000000-000002")
	l.sh(fmt.Sprintf("touch -t 202001010000 %s/*; mv %s %s; cp -R %s %s",
		mirrors, filepath.Join(l.host.Runs, idle), freed, filepath.Join(l.host.Runs, busy), kept))
	release(in("repo", "touch new"))
	l.Same("the mirrors", l.sh("ls "+mirrors+" | cut -d- -f1 | xargs"), "branch busy inner repo\n")
	l.Same("the old runs", []bool{exists(freed), exists(kept)}, []bool{false, true})
	in("idle", "test -e file")
}

func TestAReleaseSparesALaterSpaceOfTheSameName(t *testing.T) {
	l := newLab(t)
	l.Collect(l.there("say x", "--space-name", "reused"))
	l.Want(0, "space", "release", "reused")
	later := l.there("sh echo x > a.txt", "--space-name", "reused")
	l.host.Want(0, "wait", later)
	l.Want(0, "space", "release", "reused", "--force")
	l.Same("its work", l.Read(filepath.Join(l.Collect(later).Space.Path, "a.txt")), "x\n")
}

func TestTodoNeedsNoHostAndDiscardFreesItsSpace(t *testing.T) {
	l := newLab(t)
	first := l.there("sh echo a > a", "--space-name", "both")
	l.Collect(first)
	second := l.there("sh echo b > b", "--space-name", "both")
	l.Collect(second)
	l.down()
	list := l.Want(0, "todo", "--json")
	l.Same("the rows", list.Get("rows.#.id").Raw, `["`+second+`"]`)
	l.Same("its files", list.Get("rows.0.files"), 2)
	l.up()
	l.Has(l.Want(2, "shell", second).Stderr, "no work in a space on this machine")
	l.Want(0, "discard", second)
	l.Same("the rows", l.Want(0, "todo", "--json").Get("rows.#"), 0)
	l.Same("the host's spaces", l.host.Want(0, "space", "list", "--all", "--json").Get("#"), 0)
	l.Want(0, "apply", second, "--force")
}
