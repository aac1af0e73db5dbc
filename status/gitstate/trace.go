package gitstate

import (
	"bufio"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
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
	worktree     string
	parent       *traced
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

func (t *traced) word(i int) string {
	if i >= len(t.words) {
		return ""
	}
	return t.words[i]
}

// writers are the commands that can change what worktrees share, or discard uncommitted work.
const writers = " am branch checkout checkout-index cherry-pick clean commit config fetch filter-branch merge pull push rebase reflog remote" +
	" reset restore revert stash switch tag update-ref "

// Trace is the git commands with which a run may have written to its repository.
type Trace []*traced

// ReadTrace reads what TraceEnv logged, less the commands for other repositories than that of common.
func ReadTrace(file, common string) (trace Trace) {
	f, err := openRegular(file)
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
			t.worktree = gjson.Get(line, "worktree").Str
		case event == "child_start":
			t.spawned = true
		case event == "cmd_name" && t.name == "":
			if t.name = gjson.Get(line, "name").Str; strings.Contains(writers, " "+t.name+" ") {
				args := t.words[slices.Index(t.words, t.name)+1:]
				t.flags = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !strings.HasPrefix(arg, "-") })
				t.words, trace = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }), append(trace, t)
			}
		case event == "atexit":
			t.failed = gjson.Get(line, "code").Int() != 0
			delete(running, sid)
		}
	}
	return slices.DeleteFunc(trace, func(t *traced) bool {
		_, gone := os.Stat(t.worktree)
		c, _ := checkoutAt(t.worktree)
		return t.worktree != "" && (gone != nil || c.CommonDir != common)
	})
}

// stashed counts the entries that the run pushed on the stash, less those that it took off.
func (trace Trace) stashed() (net int) {
	for _, t := range trace {
		switch verb := t.word(0); {
		case !t.is("stash") || t.failed:
		case verb == "pop" || verb == "drop" || verb == "branch":
			net--
		case verb == "store" || t.spawned && !slices.Contains([]string{"apply", "list", "show", "create"}, verb):
			net++
		}
	}
	return net
}

// dropsStash reports whether the run removed an entry of the stash that it had not made.
func (trace Trace) dropsStash() bool {
	return trace.stashed() < 0 || slices.ContainsFunc(trace, func(t *traced) bool {
		removes := t.word(0) == "pop" || t.word(0) == "drop"
		below := strings.Trim(strings.TrimPrefix(t.word(1), "stash@"), "{0}") != ""
		return t.is("stash") && !t.failed && (t.word(0) == "clear" || removes && below) ||
			!t.parent.is("stash") && (t.is("reflog") && (t.word(0) == "delete" || t.word(0) == "expire") || t.is("update-ref") && slices.Contains(t.words, "refs/stash"))
	})
}

// Discards reports whether the run told git to throw uncommitted work away.
func (trace Trace) Discards() bool {
	return trace.stashed() > 0 || slices.ContainsFunc(trace, func(t *traced) bool {
		return !t.failed && (t.is("stash") && (t.word(0) == "drop" || t.word(0) == "clear") || !t.parent.is("stash") &&
			(t.is("clean", "restore", "checkout-index") || t.is("checkout") && !t.has("bB") || t.is("reset", "switch") && t.has("f", "--hard", "--force", "--discard-changes")))
	})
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
		case t.is("filter-branch") || t.is("rebase") && t.has("", "--update-refs"):
			return true
		case t.is("fetch", "push") && !t.failed:
			return (t.is("fetch") || t.word(0) == ".") && slices.ContainsFunc(t.words, func(spec string) bool {
				_, to, _ := strings.Cut(spec, ":")
				return names(to) || strings.HasSuffix(to, "*") && strings.HasPrefix(ref, strings.TrimSuffix(to, "*"))
			})
		case t.is("commit", "reset", "merge", "rebase", "cherry-pick", "revert", "am") && t.worktree != own:
			c, ok := checkoutAt(t.worktree)
			return ok && readSmall(c.GitDir+"/HEAD") == "ref: "+ref
		}
		return false
	})
}

// sets reports whether a command of the run wrote to a key of the config.
func (trace Trace) sets(key string) bool {
	return slices.ContainsFunc(trace, func(t *traced) bool {
		switch {
		case t.is("remote"):
			return (strings.HasPrefix(key, "remote.") || strings.HasPrefix(key, "branch.")) && slices.Contains([]string{"add", "set-url", "set-branches", "remove", "rm", "rename"}, t.word(0))
		case t.is("branch"):
			return t.has("u", "--set-upstream-to", "--unset-upstream") && slices.ContainsFunc(t.words, func(name string) bool { return strings.HasPrefix(key, "branch."+name+".") })
		case !t.is("config") || t.has("l", "--get", "--get-all", "--get-regexp", "--list", "--global", "--system") || t.word(0) == "get":
			return false
		}
		at := slices.IndexFunc(t.words, func(word string) bool { return strings.HasPrefix(strings.ToLower(key)+".", strings.ToLower(word)+".") })
		removes := t.has("", "--unset", "--unset-all", "--remove-section") || t.word(0) == "unset" || t.word(0) == "remove-section"
		return t.has("e", "--edit") || at >= 0 && (removes || at < len(t.words)-1)
	})
}
