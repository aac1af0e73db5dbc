package gitstate

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

const (
	withSubmodule = seed + `; git init -q ../lib; (cd ../lib; seq 1 9 >f; git add .; git commit -qm lib); git submodule -q add ../lib sub; git commit -qm sub`
	withConflict  = seed + `; git checkout -qb x; echo x >b; git commit -qam x; git checkout -q main; echo y >b; git commit -qam y; git merge x || true`
)

func TestDelta(t *testing.T) {
	for _, c := range []struct {
		name, before, run string
		paths             string // separated by "|"
		head, index       bool
		noPatch           bool // `git apply` cannot rebuild this tree
	}{
		{name: "nothing", before: seed, run: "true"},
		{name: "edit add delete", before: seed, run: "echo x >>a; rm b; mkdir -p n/m; echo 1 >n/m/x", paths: "a|b|n/m/x"},
		{name: "old dirt", before: seed + "; echo x >>a; echo x >>b; mkdir u; echo 1 >u/1; rm d/c", run: "echo y >>b; echo 2 >u/2", paths: "b|u/2"},
		{name: "untracked hidden by config", before: seed + "; git config status.showUntrackedFiles no", run: "echo 1 >n", paths: "n"},
		{name: "odd names", before: seed + `; echo 1 >"$(printf 'x\ny')"; echo 1 >' s'; git add .; git commit -qm n`,
			run: `echo 1 >한글; echo 2 >a,b; echo 3 >>"$(printf 'x\ny')"; echo 4 >"$(printf 'z\377')"; echo 5 >'"q'; echo 6 >>' s'`, paths: " s|\"q|\"z\\377\"|a,b|x\ny|한글"},
		{name: "rename", before: seed, run: "mv a z", paths: "a|z"},
		{name: "staged rename", before: seed, run: "git mv a z", paths: "a|z", index: true},
		{name: "old staged rename", before: seed + "; git mv a z", run: "echo 1 >>z", paths: "z"},
		{name: "modes", before: seed + "; echo 1 >u", run: "chmod +x a u", paths: "a|u"},
		{name: "modes not trusted", before: seed + "; git config core.fileMode false", run: "chmod +x a"},
		{name: "links", before: seed + "; ln -s a l; git add l; git commit -qm l", run: "ln -sfn d l; rm b; ln -s /nowhere b", paths: "b|l"},
		{name: "folder to link", before: seed + "; mkdir e; echo c >e/c", run: "rm -r d; ln -s e d", paths: "d|d/c"},
		{name: "file and folder swap", before: seed, run: "mv b t; mv d b; mv t d", paths: "b|b/c|d|d/c"},
		{name: "binary", before: seed + `; printf 'a\0b' >bin; git add .; git commit -qm b`, run: `printf 'a\0c' >bin; printf '\0' >new; : >empty`, paths: "bin|empty|new"},
		{name: "commit", before: seed, run: "echo x >>a; git commit -qam x", paths: "a", head: true},
		{name: "commit of old dirt", before: seed + "; echo x >>a; echo u >u", run: "git add .; git commit -qm x", head: true},
		{name: "commit then restore", before: seed, run: "echo x >b; git commit -qam x; echo b >b", head: true},
		{name: "amend", before: seed, run: "git commit -q --amend -m other", head: true},
		{name: "switch branch", before: seed, run: "git checkout -qb other", head: true},
		{name: "detach", before: seed, run: "git checkout -q --detach", head: true},
		{name: "stash", before: seed + "; echo x >>a; echo u >u", run: "git stash -uq", paths: "a|u"},
		{name: "reset", before: seed + "; echo x >>a; git commit -qam x", run: "git reset -q --hard HEAD~", paths: "a", head: true},
		{name: "revert dirt", before: seed + "; echo x >>a; rm b", run: "git checkout -q a b", paths: "a|b"},
		{name: "touch", before: seed + "; echo x >>a; echo u >u", run: "touch a b u; git status >/dev/null"},
		{name: "same size and time", before: seed + "; echo u >u", run: "for f in b u; do cp -p $f ../t; echo X >$f; touch -r ../t $f; done", paths: "b|u"},
		{name: "same size and backdated", before: seed + "; touch -t 202001010000 b; git add b", run: "echo X >b; touch -t 202001010000 b", paths: "b"},
		{name: "stage old dirt", before: seed + "; echo x >>a", run: "git add a", index: true},
		{name: "untrack", before: seed, run: "git rm -q --cached a", index: true},
		{name: "intent to add", before: seed + "; echo u >u", run: "git add -N u", index: true},
		{name: "intent to rename", before: seed, run: "mv a z; git add -N z", paths: "a|z", index: true},
		{name: "resolve conflict", before: withConflict, run: "echo z >b; git add b", paths: "b", index: true},
		{name: "leave conflict", before: withConflict, run: "echo z >>a", paths: "a"},
		{name: "ignored", before: seed, run: "echo 1 >x.log", noPatch: true},
		{name: "newly ignored", before: seed + "; echo 1 >u; echo 1 >v", run: "printf 'u\nv\n' >>.gitignore; echo 2 >v", paths: ".gitignore|v"},
		{name: "no longer ignored", before: seed + "; mkdir o.log; echo 1 >o.log/f; echo 1 >x.log; sleep 0.02", run: ": >.gitignore; echo 1 >o.log/new", paths: ".gitignore|o.log/new"},
		{name: "assume unchanged", before: seed + "; git update-index --assume-unchanged a b d/c; echo x >>b", run: "echo x >>a; rm d/c", paths: "a|d/c"},
		{name: "hidden during the run", before: seed, run: "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo x >>a; echo x >>b", paths: "a|b"},
		{name: "sparse", before: seed + "; git sparse-checkout set --sparse-index e", run: "echo x >>a", paths: "a"},
		{name: "sparse widened", before: seed + "; git sparse-checkout set e", run: "git sparse-checkout add d", noPatch: true},
		{name: "sparse narrowed", before: seed, run: "git sparse-checkout set e", noPatch: true},
		{name: "split index", before: seed + "; git update-index --split-index", run: "echo x >>a", paths: "a"},
		{name: "sha256", before: strings.Replace(seed, "init -q", "init -q --object-format=sha256", 1), run: `echo x >>a; printf '\0' >b`, paths: "a|b"},
		{name: "no commits", before: "git init -q; echo 1 >u", run: "echo 1 >v", paths: "v"},
		{name: "first commit", before: "git init -q; echo 1 >u", run: "echo 1 >v; git add .; git commit -qm 1", paths: "v", head: true},
		{name: "submodule edit", before: withSubmodule + "; echo 1 >sub/old", run: "echo x >>sub/f; echo 1 >sub/new", paths: "sub/f|sub/new"},
		{name: "submodule commit", before: withSubmodule, run: "cd sub; echo x >>f; git commit -qam x", paths: "sub/f", head: true},
		{name: "submodule removed", before: withSubmodule, run: "rm -rf sub", paths: "sub/f"},
		{name: "submodule not checked out", before: withSubmodule + "; git submodule -q deinit sub", run: "echo 1 >sub/x", paths: "sub/x"},
		{name: "nested repository", before: seed + "; git init -q n; (cd n; echo 1 >f; echo 1 >g; git add .; git commit -qm n)", run: "echo 2 >n/f", paths: "n/f"},
		{name: "new nested repository", before: seed + "; mkdir n; echo 1 >n/old", run: "cd n; git init -q; echo 1 >f; git add .; git commit -qm n", paths: "n/f"},
		{name: "file to repository", before: seed, run: "rm a b; for r in a b; do git init -q $r; echo 1 >$r/f; done; cd a; git add .; git commit -qm n", paths: "a|a/f|b|b/f"},
		{name: "autocrlf", before: seed + "; git config core.autocrlf true; rm a b; git checkout -q a b", run: `printf 'x\r\n' >>a; touch b`, paths: "a"},
		{name: "crlf kept as lf", before: `git init -q; echo '* text=auto' >.gitattributes; printf '1\r\n2\r\n' >a; touch -t 202001010000 a; git add .; git commit -qm 1`, run: `printf '3\r\n' >>a`, paths: "a"},
		{name: "filter", before: `git init -q; git config filter.r.clean 'tr a-z A-Z'; git config filter.r.smudge 'tr A-Z a-z'; echo '*.r filter=r' >.gitattributes; echo abc >x.r; echo abc >y.r; git add .; git commit -qm 1`,
			run: "echo def >>x.r; echo z >y.r; git commit -qm 2 y.r; echo abc >y.r", paths: "x.r", head: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := newRepo(t, c.before)
			sh(t, dir, "cp -a . ../copy; find ../copy -name .git -prune -exec rm -rf {} +")
			got, store := measured(t, dir, c.run)
			if !got.Complete || got.Paths == nil || strings.Join(got.Paths, "|") != c.paths || *got.HeadChanged != c.head || *got.IndexChanged != c.index {
				t.Fatalf("paths %q, head %v, index %v, gaps %q", got.Paths, *got.HeadChanged, *got.IndexChanged, got.Gaps)
			}
			status := sh(t, dir, "git -c core.quotePath=false status --porcelain -uall 2>/dev/null")
			if want := strings.ReplaceAll(status, "z\xff", `"z\377"`); strings.Join(append(got.Visible, ""), "\n") != want {
				t.Errorf("visible %q, but git says %q", got.Visible, want)
			}
			if c.noPatch || c.paths == "" {
				return
			}
			want := walk(t, dir)
			check(t, os.RemoveAll(dir)) // the patch needs no repository
			replay := filepath.Join(dir, "..", "copy")
			if c.name == "sha256" {
				sh(t, replay, "git init -q --object-format=sha256")
			}
			gitApply(t, store, replay)
			if diff := differing(walk(t, replay), want); len(diff) > 0 {
				t.Errorf("the patch does not rebuild %q", diff)
			}
		})
	}
}

