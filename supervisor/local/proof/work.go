// Package proof runs a run's checks on other trees than its own, to tell whether
// they passed because the work is right.
package proof

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/glob"
	"delegate/status/testside"
	"delegate/supervisor/proc/launch"
	"delegate/supervisor/space"
)

// Work is all the change that a run's checks have seen.
type Work struct {
	meta *contracts.Meta
	// root is the tree in which the run worked, and dir its working directory there.
	root, dir string
	set       change.Set
	side      testside.Side
	// tests holds the test side of set. Each of the other two gives, as After, the
	// versions that take one side back: oldTests the tests, and oldCode all the rest.
	tests, oldTests, oldCode change.Set
	// broken names the protected files that changed out of git's sight.
	broken []git.Name
}

// Examine splits set into its two sides. earlier holds the folders of the runs whose work is in it.
func (ignored Watch) Examine(ctx context.Context, set change.Set, earlier []string) (*Work, error) {
	unseen, err := ignored.unseen(ctx, earlier)
	if err != nil {
		return nil, err
	}
	w := examine(ignored.Meta, ignored.Root, set)
	if hidden := unseen.added(ctx, ignored.Root, w.set); len(hidden) > 0 {
		// What the checks would execute shows only once these count as new. The rest is what a build leaves.
		side := examine(ignored.Meta, ignored.Root, plus(set, hidden)).side
		hidden = slices.DeleteFunc(hidden, func(c change.File) bool { return !side.Hooks(string(c.Path)) })
		w = examine(ignored.Meta, ignored.Root, plus(set, hidden))
	}
	w.broken = unseen.broken(ctx, ignored)
	return w, nil
}

func plus(set change.Set, files []change.File) change.Set {
	set = set.Only(func(c change.File) bool { return !c.Undone() })
	set.Changes = slices.Concat(set.Changes, files)
	slices.SortFunc(set.Changes, func(a, b change.File) int { return cmp.Compare(a.Path, b.Path) })
	return set
}

