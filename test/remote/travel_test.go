package remote

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"delegate/test/rig"
)

// sh runs a script in the checkout at home.
func (l *lab) sh(script string) string {
	l.T.Helper()
	cmd := exec.Command("sh", "-ec", "new() { git init -q $1; (cd $1; echo $2 > file; git add .; git commit -qm $2); }\n"+
		"sub() { git -c protocol.file.allow=always submodule -q \"$@\"; }\n"+script)
	cmd.Dir, cmd.Env = l.Repo, l.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.T.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// command is a run of a script on the host.
func command(script string, flags ...string) []string {
	return append(append([]string{"run", "--json", "--on", "build", "-H", "exec"}, flags...), "--", "sh", "-exc", script)
}

// older is a host with a release to which only one bare repository travelled.
func (l *lab) older() *rig.Rig {
	return l.filtered(`s/"store","repos","submodules","lfs","send_ignored",//`)
}

func (l *lab) wantNoCheckouts() {
	l.T.Helper()
	mirrors := filepath.Join(l.host.Home, ".local", "state", "delegate", "mirrors")
	checkouts, _ := filepath.Glob(mirrors + "/.checkouts/[^.]*")
	worktrees, _ := filepath.Glob(mirrors + "/*/.git/worktrees/*")
	l.Same("what is left on the host", append(checkouts, worktrees...), []string{})
}

func TestSeveralRepositoriesTravel(t *testing.T) {
	l := newLab(t)
	l.sh(`new ../lib lib; new ../deep/specs specs; echo dirty >> ../lib/file; echo work > ../go.work; echo token > ../.npmrc`)
	repos := []string{"--repo", "../lib", "--repo", "../deep/specs:ro"}
	l.Has(l.older().Want(2, command("true", repos...)...).Stderr, "lacks repos")

	out := l.Want(0, command(`test ! -e ../.npmrc; cat ../lib/file ../deep/specs/file ../go.work > seen; echo new > ../lib/new`,
		append(repos, "--verify", "test -e ../lib/new", "--prove")...)...)
	id := out.Get("run_id").Str
	l.Same("the paths", out.Get("dirty_paths_changed|@ugly"), `["../lib/new","seen"]`)
	l.Same("the repositories", out.Get("space.repos.#.[prefix,read_only,checkout_branch]|@ugly"),
		`[["../deep/specs",true,"main"],["../lib",false,"main"]]`)
	l.Has(l.Read(filepath.Join(l.Runs, id, "meta.json")), "remote-run.v2")
	l.Has(l.Want(2, "start", "--resume", id, "--repo", "../lib", "--", "true").Stderr, "keeps its parent's repositories")
	l.Has(l.Want(0, "diff", id).Stdout, "../lib/new", "+dirty")
	l.sh(`git -C ../lib commit -qam dirty`)
	l.Want(0, "land", id)
	l.Same("what landed", l.sh(`git show HEAD:seen; git -C ../lib show HEAD:new`), "lib\ndirty\nspecs\nwork\nnew\n")
	l.prune()
	l.wantNothingLeft()
	l.wantNoCheckouts()
}

func TestAHostCannotUnlockAReadOnlyRepository(t *testing.T) {
	l := newLab(t)
	l.sh(`new ../lib lib`)
	id := l.there("await "+l.onHost("go")+"\nsh echo x > a", "--repo", "../lib:ro")
	l.host.UntilStatus(id, "state", "running")
	l.host.Until("the agent", func() bool { return l.host.Read(filepath.Join(l.host.Runs, id, "stdout.log")) != "" })
	l.Write(filepath.Join(l.host.Want(0, "space", "list", "--all", "--json").Get("0.path").Str, "../lib/file"), "changed\n")
	l.letGo()
	l.host.Want(1, "wait", id)
	// Each edit keeps the length, so that the frames stay whole.
	for _, edit := range []string{`s/"read_only": true/"read_only":false/`, `s/"prefix": "..\/lib"/"prefix": "..\/etc"/`} {
		l.Has(l.filtered(edit).Want(9, "collect", id).Stderr, "repository that was not sent")
	}
	l.Has(l.filtered(`s/"read_only_changed"/"read_only_chanxxx"/`).Want(1, "wait", id).Stdout, "../lib/file, which :ro forbids")
	l.Want(0, "apply", id, "--force")
	l.Same("the files", l.Read("a")+l.Read("../lib/file"), "x\nlib\n")
}

func TestSubmodulesTravel(t *testing.T) {
	l := newLab(t)
	l.sh(`new ../inner inner; new ../outer outer; new ../added added; new ../unused unused
(cd ../outer; sub add ../inner 'in ner'; git commit -qm inner)
sub add ../outer libs/outer; sub add ../unused unused; sub update --init --recursive; git commit -qm submodules
sub deinit unused; sub add --depth 1 "file://$PWD/../added" added
(cd libs/outer; echo committed >> file; git commit -qam more; echo dirty >> 'in ner/file')
rm -rf ../inner ../outer ../added ../unused`)
	l.Has(l.older().Want(0, command("test ! -e libs/outer/file")...).Stderr, "submodules and your work in them do not travel")
	l.Want(0, command(`test "$(cat libs/outer/file libs/outer/in*/file | xargs)" = "outer inner"`, "--base", "HEAD")...)

	id := l.flow(`tasks:
  one: {host: build, prompt: "fake: sh echo one >> 'libs/outer/in ner/file'", verify: ["grep one libs/outer/in*/file"], prove: true}
  two: {host: build, needs: [one], prompt: "fake: sh test ! -e unused/file && cat added/file libs/outer/file libs/outer/in*/file > seen"}
`)
	l.Want(0, "wait", id)
	l.Want(0, "apply", id)
	l.Same("what was seen", l.Read("seen"), "added\nouter\ncommitted\ninner\ndirty\none\n")
	l.Same("the submodule's file", l.Read("libs/outer/in ner/file"), "inner\ndirty\none\n")
	l.prune()
	l.wantNothingLeft()
	l.wantNoCheckouts()
}

func TestLFSObjectsTravel(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	l := newLab(t)
	oid := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text+"\n"))) }
	l.sh(`git lfs install --skip-repo; track() { git lfs track '*.bin'; echo $1 > $1.bin; git add .; git commit -qm $1; }
new ../assets assets; (cd ../assets; track inner); sub add ../assets assets; track old; git rm -q old.bin; track lost; track kept
git show :lost.bin > lost.bin; find .git/lfs -name ` + oid("lost") + ` -delete; git add lost.bin`)

	l.profile("export PATH=" + filepath.Dir(l.Script(l.onHost("broken/git-lfs"), "#!/bin/sh\nexit 127\n")) + ":$PATH")
	l.Has(l.Want(2, command("true")...).Stderr, "build has no git-lfs", "inner.bin")
	l.profile("")
	l.Has(l.older().Want(0, command("grep oid kept.bin")...).Stderr, "Git LFS objects do not travel")

	out := l.inHome("a").Want(0, command(`cat kept.bin assets/inner.bin > new.bin; echo more >> kept.bin; git diff; grep oid lost.bin`)...)
	l.Same("the paths", out.Get("dirty_paths_changed|@ugly"), `["kept.bin","new.bin"]`)
	l.Has(out.Get("warnings").Raw, "only the Git LFS pointer of", "lost.bin")
	l.Same("the warnings", out.Get("warnings.#"), 1)
	l.inHome("b").Want(0, command(`grep -x kept kept.bin; grep -x inner assets/inner.bin`)...)
	l.Want(0, command(`grep -x kept kept.bin; grep -x inner assets/inner.bin`)...)
	sent := l.Read(l.onHost("sent-a")) + l.Read(l.onHost("sent-b"))
	for text, times := range map[string]int{"kept": 1, "inner": 1, "old": 0} {
		l.Same("the copies of "+text, strings.Count(sent, `"lfs/`+oid(text)), times)
	}
	l.Want(0, "apply", out.Get("run_id").Str)
	l.Same("the work", l.Read("kept.bin")+l.Read("new.bin"), "kept\nmore\nkept\ninner\n")
}

