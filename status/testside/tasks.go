package testside

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// taskFiles lists the files that each task runner reads.
var taskFiles = map[string]string{
	"just": "justfile Justfile .justfile",
	"task": "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml",
	"rake": "Rakefile rakefile Rakefile.rb",
}

func (r *reach) taskFile(names []string, at place) {
	// The runner reads only one, so a second is no new check.
	if i := slices.IndexFunc(names, func(name string) bool { return r.find(name, at) != "" }); i >= 0 {
		r.add(at.join(names[i]), at)
	}
	for _, name := range names {
		r.files[at.join(name)] = true
	}
}

// cutOption takes a flag and its value out of args.
func cutOption(args []string, flags string) (value string, rest []string) {
	for i, arg := range args {
		if flag, value, joined := strings.Cut(arg, "="); joined && listed(flags, flag) {
			return value, slices.Concat(args[:i], args[i+1:])
		} else if listed(flags, arg) && i+1 < len(args) {
			return args[i+1], slices.Concat(args[:i], args[i+2:])
		}
	}
	return "", args
}

// packageScript follows npm and its like into package.json.
func (r *reach) packageScript(args []string, at place) {
	dir, args := cutOption(args, "--prefix -C --dir --cwd")
	at.dir = at.join(dir)
	_, args = cutOption(args, "-w --workspace --filter")
	i := slices.IndexFunc(args, func(arg string) bool { return isCommandWord(arg) && !listed("run run-script exec", arg) })
	if i < 0 {
		return
	}
	name, file := args[i], path.Join(at.dir, "package.json")
	if name == "t" {
		name = "test"
	}
	if !r.spend(len(r.tree(file))) {
		return
	}
	scripts := parseObject(parseObject(r.tree(file))["scripts"])
	if scripts[name] == nil {
		r.command(args[i:], at)
	}
	for _, hook := range []string{"pre" + name, name, "post" + name} {
		r.scripts[hook] = true
		var script string
		// npm init writes a test script that only fails.
		if json.Unmarshal(scripts[hook], &script) != nil || strings.Contains(script, "no test specified") {
			continue
		}
		if at.depth == 0 {
			r.entries = append(r.entries, file)
		}
		r.shell(script, place{dir: at.dir, depth: at.depth + 1, byName: at.byName && !namedLikeCheck(name) || isBuildStep(hook, name, at)})
	}
}

// isBuildStep is true for a script that the check needs, and that need not be a check itself.
func isBuildStep(hook, name string, at place) bool {
	return hook != name || at.depth > 0 && !namedLikeCheck(name)
}