func examine(m *contracts.Meta, root string, set change.Set) *Work {
	w := &Work{meta: m, root: root, set: plus(set, nil)}
	w.dir = path.Clean("./" + filepath.ToSlash(strings.TrimPrefix(disk.RealPath(m.Cwd), root)))
	var added, removed, checks, beside []string
	for _, written := range m.Tests {
		if rest, excludes := strings.CutPrefix(written, "!"); excludes {
			removed = append(removed, rest)
		} else {
			added = append(added, written)
		}
	}
	for _, check := range m.Verify {
		check = w.Relocate(check, testside.Root)
		if !launch.IsSh(contracts.Value(m.Shell)) {
			check = strings.ReplaceAll(check, `\`, "/") // It is read as sh would, to which that is an escape.
		}
		checks = append(checks, check)
	}
	for _, repo := range m.Repos()[1:] {
		beside = append(beside, repo.Prefix)
	}
	before := view{w, func(c change.File) change.Version { return c.Before }}
	after := view{w, func(c change.File) change.Version { return c.After }}
	w.side = testside.Of(testside.Work{
		Checks: checks, Dir: w.dir, Added: glob.Anywhere(added), Removed: glob.Exempt(removed), Beside: beside,
		Before: before.read, After: after.read, Target: before.resolve,
	})
	for _, c := range w.set.Changes {
		w.split(c)
	}
	return w
}

func (w *Work) split(c change.File) {
	file := string(c.Path)
	put := func(set *change.Set, v change.Version) {
		set.Changes = append(set.Changes, change.File{Path: c.Path, Before: c.After, After: v})
	}
	oldTests, newTests, mixed := w.side.Mixed(file)
	switch {
	case space.IsCache(c.Path):
		put(&w.oldCode, c.Before)
		return
	case w.side.Whole(file) && w.side.New[file]:
	case w.side.Whole(file):
		put(&w.oldTests, c.Before)
	case mixed:
		put(&w.oldTests, change.Content(change.Regular, oldTests))
		put(&w.oldCode, change.Content(change.Regular, newTests))
	default:
		put(&w.oldCode, c.Before)
		return
	}
	w.tests.Changes = append(w.tests.Changes, c)
}

// Dir is the run's working directory, from the root of its tree.
func (w *Work) Dir() string { return w.dir }

// ChangesTests reports whether the test side is not as it was.
func (w *Work) ChangesTests() bool { return len(w.oldTests.Changes) > 0 }

// NeedsTrees reports whether a proof may check another tree. w may be nil.
func (w *Work) NeedsTrees() bool {
	return w != nil && (contracts.Value(w.meta.Prove) || w.ChangesTests())
}

// Copy stores the tree in the run's folder. record is that of the run's space, if it has one.
func (w *Work) Copy(ctx context.Context, folder journal.Folder, record space.Record, cache *gitstate.StatusCache) (*space.Copy, error) {
	exclude := append(record.Unmeasured(), string(folder.Store()))
	work := slices.Concat(w.set.Names(), record.Followed)
	taken, err := space.TakeCopy(ctx, w.root, folder.Path(journal.ProofDir), w.meta.Repos(), work, exclude, cache)
	if err != nil {
		return nil, fmt.Errorf("its tree could not be copied: %w", err)
	}
	return taken, nil
}

// Relocate makes a command that names the run's repositories name those of the tree at root.
func (w *Work) Relocate(command, root string) string {
	for _, repo := range w.meta.Repos() {
		from, to := repo.From(w.root), repo.From(root)
		for i, spelled := range spellings(from) {
			command = relocate(command, spelled, spellings(to)[min(i, len(spellings(to))-1)])
		}
	}
	return command
}

// spellings lists the ways in which a command may name a path: on Windows also with slashes, and as Git's shell does.
func spellings(path string) []string {
	drive, slashed := filepath.VolumeName(path), filepath.ToSlash(path)
	if len(drive) != len("C:") {
		return []string{slashed}
	}
	return []string{slashed, "/" + strings.ToLower(drive[:1]) + slashed[len(drive):], path}
}

func relocate(command, from, to string) string {
	// The same letters may stand inside another path, as /app does in src/app.
	const edge = `\s;&|()<>'"=:,` + "`"
	whole := regexp.MustCompile(`(^|[` + edge + `]|\s-[A-Za-z])` + regexp.QuoteMeta(strings.ToValidUTF8(from, "?")) + `($|[/\\` + edge + `])`)
	var out strings.Builder
	for {
		match := whole.FindStringSubmatchIndex(command)
		if match == nil {
			return out.String() + command
		}
		// The edge after one path may be the edge before the next.
		out.WriteString(command[:match[3]] + to)
		command = command[match[4]:]
	}
}

// Describe lists own, the run's own patch, and says what all the work did to tests and protected paths.
func (w *Work) Describe(ctx context.Context, own change.Set) (d contracts.Description, err error) {
	onTestSide := func(reported string) bool {
		_, found := w.tests.Find(git.ParseNames([]string{reported})[0])
		return found
	}
	d.Files, err = own.Files(ctx)
	for i, file := range d.Files {
		d.Files[i].Test = onTestSide(file.Path) || file.From != "" && onTestSide(file.From)
	}
	d.ReadOnly = status.InReadOnly(w.meta, w.set.Paths())
	protects := glob.Anywhere(w.meta.Protect)
	d.Protected = w.set.Only(func(c change.File) bool { return protects(string(c.Path)) }).Paths()
	d.Protected = slices.Compact(slices.Sorted(slices.Values(append(d.Protected, git.Report(w.broken)...))))
	d.DeletedTests = w.tests.Only(func(c change.File) bool { return !c.After.Exists() }).Paths()
	d.ChangedTests = w.tests.Only(func(c change.File) bool { return c.After.Exists() && !w.isNewTest(c) }).Paths()
	d.Uncovered = w.set.Only(func(c change.File) bool { return !w.side.Whole(string(c.Path)) && w.side.Inline(string(c.Path)) }).Paths()
	return d, err
}

func (w *Work) isNewTest(c change.File) bool {
	return !c.Before.Exists() && (w.side.HoldsTests(string(c.Path)) || w.side.New[string(c.Path)])
}

// onlyAdds reports whether all that the work did to the test side was to add tests, and perhaps their settings.
func (w *Work) onlyAdds() bool {
	return slices.ContainsFunc(w.tests.Changes, w.isNewTest) && !slices.ContainsFunc(w.tests.Changes, func(c change.File) bool {
		file := string(c.Path)
		if !w.side.Whole(file) {
			return path.Base(file) == "package.json" && c.Before.Exists()
		}
		return c.Before.Exists() || w.side.Executes(file) && !w.isNewTest(c)
	})
}

// hadTests reports whether the working directory or a further repository held any test before the work.
func (w *Work) hadTests(ctx context.Context) bool {
	files, err := listFiles(ctx, w.meta, w.root, "--cached", "--others", "--exclude-standard")
	return err != nil || slices.ContainsFunc(files, func(name git.Name) bool {
		c, changed := w.set.Find(name)
		isOld := !changed || c.Before.Exists()
		return isOld && (w.dir == "." || name.Beside() || name.Under(git.Name(w.dir))) &&
			w.side.HoldsTests(string(name)) && !isPlaceholder(name)
	})
}

// listFiles is `git ls-files` over all of a run's repositories.
func listFiles(ctx context.Context, m *contracts.Meta, root string, flags ...string) (names []git.Name, err error) {
	for _, repo := range m.Repos() {
		listing, err := git.In(repo.From(root)).Git(ctx, append([]string{"ls-files", "-z"}, flags...)...)
		if err != nil {
			return nil, err
		}
		names = append(names, git.NamesAt(git.Name(repo.Prefix), git.SplitNames(listing))...)
	}
	return names, nil
}

func isPlaceholder(name git.Name) bool {
	return slices.Contains([]string{".gitkeep", ".keep", "__init__.py", "README.md"}, path.Base(string(name)))
}
