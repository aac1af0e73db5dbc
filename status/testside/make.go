package testside

import (
	"path"
	"slices"
	"strings"
)

var (
	makeRule     = lazy(`^([^\s#=:][^#=:]*)::?([^=;][^;]*)?(?:;(.*))?$`)
	makeInclude  = lazy(`^ *[-s]?include\s+(.*)`)
	makeVariable = lazy(`^(?:export +)?(\w+)\s*:*\??=\s*(.*)$`)
	makeUse      = lazy(`\$\$|\$[({]\w+[)}]`)
)

// makefile is what make has read, with its includes.
type makefile struct {
	*reach
	at     place
	values map[string]string
	rules  []rule
	phony  map[string]bool
	// partial is true if there may be rules that we could not read.
	partial bool
}

type rule struct{ targets, needs, recipe []string }

// makes reports whether the rule is for a target, perhaps by a pattern.
func (r rule) makes(target string) bool {
	return slices.ContainsFunc(r.targets, func(pattern string) bool {
		prefix, suffix, wild := strings.Cut(pattern, "%")
		return pattern == target || wild && strings.HasPrefix(target, prefix) && strings.HasSuffix(target, suffix)
	})
}

// makefile follows make into the recipes of its targets.
func (r *reach) makefile(args []string, at place) {
	dir, args := cutOption(args, "-C --directory")
	at.dir = at.join(dir)
	given, args := cutOption(args, "-f --file")
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	if given != "" {
		names = []string{given}
	}
	m := makefile{reach: r, at: at, phony: map[string]bool{}, values: map[string]string{"MAKE": "make", "CURDIR": path.Join(Root, at.dir)}}
	for _, name := range names {
		file := at.join(name)
		m.read(file, 0)
		if r.tree(file) == nil {
			continue
		}
		if m.build(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isCommandWord(arg) })) && at.depth == 0 {
			r.entries = append(r.entries, file)
		}
		return // make reads only the first.
	}
}

func (m *makefile) read(file string, depth int) {
	m.files[file] = true
	if depth > maxDepth || !m.spend(len(m.tree(file))) {
		m.partial = true
		return
	}
	text := strings.NewReplacer("\\\r\n", " ", "\r", "", "\\\n", " ").Replace(string(m.tree(file)))
	for line := range strings.SplitSeq(text, "\n") {
		if recipe, isRecipe := strings.CutPrefix(line, "\t"); isRecipe && len(m.rules) > 0 {
			last := &m.rules[len(m.rules)-1]
			last.recipe = append(last.recipe, recipe)
		} else if variable := makeVariable().FindStringSubmatch(line); variable != nil {
			m.values[variable[1]] = m.expand(variable[2])
		} else if included := makeInclude().FindStringSubmatch(line); included != nil {
			m.include(m.expand(included[1]), depth)
		} else if found := makeRule().FindStringSubmatch(line); found != nil {
			targets := m.expand(found[1])
			m.partial = m.partial || strings.Contains(targets, "$") || targets == ".DEFAULT"
			m.rules = append(m.rules, rule{strings.Fields(targets), strings.Fields(m.expand(found[2])), []string{found[3]}})
		} else if strings.Contains(line, "$(eval") {
			m.partial = true
		}
	}
}

func (m *makefile) include(names string, depth int) {
	m.partial = m.partial || strings.ContainsAny(names, "$*")
	for name := range strings.FieldsSeq(names) {
		name = strings.TrimRight(name, ")") // Of $(wildcard *.mk).
		if isGlob(name) {
			m.globs[m.at.join(name)] = true
		} else {
			m.read(m.at.join(name), depth+1)
		}
	}
}

// expand leaves the variables that it does not know.
func (m *makefile) expand(text string) string {
	return makeUse().ReplaceAllStringFunc(text, func(use string) string {
		if value, known := m.values[strings.Trim(use, "$(){}")]; known && len(value) <= maxValue && m.spend(len(value)) {
			return value
		}
		return use
	})
}

// build follows the recipes that the targets need, and reports whether there may be a rule for any of them.
func (m *makefile) build(targets []string) (found bool) {
	if i := slices.IndexFunc(m.rules, isGoal); len(targets) == 0 && i >= 0 {
		targets = []string{m.rules[i].targets[0]}
	}
	for _, rule := range m.rules {
		for _, name := range rule.needs {
			m.phony[name] = m.phony[name] || len(rule.targets) == 1 && rule.targets[0] == ".PHONY"
		}
	}
	seen := map[string]bool{}
	for i := 0; i < len(targets); i++ {
		if seen[targets[i]] {
			continue
		}
		seen[targets[i]] = true
		for _, rule := range m.rules {
			if *m.budget -= 1 + len(rule.targets)/10; rule.makes(targets[i]) && m.spend(len(rule.needs)) {
				found = true
				targets = append(targets, rule.needs...)
				m.run(rule)
				m.standIn(targets[i])
			}
		}
		if !m.spend(0) {
			break
		}
	}
	// What we could not read may need these.
	for _, rule := range m.rules {
		if isGoal(rule) && !seen[rule.targets[0]] && namedLikeCheck(rule.targets[0]) {
			m.run(rule)
		}
	}
	return found || m.partial
}

// standIn notes that a file by a check's name would make it "up to date".
func (m *makefile) standIn(target string) {
	file := m.at.join(target)
	if !m.phony[target] && path.Ext(target) == "" && namedLikeCheck(target) && m.tree(file) == nil {
		m.globs[file+"/**"] = true
	}
}

func isGoal(r rule) bool { return len(r.targets) > 0 && r.targets[0][0] != '.' }

func (m *makefile) run(r rule) {
	inner := place{dir: m.at.dir, depth: m.at.depth + 1, byName: !slices.ContainsFunc(r.targets, namedLikeCheck)}
	for _, line := range r.recipe {
		if line != "" && m.spend(len(line)) {
			m.shell(strings.ReplaceAll(strings.TrimLeft(m.expand(line), "@-+ "), "$$", "$"), inner)
		}
	}
}