func TestIgnoredFilesTravelOnlyWhereAsked(t *testing.T) {
	l := newLab(t)
	l.sh(`printf '%s\n' .env secret deps CLAUDE.local.md > .gitignore; printf '%s\n' .env deps > .worktreeinclude; mkdir -p src deps/bin
touch src/code; git add .; git commit -qm rules; echo key > src/.env; touch secret CLAUDE.local.md
printf '#!/bin/sh\ncat %s/src/code\n' "$PWD" > deps/bin/tool; chmod +x deps/bin/tool; ln -s "$PWD/src" deps/link`)
	l.Has(l.Want(0, command("test ! -e src/.env")...).Get("warnings").Raw, "send_ignored")

	l.Setenv("DELEGATE_CONFIG", l.Write(filepath.Join(l.Root, "config.yaml"), "hosts: {build: {ssh: build, send_ignored: true}}\n"))
	l.Has(l.older().Want(2, command("true")...).Stderr, "lacks send_ignored")
	// Before the change, the check fails only once it has found the ignored files.
	flags := []string{"--space-name", "kept", "--prove", "--verify", "cat src/.env && deps/bin/tool | grep new && grep new deps/link/code"}
	out := l.Want(0, command(`test ! -e secret; test ! -e CLAUDE.local.md; echo new > src/code; echo other >> src/.env`, flags...)...)
	l.Same("the paths", out.Get("dirty_paths_changed|@ugly"), `["src/code"]`)
	l.Same("the check before the change", l.Read(out.Get("proof.logs.before").Str), "key\n")
	l.Same("the second run's space", l.Want(0, command("grep other src/.env", "--space-name", "kept")...).Get("space.path"), out.Get("space.path"))
	l.Want(0, "space", "release", "kept", "--force")
	l.prune()
	l.wantNoCheckouts()
	_, err := os.Stat(out.Get("space.path").Str)
	l.Same("the space has gone", os.IsNotExist(err), true)
}
