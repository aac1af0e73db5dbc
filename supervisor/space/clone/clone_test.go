//go:build unix

package clone

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// These tests skip the probe, so on most file systems a copy stands in for the clone. test/clone has the real thing.

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "clone-home-")
	if err != nil {
		panic(err)
	}
	config := "[user]\nname = Test\nemail = test@example.invalid\n[core]\nfsync = none\n[maintenance]\nauto = false\n" +
		"[filter \"upper\"]\nsmudge = tr a-z A-Z\nclean = tr A-Z a-z\n"
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o600); err != nil {
		panic(err)
	}
	os.Setenv("HOME", home)
	os.Setenv("XDG_CONFIG_HOME", home)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	// The property is seeded and quick unless a flag says otherwise.
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "12"), flag.Set("rapid.nofailfile", "true")
	_ = flag.Set("rapid.shrinktime", "5s")
	code := m.Run()
	os.RemoveAll(home)
	os.Exit(code)
}

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t rapid.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// seed commits a file of each kind, with no attributes yet, so that any that are added later find them unconverted.
const seed = `git init -q --template=; mkdir -p d/e .git/info
printf 'one $Id$\ntwo\n' | tee a d/b d/e/c 's p' >x; printf 'dos\r\n' | tee dos >d/e/dos; printf '\0\n' >bin; : >empty
chmod +x x; ln -s a link; git add .; git update-index --add --cacheinfo 160000,$(git hash-object a),module; git commit -qm one
`

// describe gives the mode and the content of all in a work tree, and what its index says.
func describe(t rapid.TB, c git.Checkout) string {
	var all strings.Builder
	check(t, filepath.Walk(c.Root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Name() == ".git" {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			check(t, err)
			content = string(data)
		}
		fmt.Fprintf(&all, "%q %v %q\n", path[len(c.Root):], info.Mode(), content)
		return nil
	}))
	return all.String() + sh(t, c.Root, "git ls-files -t --stage")
}

// addWorktrees runs script in the new folder repo under dir, and returns that checkout and two empty worktrees of it.
func addWorktrees(t rapid.TB, dir, script string) (user, made, plain git.Checkout) {
	dir = disk.RealPath(dir)
	sh(t, dir, "mkdir repo; cd repo; "+script+"\nfor w in made plain; do git worktree add -q --detach --no-checkout ../$w $base; done")
	user, _ = git.At(filepath.Join(dir, "repo"))
	made, _ = git.At(filepath.Join(dir, "made"))
	plain, _ = git.At(filepath.Join(dir, "plain"))
	return user, made, plain
}

// compare checks that cloning changes nothing about a checkout, and returns the clones that git left alone.
func compare(t rapid.TB, dir, script string) (kept []string) {
	ctx := context.Background()
	user, made, plain := addWorktrees(t, dir, script)
	const userState = "ls -li .git/index; cksum .git/index; ls -AlR d 2>&1 || true"
	before := sh(t, user.Root, userState)
	check(t, cloneAll(ctx, user, made))
	// An open file keeps its inode from being used again.
	clones := map[string]*os.File{}
	check(t, filepath.Walk(made.Root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && info.Name() != ".git" {
			clones[path], err = os.Open(path)
		}
		return err
	}))
	check(t, writeMissing(ctx, made))
	for path, f := range clones {
		cloned, err := f.Stat()
		check(t, errors.Join(err, f.Close()))
		if now, err := os.Lstat(path); err == nil && os.SameFile(cloned, now) {
			kept = append(kept, path[len(made.Root)+1:])
		}
	}
	sh(t, plain.Root, "git read-tree --reset -u HEAD")
	if got, want := describe(t, made), describe(t, plain); got != want {
		t.Fatalf("after\n%s\ngot\n%s\ngit writes\n%s", script, got, want)
	}
	if after := sh(t, user.Root, userState); after != before {
		t.Fatalf("the user's checkout was\n%s\nand is\n%s", before, after)
	}
	sh(t, made.Root, "git fsck --no-dangling")
	// An index from the future would hide an edit that is made at once.
	if index, err := os.Stat(filepath.Join(made.GitDir, "index")); err != nil || index.ModTime().After(time.Now()) {
		t.Fatalf("the index is missing or from the future: %v", err)
	}
	slices.Sort(kept)
	return kept
}

