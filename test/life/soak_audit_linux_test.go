//go:build soak

package life

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts/printed"
	"delegate/test/rig"
)

// auditDay sees all work through as `todo` advises, with no more kills, and then checks what the day has left.
func (d *day) auditDay() {
	left := d.landTheRest()
	for name := range d.repos {
		d.auditHistory(name, left)
	}
	d.auditLeftovers()
}

func (d *day) todo() []printed.TodoRow {
	var todo printed.Todo
	d.must(json.Unmarshal([]byte(d.Want(0, "todo", "--json").Stdout), &todo))
	return todo.Rows
}

// landTheRest returns the patches that their check keeps from landing, which it discards.
func (d *day) landTheRest() (left string) {
	d.do(nil, "land", "--all")
	forced := map[string]bool{}
	// Processes that were started under fire may yet kill themselves, so one round is not always enough.
	for round, busy := 0, true; busy; round++ {
		rows := d.todo()
		if round == 12 {
			d.Fatalf("stuck: %+v", rows)
		}
		busy = false
		for _, row := range rows {
			switch next := strings.Fields(row.Next)[1:]; {
			case next[0] == "flow", next[0] == "collect" && !row.Ended:
				d.do(nil, next...)
			case !row.Ended:
				d.do(nil, "wait", row.ID)
			case row.Landable && !forced[row.ID]:
				forced[row.ID] = true
				d.do(nil, "land", row.ID, "--force")
			default:
				continue
			}
			busy = true
		}
	}
	for _, row := range d.todo() {
		if row.Landable {
			patch := d.Want(0, "diff", row.ID, "--cumulative").Stdout
			if left += patch; !strings.Contains(patch, "+agent line") || !strings.Contains(patch, "claims") {
				d.Errorf("stuck: %s cannot land (%s)\n%s", row.ID, row.Evidence, patch)
			}
			d.tally.add("pieces not landed", row.Evidence)
		}
		if out := d.delegate("discard", row.ID); out.Code != 0 {
			d.Errorf("stuck: %s cannot be discarded: %s", row.ID, out.Stderr)
		}
	}
	return left
}

// within returns what a list of "REPOSITORY TEXT" has for one repository.
func within(repo string, list []string) (texts []string) {
	for _, entry := range list {
		if text, ours := strings.CutPrefix(entry, repo+" "); ours {
			texts = append(texts, text)
		}
	}
	return texts
}

// changes returns the lines that a patch adds, and those that it removes.
func changes(patch string) (added, removed []string) {
	for line := range strings.SplitSeq(patch, "\n") {
		if text, adds := strings.CutPrefix(line, "+"); adds && !strings.HasPrefix(text, "++") {
			added = append(added, text)
		} else if text, removes := strings.CutPrefix(line, "-"); removes && !strings.HasPrefix(text, "--") {
			removed = append(removed, text)
		}
	}
	return added, removed
}

func byAgent(line string) bool { return strings.HasPrefix(line, "agent line") }

func byUser(line string) bool { return strings.HasPrefix(line, "user ") }

// auditHistory rests on this: everyone only ever adds lines, each unlike any other.
func (d *day) auditHistory(repo, left string) {
	git := func(args ...string) string { return d.Git(append([]string{"-C", d.repos[repo]}, args...)...) }
	passed, claims := d.Read(d.home("passed")), 0
	var subjects, landed []string
	for _, commit := range strings.Split(git("log", "--reverse", "-p", "-U0", "--format=%x00%T %s", "main", "--", notes), "\x00")[2:] {
		head, patch, _ := strings.Cut(commit, "\n")
		tree, subject, _ := strings.Cut(head, " ")
		subjects = append(subjects, subject)
		added, removed := changes(patch)
		for _, line := range added {
			if slices.Contains(landed, line) {
				d.Errorf("twice: %s has %q again in %q", repo, line, subject)
			}
			if byUser(line) != byUser(subject) {
				d.Errorf("mixed: %s has %q in %q", repo, line, subject)
			}
			landed, claims = append(landed, line), claims+strings.Count(line, "claims")
		}
		if len(removed) > 0 {
			d.Errorf("lost: in %s, %q takes out %q", repo, subject, removed)
		}
		if byUser(subject) {
			continue
		}
		d.tally.add("landed commits", repo)
		if repo == "repo" && claims > 1 {
			d.Errorf("unchecked: the check fails on %q", subject)
		} else if !strings.Contains(passed, tree) {
			d.Errorf("unchecked: the check never passed on %q in %s", subject, repo)
		}
	}
	for _, subject := range within(repo, d.committed) {
		if !slices.Contains(subjects, subject) {
			d.Errorf("lost: %s lacks %q", repo, subject)
		}
	}
	for _, line := range within(repo, strings.Split(d.Read(d.home("ledger")), "\n")) {
		if !slices.Contains(landed, line) && !strings.Contains(left, "+"+line+"\n") {
			d.Errorf("lost: %q is neither in %s nor in a patch", line, repo)
		}
	}
	file := strings.Split(d.Read(filepath.Join(d.repos[repo], notes)), "\n")
	typed, kept := within(repo, d.typed), slices.DeleteFunc(file, func(line string) bool { return !byUser(line) })
	if !slices.Equal(kept, typed) {
		d.Errorf("lost: in %s the user typed\n%q\nand has\n%q", repo, typed, kept)
	}
	if added, removed := changes(git("diff", "--cached") + "\n" + git("diff")); len(removed) > 0 || slices.ContainsFunc(added, byAgent) {
		d.Errorf("behind: the checkout of %s adds %q and takes out %q", repo, added, removed)
	}
}

// auditLeftovers expects that nothing of ours remains once all work is landed or discarded.
func (d *day) auditLeftovers() {
	if !rig.Eventually(rig.LeakGrace, func() bool { return len(d.Processes()) == 0 }) {
		d.Errorf("leaked: the processes %v", d.Processes())
	}
	for _, row := range d.Want(0, "list", "--json").Get(`#(state!="done")#`).Array() {
		d.tally.add("runs left for collect", row.Get("state").Str)
		d.Want(0, "collect", row.Get("run_id").Str+row.Get("flow_id").Str)
	}
	if rows := d.todo(); len(rows) > 0 {
		d.Errorf("stuck: todo still has %+v", rows)
	}
	pruned := d.Want(0, "prune", "--keep", "0", "--older-than", "0", "--yes")
	for _, name := range d.Want(0, "space", "list", "--json").Get("#.name").Array() {
		d.Errorf("leaked: the space %s\n%v", name.Str, pruned)
	}
	if scratch := d.Shell(`ls -A "${TMPDIR:?}"`); scratch.Stdout != "" || scratch.Code != 0 {
		d.Errorf("leaked: temporary files: %v", scratch)
	}
	for name, dir := range d.repos {
		found := d.Shell(fmt.Sprintf(`set +e; cd '%s'; git status --porcelain --ignored | grep -v ' notes$'
			git for-each-ref | grep -v refs/heads/main; git worktree list | sed 1d | grep -v _landing
			find .git -name '*.lock' ! -name delegate-land.lock -o -name 'delegate-land.json' -o -name 'index?*'`, dir))
		if found.Stdout != "" {
			d.Errorf("leaked: %s still has\n%s%v", name, found.Stdout, pruned)
		}
	}
}