func gitApply(t fataler, store, dir string) {
	t.Helper()
	set, err := change.Load(store)
	check(t, err)
	var patch bytes.Buffer
	check(t, set.WritePatch(background, &patch))
	check(t, os.WriteFile(dir+".patch", patch.Bytes(), 0o600))
	if patch.Len() > 0 {
		sh(t, dir, `git apply --whitespace=nowarn "$(pwd).patch" || { cat "$(pwd).patch"; false; }`)
	}
}

// walk reads a tree without git.
func walk(t fataler, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, filepath.Walk(root, func(path string, info os.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case info.Name() == ".git" && info.IsDir() && path != root:
			return filepath.SkipDir
		case info.Name() == ".git" || info.IsDir():
		case info.Mode()&os.ModeSymlink != 0:
			target, err := os.Readlink(path)
			files[path[len(root)+1:]] = "link " + target
			return err
		default:
			data, err := os.ReadFile(path)
			files[path[len(root)+1:]] = (info.Mode() & 0o100).String() + string(data)
			return err
		}
		return nil
	}))
	return files
}

func differing(a, b map[string]string) []string {
	var names []git.Name
	for _, files := range []map[string]string{a, b} {
		for path := range files {
			if a[path] != b[path] {
				names = append(names, git.Name(path))
			}
		}
	}
	return slices.Clip(git.Report(names))
}
