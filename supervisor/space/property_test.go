package space

import (
	"fmt"
	"path/filepath"
	"testing"

	"delegate/journal/disk"

	"pgregory.net/rapid"

	"delegate/supervisor/space/apply"
)

// edits draws a script of edits. Few names make two scripts collide.
func edits(t *rapid.T, label string, least int) string {
	path := rapid.SampledFrom([]string{"a", "a", "a", "b", "d", "d/c", "d/e/f", "b/x", "s p", "\xff"})
	step := rapid.SampledFrom([]string{
		`[ -f "$p" -a ! -L "$p" ] && edit "${n}s/.*/$who/" "$p"`, `[ -f "$p" -a ! -L "$p" ] && edit "${n}p" "$p"`, `[ -L "$p" ] || echo $n >>"$p"`,
		`clear; seq $n 20 >"$p"`, `clear; printf '\0%s' $n >"$p"`, `rm -rf "$p"`, `clear; ln -s "$n" "$p"`, `[ -L "$p" ] || chmod +x "$p"`,
	})
	script := `set +e; who=` + label + `; clear() { d=$p; while d=${d%/*}; [ "$d" != . ]; do [ -d "$d" ] || rm -f "$d"; done; rm -rf "$p"; mkdir -p "${p%/*}"; }`
	for range rapid.IntRange(least, 5).Draw(t, label) {
		script += fmt.Sprintf("\np='./%s' n=%d; %s", path.Draw(t, "p"), rapid.IntRange(1, 20).Draw(t, "n"), step.Draw(t, "step"))
	}
	return script + "\ntrue"
}

func TestApplyIsAllOrNothing(t *testing.T) {
	t.Parallel()
	origin := newRepo(t, seed+"; rm -r .git/hooks")
	rapid.Check(t, func(rt *rapid.T) {
		parent := disk.RealPath(t.TempDir())
		agent, user, idle := filepath.Join(parent, "agent"), filepath.Join(parent, "user"), filepath.Join(parent, "idle")
		sh(rt, parent, "cp -a '"+origin+"' agent; cd agent; "+edits(rt, "dirt", 0)+"; cp -a . ../user; cp -a . ../idle")
		set, _ := work(t, agent, edits(rt, "agent", 1))
		_, err := apply.Apply(background, "id", set, idle, false)
		check(rt, err)
		equal(rt, tree(rt, idle), tree(rt, agent))

		sh(rt, user, edits(rt, "user", 1))
		before := tree(rt, user)
		foreseen, _ := apply.Apply(background, "id", set, user, true)
		out, err := apply.Apply(background, "id", set, user, false)
		equal(rt, fmt.Sprint(out), fmt.Sprint(foreseen))
		after := tree(rt, user)
		if (err != nil) != (len(out.Conflicts) > 0) || (after != before) != (len(out.Changed) > 0) || err != nil && after != before {
			rt.Fatalf("%+v, %v\nbefore\n%s\nafter\n%s", out, err, before, after)
		}
		again, _ := apply.Apply(background, "id", set, user, false)
		equal(rt, fmt.Sprint(again.Conflicts, tree(rt, user)), fmt.Sprint(out.Conflicts, after))
	})
}
