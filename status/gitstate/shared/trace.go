package shared

import (
	"bufio"
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// TraceEnv has git log to file each command that it runs, which tells a run's
// own commands from what the user does meanwhile.
func TraceEnv(file string) []string {
	return []string{"GIT_TRACE2_EVENT=" + file, "GIT_TRACE2_EVENT_BRIEF=1", "GIT_TRACE2_EVENT_NESTING=1"}
}

// traced is one git command of a run.
type traced struct {
	name         string
	flags, words []string // what follows its name
	paths        []string // what follows "--"
	mode         string   // for a checkout, "path" or "branch"
	worktree     string
	parent       *traced
	// added is the run's command that made its worktree, if that is gone again.
	added *traced
	// spawned is true if it ran another git, as a stash does once it has found something to save.
	spawned, failed bool
}

func (t *traced) is(names ...string) bool { return t != nil && slices.Contains(names, t.name) }

// has reports whether any of the flags was given. A letter may stand in a cluster.
func (t *traced) has(letters string, long ...string) bool {
	return slices.ContainsFunc(t.flags, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return slices.Contains(long, name) || !strings.HasPrefix(flag, "--") && strings.ContainsAny(flag, letters)
	})
}

// does reports whether the command's first word, its subcommand, is one of these.
func (t *traced) does(verbs ...string) bool { return slices.Contains(verbs, t.word(0)) }

func (t *traced) word(i int) string {
	if i >= len(t.words) {
		return ""
	}
	return t.words[i]
}

// writers are the commands that can change what worktrees share, or discard uncommitted work.
const writers = " am branch checkout checkout-index cherry-pick clean commit config fetch filter-branch merge pull push rebase" +
	" reflog remote reset restore revert stash switch tag update-ref worktree "

// Trace is the git commands with which a run may have written to its repository.
type Trace []*traced

// ReadTrace reads what TraceEnv logged, less the commands for other repositories than that of common.
func ReadTrace(file, common string) (trace Trace) {
	f, err := git.OpenRegular(file)
	if err != nil {
		return nil
	}
	defer f.Close()
	running := map[string]*traced{}
	for lines := bufio.NewReader(f); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			break
		}
		sid := gjson.Get(line, "sid").Str
		switch t, event := running[sid], gjson.Get(line, "event").Str; {
		case event == "start":
			t = &traced{parent: running[sid[:max(0, strings.LastIndexByte(sid, '/'))]]}
			for _, word := range gjson.Get(line, "argv").Array() {
				t.words = append(t.words, word.Str)
			}
			running[sid] = t
		case t == nil:
		case event == "def_repo" && t.worktree == "":
			t.worktree = filepath.FromSlash(gjson.Get(line, "worktree").Str)
		case event == "child_start":
			t.spawned = true
		case event == "cmd_mode":
			t.mode = gjson.Get(line, "name").Str
		case event == "cmd_name" && t.name == "":
			t.name = gjson.Get(line, "name").Str
			if strings.Contains(writers, " "+t.name+" ") {
				args := t.words[slices.Index(t.words, t.name)+1:]
				if at := slices.Index(args, "--"); at >= 0 {
					args, t.paths = args[:at], args[at+1:]
				}
				t.flags = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !strings.HasPrefix(arg, "-") })
				t.words = slices.Concat(slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }), t.paths)
				trace = append(trace, t)
			}
		case event == "atexit":
			t.failed = gjson.Get(line, "code").Int() != 0
			delete(running, sid)
		}
	}
	var ours Trace
	for _, t := range trace {
		if _, gone := os.Stat(t.worktree); gone != nil && t.worktree != "" {
			t.added = ours.adder(t.worktree)
		}
		if c, _ := git.At(t.worktree); t.worktree == "" || t.added != nil || c.CommonDir == common {
			ours = append(ours, t)
		}
	}
	return ours
}

