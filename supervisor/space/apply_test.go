package space

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
)

// elsewhere measures script in a copy of repo.
func elsewhere(t *testing.T, repo, script string) (set change.Set, store, dir string) {
	t.Helper()
	dir = filepath.Join(disk.RealPath(t.TempDir()), "copy")
	sh(t, repo, "cp -a . '"+dir+"'")
	set, store = work(t, dir, script)
	return set, store, dir
}

func TestApply(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, agent, user string
		conflicts         string
		// both makes the wanted tree from the user's. It defaults to agent.
		both string
	}{
		{name: "plain", agent: `echo x >>a; rm b; mkdir -p n/m; printf '\0' >n/m/bin; chmod +x d/c; ln -s ../out l; echo 1 >"$(printf 'x\n\377')"`},
		{name: "other lines", agent: "edit 2s/.*/two/ a", user: "edit 19s/.*/nineteen/ a; git add a; echo u >u"},
		{name: "mode and lines", agent: "chmod +x a", user: "echo x >>a"},
		{name: "private file", agent: "echo x >>a", user: "chmod 600 a"},
		{name: "same edit", agent: "echo x >>a; rm b; echo n >n", user: "echo x >>a; rm b; echo n >n", both: "true"},
		{name: "line endings", agent: "echo x >>a", user: `edit "s/$/$(printf '\r')/" a`, both: `printf 'x\r\n' >>a`},
		{name: "swap", agent: "mv b t; mv d b; mv t d"},
		{name: "folder to link", agent: "rm -r d; ln -s . d"},
		{name: "same lines", agent: "edit 2s/.*/two/ a; echo n >n", user: "edit 2s/.*/deux/ a", conflicts: "a"},
		{name: "edit and delete", agent: "rm a; echo x >>b", user: "echo x >>a; rm b", conflicts: "a b"},
		{name: "both new", agent: "echo 1 >n", user: "echo 2 >n", conflicts: "n"},
		{name: "file in the way", agent: "mkdir n; echo 1 >n/x", user: "echo 2 >n", conflicts: "n/x"},
		{name: "folder in the way", agent: "rm -r d; echo 1 >d", user: "echo 1 >d/mine.log", conflicts: "d"},
		{name: "link in the way", agent: "mkdir n m; echo 1 >n/x; echo 1 >m/x", user: "ln -s .. n; ln -s .git m", conflicts: "m/x n/x"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			repo := newRepo(t, seed)
			set, _, _ := elsewhere(t, repo, c.agent)
			sh(t, repo, c.user)
			before, index := tree(t, repo), sh(t, repo, "cksum .git/index")
			want := before
			if c.conflicts == "" {
				if c.both == "" {
					c.both = c.agent
				}
				_, _, dir := elsewhere(t, repo, c.both)
				want = tree(t, dir)
			}
			for round, dry := range []bool{true, false, false} {
				out, err := apply.Apply(background, "id", set, repo+"/.", dry)
				if equal(t, strings.Join(out.Conflicts, " "), c.conflicts); c.conflicts != "" {
					refused(t, err, contracts.ExitNegative, out.Conflicts[0])
				} else if check(t, err); (len(out.Changed) > 0) != (round < 2 && want != before) {
					t.Fatalf("round %d changed %q", round, out.Changed)
				}
				if dry {
					equal(t, tree(t, repo), before)
				} else {
					equal(t, tree(t, repo), want)
				}
			}
			equal(t, sh(t, repo, "cksum .git/index; ls .."), index+"repo\n")
		})
	}
}

func TestApplyAfterAnEarlierRunWasApplied(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed)
	first, _, dir := elsewhere(t, repo, "edit 2s/.*/draft/ a; echo tmp >n")
	second, _ := work(t, dir, "edit 2s/.*/final/ a; rm n")
	all, err := change.Compose(background, first, second)
	check(t, err)
	_, err = apply.Apply(background, "id", first, repo, false)
	check(t, err)
	sh(t, repo, "echo mine >>a")
	_, err = apply.Apply(background, "id", all, repo, false)
	check(t, err)
	sh(t, dir, "echo mine >>a")
	equal(t, tree(t, repo), tree(t, dir))
}

