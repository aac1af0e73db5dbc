package gitstate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// edits draws a script of things that an agent does. Few names make them collide.
func edits(t *rapid.T, label string) string {
	path := rapid.SampledFrom([]string{"a", "b", "d", "d/c", "d/e", "d/e/f", "a/x", "s p", "한,글", "new\nline", "\xff", "-n"})
	step := rapid.SampledFrom([]string{
		`clear; seq $n 30 >"$p"`, `clear; printf '\0%s' $n >"$p"`, `clear; : >"$p"`, `clear; printf '%s\r\nend' $n >"$p"`,
		`[ -L "$p" ] || echo $n >>"$p"`, `rm -rf "$p"`, `clear; ln -s "$n" "$p"`, `[ -L "$p" ] || chmod +x "$p"`, `touch -c "$p"`,
		`mv "$q" ../moved && clear && mv ../moved "$p"`,
		`git add -A`, `git add "$p"`, `git add -N "$p"`, `git rm -rq --cached "$p"`, `git commit -qam $n`, `git commit -q --amend -m $n`,
		`git stash -u`, `git stash pop`, `git reset --hard`, `git reset HEAD~`, `git checkout -b b$n`, `git checkout main`, `git checkout -- "$p"`,
		`git update-index --assume-unchanged "$p"`, `git clean -fd`,
	})
	script := `set +e; clear() { d=$p; while d=${d%/*}; [ "$d" != . ]; do [ -d "$d" ] || rm -f "$d"; done; rm -rf "$p"; mkdir -p "${p%/*}"; }`
	for range rapid.IntRange(0, 8).Draw(t, label) {
		script += fmt.Sprintf("\np='./%s' q='./%s' n=%d; %s", path.Draw(t, "p"), path.Draw(t, "q"), rapid.IntRange(1, 9).Draw(t, "n"), step.Draw(t, "step"))
	}
	return script + "\ntrue"
}

func TestDeltaEqualsAWalkAndThePatchRebuildsTheTree(t *testing.T) {
	t.Parallel()
	origin := newRepo(t, seed+"; rm -r .git/hooks")
	rapid.Check(t, func(rt *rapid.T) {
		parent := t.TempDir()
		dir, replay, store := filepath.Join(parent, "repo"), filepath.Join(parent, "replay"), filepath.Join(parent, "store")
		sh(rt, origin, "cp -a . '"+dir+"'; cd '"+dir+"'; "+edits(rt, "dirt")+"; cp -a . ../replay; rm -rf ../replay/.git; find ../replay/* -depth -type d -empty -delete; true")
		before := walk(rt, dir)
		_, err := Begin(background, dir, store, Scope{})
		check(rt, err)
		sh(rt, dir, edits(rt, "run"))
		got, err := Measure(background, store, nil)
		check(rt, err)
		after := walk(rt, dir)
		if want := differing(before, after); !got.Complete || !slices.Equal(got.Paths, want) {
			rt.Fatalf("measured %q, walked %q; gaps %q", got.Paths, want, got.Gaps)
		}
		check(rt, os.RemoveAll(dir))
		gitApply(rt, store, replay)
		if wrong := differing(walk(rt, replay), after); len(wrong) > 0 {
			rt.Fatalf("the patch does not rebuild %s", strings.Join(wrong, ", "))
		}
	})
}
