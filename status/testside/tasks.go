package testside

import (
	"encoding/json"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// taskFiles lists the files that each task runner reads.
var taskFiles = map[string]string{
	"just": "justfile Justfile .justfile",
	"task": "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml",
	"rake": "Rakefile rakefile Rakefile.rb",
}

func noOutput(io.Writer, *syntax.CmdSubst) error { return nil }
func noFile(*syntax.ProcSubst) (string, error)   { return "", nil }

func (r *reach) taskFile(names []string, at place) {
	for _, name := range names {
		if file := r.find(name, at); file != "" {
			r.add(file, at)
		}
		r.files[path.Join(at.dir, name)] = true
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
	at.dir = path.Join(at.dir, dir)
	i := slices.IndexFunc(args, func(arg string) bool { return isCommandWord(arg) && !listed("run run-script exec", arg) })
	if i < 0 {
		return
	}
	name, file := args[i], path.Join(at.dir, "package.json")
	if name == "t" {
		name = "test"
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
		r.shell(script, place{dir: at.dir, depth: at.depth + 1, byName: at.byName && !checkName.MatchString(name) || isBuildStep(hook, name, at)})
	}
}

// isBuildStep is true for a script that the check needs, and that need not be a check itself.
func isBuildStep(hook, name string, at place) bool {
	return hook != name || at.depth > 0 && !checkName.MatchString(name)
}

var (
	makeRule     = regexp.MustCompile(`^([^\s#=:][^#=:]*)::?(?:[^=;][^;]*)?(?:;(.*))?$`)
	makeInclude  = regexp.MustCompile(`^[-s]?include\s+(.*)`)
	makeVariable = regexp.MustCompile(`(?m)^(\w+)\s*[:?]?=\s*(.*)$`)
)

// makefile follows make into the recipes of its targets.
func (r *reach) makefile(args []string, at place) {
	dir, args := cutOption(args, "-C --directory")
	at.dir = path.Join(at.dir, dir)
	given, args := cutOption(args, "-f --file")
	targets := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isCommandWord(arg) })
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	if given != "" {
		names = []string{given}
	}
	for _, name := range names {
		file := path.Join(at.dir, name)
		if r.recipes(file, targets, at) && at.depth == 0 {
			r.entries = append(r.entries, file)
		}
		if r.tree(file) != nil {
			return // make reads only the first.
		}
	}
}

// recipes reads one makefile, and reports whether it may have a rule for the targets.
func (r *reach) recipes(file string, targets []string, at place) (found bool) {
	r.files[file] = true
	text := strings.NewReplacer("\r", "", "\\\r\n", " ", "\\\n", " ").Replace(string(r.tree(file)))
	if r.steps++; text == "" || r.steps > 200 {
		return false
	}
	values := []string{"$$", "$", "$(MAKE)", "make"}
	for _, variable := range makeVariable.FindAllStringSubmatch(text, 100) {
		values = append(values, "$("+variable[1]+")", variable[2], "${"+variable[1]+"}", variable[2])
	}
	variables := strings.NewReplacer(values...)
	inner := place{dir: at.dir, depth: at.depth + 1}
	relevant := false
	for line := range strings.SplitSeq(text, "\n") {
		recipe, isRecipe := strings.CutPrefix(line, "\t")
		if included := makeInclude.FindStringSubmatch(line); included != nil {
			for name := range strings.FieldsSeq(included[1]) {
				found = r.recipes(path.Join(at.dir, name), targets, at) || found || strings.ContainsAny(name, "$*")
			}
		} else if rule := makeRule.FindStringSubmatch(line); rule != nil && line[0] != '.' {
			if len(targets) == 0 {
				targets = strings.Fields(rule[1])
			}
			wanted := slices.ContainsFunc(targets, func(target string) bool { return listed(rule[1], target) })
			found = found || wanted || strings.ContainsAny(rule[1], "$")
			relevant, recipe, isRecipe = wanted || checkName.MatchString(rule[1]), rule[2], true
			inner.byName = !checkName.MatchString(rule[1])
		}
		if isRecipe && relevant && recipe != "" {
			r.shell(variables.Replace(strings.TrimLeft(recipe, "@-+ ")), inner)
		}
	}
	return found
}