func TestApplyRefusesPathsOutsideTheWorkTree(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, strings.Replace(seed, "init -q", "init -q --separate-git-dir meta; echo meta >meta/info/exclude", 1))
	before := tree(t, filepath.Dir(repo))
	for _, path := range []git.Name{"../x", git.Name(repo) + "/../x", "d/../../x", ".git", ".GiT/config", "d/.git/x", ".git./x", "git~1/x", ".g\u200cit/x", "meta/hooks/x", ""} {
		set := change.Set{Changes: []change.File{{Path: path, After: change.Content(change.Regular, []byte("x"))}}}
		_, err := apply.Apply(background, "id", set, repo, false)
		refused(t, err, contracts.ExitNegative, "nothing was changed")
	}
	link := change.File{Path: "l", After: change.Content(change.Symlink, []byte(".."))}
	through := change.File{Path: "l/x", After: change.Content(change.Regular, nil)}
	_, err := apply.Apply(background, "id", change.Set{Changes: []change.File{link, through}}, repo, false)
	refused(t, err, contracts.ExitNegative, "l/x")
	equal(t, tree(t, filepath.Dir(repo)), before)
}

func TestApplyTakesLargeFilesFromTheirSource(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed)
	set, _, dir := elsewhere(t, repo, fmt.Sprintf("echo x >>a; dd if=/dev/zero of=big bs=1 count=1 seek=%d", change.MaxPatched))
	equal(t, strings.Join(set.Omitted(), " "), "big")
	check(t, os.Rename(dir+"/big", dir+"/away"))
	for _, dry := range []bool{true, false} {
		_, err := apply.Apply(background, "id", set, repo, dry)
		refused(t, err, contracts.ExitNegative, "big")
	}
	equal(t, sh(t, repo, "git status --porcelain"), "")
	check(t, os.Rename(dir+"/away", dir+"/big"))
	_, err := apply.Apply(background, "id", set, repo, false)
	check(t, err)
	sh(t, repo, "cmp big '"+dir+"/big'")
}

func TestApplyThatFailsHalfWayIsTakenBack(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed+"; chmod 600 b")
	set, _, _ := elsewhere(t, repo, "echo x >>a; rm b; mkdir n; echo 1 >n/x")
	// No link can have an empty target.
	set.Changes = append(set.Changes, change.File{Path: "z/z", After: change.Content(change.Symlink, nil)})
	before := tree(t, repo) + sh(t, repo, "ls -A")
	if _, err := apply.Apply(background, "id", set, repo, false); err == nil || !strings.Contains(err.Error(), "nothing was changed") {
		t.Fatalf("got %v", err)
	}
	equal(t, tree(t, repo)+sh(t, repo, "ls -A"), before)
}

func TestKilledApplyIsUndoneOrFinished(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed)
	set, store, dir := elsewhere(t, repo, "echo x >>a; rm b; mkdir n; for i in $(seq 100 299); do echo $i >n/$i; done")
	before := tree(t, repo)
	interrupt := func() {
		for range 20 {
			killWhen(t, repo+"/n/101", "apply", repo, store, func() {})
			if out, _ := apply.Apply(background, "id", change.Set{}, repo, true); out.Interrupted {
				return
			}
			sh(t, repo, "git checkout -q .; rm -r n") // it was too quick
		}
		t.Fatal("the apply always finished")
	}
	interrupt()
	out, err := apply.Undo(background, "id", set, repo)
	if check(t, err); !out.Interrupted || journal.Exists(repo+"/n") {
		t.Fatalf("%+v", out)
	}
	equal(t, tree(t, repo), before)
	interrupt()
	_, err = apply.Apply(background, "id", set, repo, false)
	check(t, err)
	out, err = apply.Undo(background, "id", set, repo)
	if check(t, err); out.Interrupted {
		t.Fatal("a finished apply was undone")
	}
	equal(t, tree(t, repo), tree(t, dir))
}

func TestAppliesAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed)
	var sets []change.Set
	for line := 2; line < 20; line += 4 {
		set, _, _ := elsewhere(t, repo, fmt.Sprintf("edit %ds/.*/done/ a", line))
		sets = append(sets, set)
	}
	var group errgroup.Group
	for _, set := range sets {
		group.Go(func() error { _, err := apply.Apply(background, "id", set, repo, false); return err })
	}
	check(t, group.Wait())
	equal(t, sh(t, repo, "grep -c done a"), "5\n")
}
