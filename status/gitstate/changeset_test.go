package gitstate

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

func setOf(t *testing.T, dir, script string) change.Set {
	t.Helper()
	_, store := measured(t, dir, script)
	set, err := change.Load(store)
	check(t, err)
	return set
}

func patchOf(t *testing.T, set change.Set) string {
	t.Helper()
	var patch strings.Builder
	check(t, set.WritePatch(background, &patch))
	return patch.String()
}

func TestComposeLeavesOutWhatOthersWrote(t *testing.T) {
	const edit = `edit() { sed "$1" a >t; mv t a; }; `
	dir := newRepo(t, seed+"; cp -a . ../copy")
	first := setOf(t, dir, edit+"edit 2s/.*/first/; echo tmp >n")
	sh(t, dir, edit+"edit '2s/.*/formatted/; 10s/.*/check/; 18s/.*/check/'; echo check >report")
	second := setOf(t, dir, edit+"edit '2s/.*/second/; 14s/.*/second/'; rm n")
	all, err := change.Compose(background, first, second)
	check(t, err)
	store := t.TempDir()
	check(t, all.Save(store))
	gitApply(t, store, dir+"/../copy")
	if got, want := sh(t, dir, "cd ../copy; git status --porcelain; cat a"), " M a\n"+sh(t, dir, "seq 20 | sed '2s/.*/second/; 14s/.*/second/'"); got != want {
		t.Errorf("got\n%s", got)
	}
	saved, err := change.Load(store)
	check(t, err)
	added, removed, err := saved.Lines(background)
	if added != 2 || removed != 2 || err != nil || strings.Join(saved.Paths(), " ") != "a" || saved.Digest() != all.Digest() || all.Digest() == first.Digest() {
		t.Errorf("+%d -%d in %q: %v", added, removed, saved.Paths(), err)
	}
}

func TestPatchShowsRenamesAndOmitsLargeFiles(t *testing.T) {
	grow := fmt.Sprintf("dd if=/dev/zero bs=1 count=1 seek=%d", change.MaxPatched)
	set := setOf(t, newRepo(t, seed+"; git config diff.noprefix true; "+grow+" of=old"), "mv a z; touch old; "+grow+" of=b")
	var stat strings.Builder
	check(t, set.WriteStat(background, &stat))
	if want := "diff --git a/a b/z\nsimilarity index 100%\nrename from a\nrename to z\n"; patchOf(t, set) != want || !strings.Contains(stat.String(), "a => z") {
		t.Errorf("%s%s", patchOf(t, set), &stat)
	}
	if got := fmt.Sprint(set.Paths(), set.Omitted()); got != "[a b z] [b]" {
		t.Error(got)
	}
}

func TestDamagedContentIsNoPatch(t *testing.T) {
	_, store := measured(t, newRepo(t, seed), "echo unique >n")
	data, err := os.ReadFile(change.StoreFile(store))
	check(t, err)
	check(t, os.WriteFile(change.StoreFile(store), bytes.Replace(data, []byte("unique"), []byte("UNIQUE"), 1), 0o600))
	set, err := change.Load(store)
	check(t, err)
	var patch strings.Builder
	if err := set.WritePatch(background, &patch); !errors.Is(err, change.ErrContentGone) || patch.Len() > 0 {
		t.Errorf("%v\n%s", err, &patch)
	}
}

func TestAgainst(t *testing.T) {
	dir := newRepo(t, withSubmodule+`; git checkout -qb trunk; echo later >t; git add t; git commit -qm t; git checkout -q main; cp -a . ../copy
		echo x >>a; git commit -qam a; echo x >>b; echo 1 >u; echo 1 >x.log; echo 10 >>sub/f`)
	store := t.TempDir()
	set, err := Against(background, dir+"/d", "trunk", store, nil)
	check(t, err)
	gitApply(t, store, dir+"/../copy")
	if got := fmt.Sprint(set.Paths(), differing(walk(t, dir), walk(t, strings.TrimSuffix(dir, "repo")+"copy"))); got != "[a b sub/f u] [x.log]" {
		t.Error(got)
	}
	if _, err := Against(background, dir, "--all", store, nil); !contracts.Is[contracts.BadInput](err) {
		t.Errorf("got %v", err)
	}
}

// The end of a content may fall anywhere in a read.
func TestBatchContentsEndAtTheirMark(t *testing.T) {
	id := strings.Repeat("a", 40)
	files := []tracked{{Path: "1", ID: id}, {Path: "2", ID: id}, {Path: "lost", ID: strings.Repeat("b", 40)}, {Path: "3", ID: id}}
	for size := range 400 {
		content := strings.Repeat("\nM", size)[:size]
		answer := "MARK 1\n" + content + "\n"
		in := bufio.NewReaderSize(iotest.HalfReader(strings.NewReader(answer+answer+files[2].ID+" missing\n"+answer)), 128)
		got := map[git.Name]change.Version{}
		check(t, (&delta{pack: &change.Pack{}}).readBatch(background, in, "MARK", files, got))
		if want := git.Sum(content); len(got) != 3 || got["1"].Sum != want || got["2"].Sum != want || got["3"].Sum != want {
			t.Fatalf("size %d: %+v", size, got)
		}
	}
}

func TestASetCanBeSavedOverItsOwnStore(t *testing.T) {
	dir := newRepo(t, seed)
	_, store := measured(t, dir, "echo x >>a; echo x >>b")
	set, err := change.Load(store)
	check(t, err)
	set = set.Without([]git.Name{"a"})
	want := patchOf(t, set)
	check(t, set.Save(store))
	saved, err := change.Load(store)
	if check(t, err); patchOf(t, saved) != want {
		t.Errorf("got\n%s", patchOf(t, saved))
	}
}