// adder finds the last command that added a worktree by this name. The trace has no working directories.
func (trace Trace) adder(worktree string) *traced {
	for _, t := range slices.Backward(trace) {
		sameName := func(word string) bool { return filepath.Base(word) == filepath.Base(worktree) }
		if t.is("worktree") && t.does("add") && !t.failed && slices.ContainsFunc(t.words[1:], sameName) {
			return t
		}
	}
	return nil
}

// pushes reports whether the command put an entry on the stash, and pops whether it took one off.
func (t *traced) pushes() bool {
	return t.is("stash") && !t.failed && (t.does("store") || t.spawned && !t.pops() && !t.does("apply", "list", "show", "create"))
}

func (t *traced) pops() bool {
	return t.is("stash") && !t.failed && t.does("pop", "drop", "branch")
}

// stashed counts the entries that the run pushed on the stash, less those that it took
// off: in the end, and when that was lowest.
func (trace Trace) stashed() (net, lowest int) {
	for _, t := range trace {
		if t.pushes() {
			net++
		} else if t.pops() {
			net--
		}
		lowest = min(lowest, net)
	}
	return net, lowest
}

// dropsStash reports whether the run removed an entry of the stash that it had not made,
// beyond a number that earlier runs in its space had left there.
func (trace Trace) dropsStash(earlier int) bool {
	_, lowest := trace.stashed()
	return lowest < -earlier || slices.ContainsFunc(trace, func(t *traced) bool {
		if t.is("stash") {
			belowTop := strings.Trim(strings.TrimPrefix(t.word(1), "stash@"), "{0}") != ""
			return !t.failed && (t.does("clear") || t.does("pop", "drop") && belowTop)
		}
		editsRef := t.is("reflog") && t.does("delete", "expire") || t.is("update-ref") && slices.Contains(t.words, "refs/stash")
		return editsRef && !t.parent.is("stash")
	})
}

// Discards returns the paths of set whose uncommitted work the run told git to throw away
// in the worktree at root, and those that it told git to delete if they were untracked.
func (trace Trace) Discards(root string, set change.Set) (discarded, cleaned []git.Name) {
	var discards, cleans []string
	var stash [][]string // for each entry that the run pushed, what it has not applied since
	for _, t := range trace {
		switch top := len(stash) - 1; {
		case t.failed || t.worktree != root || t.parent.is("stash"):
		case t.pushes():
			stash = append(stash, t.pathspecs(t.paths))
		case t.pops() && top >= 0:
			if t.does("drop") {
				discards = append(discards, stash[top]...)
			}
			stash = stash[:top]
		case t.is("stash") && t.does("apply") && top >= 0:
			stash[top] = nil
		case t.is("clean") && !t.has("nX", "--dry-run"):
			cleans = append(cleans, t.pathspecs(t.words)...)
		case t.is("restore") && t.has("S", "--staged") && !t.has("W", "--worktree"):
		case t.is("restore", "checkout-index") || t.is("checkout") && t.mode == "path":
			discards = append(discards, t.pathspecs(t.words)...)
		case t.is("checkout", "reset", "switch") && t.has("f", "--hard", "--force", "--discard-changes"):
			discards = append(discards, "")
		}
	}
	return named(set, append(discards, slices.Concat(stash...)...)), named(set, cleans)
}