func TestWhichFilesAreCloned(t *testing.T) {
	const all = "a,bin,d/b,d/e/c,d/e/dos,dos,empty,s p,x"
	for name, c := range map[string]struct{ script, want string }{
		"clean":       {seed, all},
		"SHA-256":     {"export GIT_DEFAULT_HASH=sha256; " + seed, all},
		"split index": {seed + "git config core.splitIndex true", all},
		"modes":       {seed + "git config core.fileMode false; chmod 700 a; chmod 400 x", all},
		"edits that git cannot see": {seed + `git update-index --assume-unchanged a; git update-index --skip-worktree x
			for f in a x d/b; do cp -p $f t; tr o 0 <t >$f; touch -r t $f; done; rm bin empty; mkfifo bin; ln -sf d/e/c 's p'`,
			"d/e/c,d/e/dos,dos"},
		"a replaced blob": {seed + "git replace $(git hash-object bin) $(git hash-object dos)", "a,d/b,d/e/c,d/e/dos,dos,empty,s p,x"},
		"another base":    {seed + "base=HEAD~; echo new >a; git rm -qr d; git commit -qam two", "bin,dos,empty,s p,x"},
		"committed attributes": {seed + `printf 'a ident\nb filter=upper\nc eol=crlf\nx working-tree-encoding=UTF-16LE\n' >.gitattributes
			echo 'bin text=auto' >>.gitattributes; git update-index --add .gitattributes; git commit -qm two; rm .gitattributes`,
			"bin,d/e/dos,dos,empty,s p"},
		"uncommitted attributes": {seed + "echo '* eol=crlf' >.gitattributes; rm a; git checkout -q a", all[2:]},
		"autocrlf":               {seed + `git config core.autocrlf true; printf 'bin binary\na eol=lf\nx text=unset\n' >.git/info/attributes`, "a,bin"},
		"sparse": {seed + `git config core.sparseCheckout true; echo /a >.git/info/sparse-checkout; echo '* text' >.git/info/attributes`,
			"a"},
		"names that differ in case": {seed + "git config core.ignoreCase true; " +
			"git update-index --add --cacheinfo 100644,$(git hash-object a),D/z; git commit -qm two", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := strings.Join(compare(t, t.TempDir(), c.script), ","); got != c.want {
				t.Errorf("cloned %q, want %q", got, c.want)
			}
		})
	}
}

func TestCloningEqualsGit(t *testing.T) {
	path := rapid.SampledFrom([]string{"a", "d/b", "d/e/c", "d/e/dos", "dos", "bin", "x", "link", "d"})
	pattern := rapid.SampledFrom([]string{"*", "*", "a", "b", "dos"})
	attribute := rapid.SampledFrom([]string{
		"text", "text=auto", "-text", "binary", "eol=lf", "eol=crlf", "crlf", "-crlf", "crlf=input", "ident", "-ident", "filter=upper",
		"working-tree-encoding=UTF-16LE", "text eol=crlf", "text=unset",
	})
	setting := rapid.SampledFrom([]string{
		"core.autocrlf true", "core.autocrlf input", "core.eol crlf", "core.fileMode false", "core.symlinks false", "core.ignoreStat true",
		"core.sharedRepository group", "core.ignoreCase true", "index.version 4",
	})
	step := rapid.SampledFrom([]string{
		`echo "$rule" >>.gitattributes`, `echo "$rule" >>.git/info/attributes`, `git config $setting`, `git config $setting`,
		`echo "$rule" >>.gitattributes; git update-index --add .gitattributes; git commit -qm rule`,
		`echo "$rule" >>d/.gitattributes; git update-index --add d/.gitattributes; git commit -qm rule; rm d/.gitattributes`,
		`rm -r $p; git checkout -q $p`, `rm -r $p`, `mv $p moved; ln -s "$PWD/moved" $p`, `chmod 711 $p`, `git commit -qam edit`,
		`cp -p $p t && tr o 0 <t >$p && touch -r t $p`, `cp $p t && awk '{ print $0 "\r" }' t >$p`,
		`git update-index --assume-unchanged $p; echo more >>$p`, `git update-index --skip-worktree $p; echo more >>$p`,
		`base=$(git rev-parse HEAD); echo more >>$p; git commit -qam later`,
		`git sparse-checkout set --sparse-index other`, `git config core.sparseCheckout true; echo "/$p" >.git/info/sparse-checkout`,
	})
	rapid.Check(t, func(rt *rapid.T) {
		defer syscall.Umask(syscall.Umask(rapid.SampledFrom([]int{0o022, 0o077, 0o002}).Draw(rt, "umask")))
		// A step may not fit what those before it have left.
		script := seed + "set +e"
		for range rapid.IntRange(3, 10).Draw(rt, "steps") {
			script += fmt.Sprintf("\np=%s rule='%s %s' setting='%s'; %s",
				path.Draw(rt, "p"), pattern.Draw(rt, "pattern"), attribute.Draw(rt, "attribute"), setting.Draw(rt, "setting"), step.Draw(rt, "step"))
		}
		compare(rt, t.TempDir(), script)
	})
}

func TestGitSeesAnEditMadeAtOnce(t *testing.T) {
	for name, setting := range map[string]string{
		"plain":           ":",
		"split index":     "git config core.splitIndex true",
		"sparse index":    "git sparse-checkout set --sparse-index d",
		"untracked cache": "git config core.untrackedCache true",
		"fsmonitor":       `git config core.fsmonitor "printf 'token\0/\0' #"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			user, made, _ := addWorktrees(t, t.TempDir(), seed+setting)
			check(t, errors.Join(cloneAll(t.Context(), user, made), writeMissing(t.Context(), made)))
			// The edit keeps the size and the inode.
			if got := sh(t, made.Root, "printf O 1<>d/b; : >d/new; git status --porcelain"); got != " M d/b\n?? d/new\n" {
				t.Errorf("git status gives %q", got)
			}
		})
	}
}

func TestTheProbeLeavesNothing(t *testing.T) {
	user, made, plain := addWorktrees(t, t.TempDir(), seed)
	check(t, CheckOut(t.Context(), user, made))
	sh(t, plain.Root, "git read-tree --reset -u HEAD")
	if got, want := describe(t, made), describe(t, plain); got != want {
		t.Fatalf("got\n%s\ngit writes\n%s", got, want)
	}
}
