package remote

import (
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

func TestACollectPrunesNoRemoteRun(t *testing.T) {
	l := newLab(t)
	l.Write(".gitignore", "*.out\n")
	id := l.there("sh touch report.out")
	l.Collect(id)
	logins := l.Read(l.onHost("logins"))
	l.With("DELEGATE_PRUNE_DAYS=0.0000000001").Want(0, "run", "-H", "exec", "--", "true")
	l.Has(l.Want(0, "list").Stdout, id)
	l.Same("the logins", l.Read(l.onHost("logins")), logins)
	l.Has(l.prune().Stdout, "build:"+id[len(id)-6:]+"/report.out")
	l.wantNothingLeft()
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
