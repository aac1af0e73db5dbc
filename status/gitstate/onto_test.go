package gitstate

import (
	"fmt"
	"testing"

	"delegate/status/gitstate/git"
)

func TestOnto(t *testing.T) {
	const edit = `edit() { sed "$2" $1 >t; mv t $1; }; `
	dir := newRepo(t, seed+`; cp a merged; cp b gone; printf '\0a' >bin; git add .; git commit -qm two; cp -a . ../tip; `+
		edit+"edit merged 10s/.*/uncommitted/")
	set := setOf(t, dir, edit+`edit a 2s/.*/work/; edit merged 2s/.*/work/; echo same >b; echo work >>gone; printf '\0work' >bin
		echo work >both; echo work >file; mkdir folder; echo work >folder/f`)
	tip := dir + "/../tip"
	sh(t, tip, edit+`edit a 2s/.*/tip/; edit merged 18s/.*/tip/; echo same >b; rm gone; printf '\0tip' >bin
		echo tip >both; echo tip >folder; mkdir file; echo tip >file/f; git add -A; git commit -qm tip`)
	c, _ := git.Locate(tip)
	moved, conflicts, err := Onto(background, c, set, "HEAD")
	check(t, err)
	want := "[a bin both file folder/f gone] [a bin both file~work folder~work/f gone merged]"
	if got := fmt.Sprint(conflicts, moved.Paths()); got != want {
		t.Error(got)
	}
	store := t.TempDir()
	check(t, moved.Save(store))
	gitApply(t, store, tip)
	marked := "<<<<<<< branch\ntip\n=======\nwork\n>>>>>>> work\n"
	if got := sh(t, tip, "sed -n 2,6p a; cat both gone; grep '[a-z]' merged"); got != marked+marked+"b\nwork\nwork\ntip\n" {
		t.Error(got)
	}
}

func TestOntoFollowsRenames(t *testing.T) {
	const edit = `edit() { sed "$2" $1 >t; mv t $1; }; `
	dir := newRepo(t, seed+"; seq 101 120 >d/e; git add .; git commit -qm two; cp -a . ../tip")
	set := setOf(t, dir, edit+"edit a 2s/.*/work/; edit d/e 2s/.*/work/; mv d/e by-work")
	tip := dir + "/../tip"
	sh(t, tip, edit+"git mv a by-tip; git commit -qm move; edit by-tip 18s/.*/tip/; edit d/e 18s/.*/tip/; git commit -qam edit")
	c, _ := git.Locate(tip)
	moved, conflicts, err := Onto(background, c, set, "HEAD")
	check(t, err)
	store := t.TempDir()
	check(t, moved.Save(store))
	gitApply(t, store, tip)
	got := fmt.Sprint(conflicts, moved.Paths()) + sh(t, tip, "grep -h '[a-z]' by-tip by-work")
	if got != "[] [by-tip by-work d/e]work\ntip\nwork\ntip\n" {
		t.Error(got)
	}
}