// pathspecs returns the command's paths without what leads up to them. An empty one stands
// for every file, and for a pattern or an option that makes the words no plain list.
func (t *traced) pathspecs(words []string) (specs []string) {
	if len(words) == 0 || t.has("", "--patch", "--pathspec-from-file") || slices.Contains(t.flags, "-p") ||
		t.is("clean") && t.has("e", "--exclude") && len(t.paths) == 0 {
		return []string{""}
	}
	for _, word := range words {
		word, inTree := strings.CutPrefix(filepath.ToSlash(word), filepath.ToSlash(t.worktree))
		if strings.ContainsAny(word, `:*?[\`) || path.IsAbs(word) && !inTree {
			word = ""
		}
		specs = append(specs, path.Clean("/" + word)[1:])
	}
	return specs
}

// named returns the changed paths that any of specs names, from whichever folder it was given.
func named(s change.Set, specs []string) (paths []git.Name) {
	for _, c := range s.Changes {
		names := func(spec string) bool { return spec == "" || strings.Contains("/"+string(c.Path)+"/", "/"+spec+"/") }
		if slices.ContainsFunc(specs, names) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// branchOf returns what a worktree that is gone had checked out when t ran there.
func (trace Trace) branchOf(t *traced) string {
	branch := ""
	for _, before := range trace[:slices.Index(trace, t)] {
		switches := before.added == t.added && !before.failed && before.is("checkout", "switch") && before.mode != "path"
		switch {
		case before != t.added && !switches:
		case before.has("bBcCd", "--detach", "--create", "--orphan"):
			branch = ""
		case switches:
			branch = before.word(0)
		default:
			branch = cmp.Or(before.word(2), filepath.Base(before.word(1)))
		}
	}
	return branch
}

// moves reports whether a command of the run wrote to a branch or a tag by its name,
// or committed in another worktree that has it checked out.
func (trace Trace) moves(ref, own string) bool {
	short := strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
	names := func(word string) bool { return word == ref || word == short || "refs/"+word == ref }
	return slices.ContainsFunc(trace, func(t *traced) bool {
		switch {
		case t.is("update-ref"):
			return t.has("", "--stdin") || slices.ContainsFunc(t.words, names)
		case t.is("branch", "tag") && t.has("dD", "--delete") || t.is("branch") && t.has("mMC", "--move"):
			return slices.ContainsFunc(t.words, names)
		case t.is("branch"):
			return t.has("f", "--force") && names(t.word(0))
		case t.is("tag"):
			return t.has("f", "--force") && slices.ContainsFunc(t.words, names)
		case t.is("checkout", "switch"):
			return t.has("BC", "--force-create") && names(t.word(0))
		case t.is("worktree"):
			return t.has("B") && slices.ContainsFunc(t.words, names)
		case t.is("filter-branch") || t.is("rebase") && t.has("", "--update-refs"):
			return true
		case t.is("fetch", "push") && !t.failed:
			return (t.is("fetch") || t.word(0) == ".") && slices.ContainsFunc(t.words, func(spec string) bool {
				_, to, _ := strings.Cut(spec, ":")
				return names(to) || strings.HasSuffix(to, "*") && strings.HasPrefix(ref, strings.TrimSuffix(to, "*"))
			})
		case t.is("commit", "reset", "merge", "rebase", "cherry-pick", "revert", "am", "pull") &&
			t.worktree != own && !t.parent.is("worktree", "stash"):
			if t.added != nil {
				return names(trace.branchOf(t))
			}
			c, ok := git.At(t.worktree)
			return ok && git.ReadSmall(c.GitDir+"/HEAD") == "ref: "+ref
		}
		return false
	})
}

// sets reports whether a command of the run wrote to a key of the config.
func (trace Trace) sets(key string) bool {
	return slices.ContainsFunc(trace, func(t *traced) bool {
		switch {
		case t.is("remote"):
			return (strings.HasPrefix(key, "remote.") || strings.HasPrefix(key, "branch.")) &&
				t.does("add", "set-url", "set-branches", "remove", "rm", "rename")
		case t.is("branch"):
			return t.has("u", "--set-upstream-to", "--unset-upstream") &&
				slices.ContainsFunc(t.words, func(name string) bool { return strings.HasPrefix(key, "branch."+name+".") })
		case !t.is("config") || t.has("l", "--get", "--get-all", "--get-regexp", "--list", "--global", "--system") || t.does("get"):
			return false
		}
		covers := func(word string) bool { return strings.HasPrefix(strings.ToLower(key)+".", strings.ToLower(word)+".") }
		at := slices.IndexFunc(t.words, covers)
		removes := t.has("", "--unset", "--unset-all", "--remove-section") || t.does("unset", "remove-section")
		return t.has("e", "--edit") || at >= 0 && (removes || at < len(t.words)-1)
	})
}
