package manual

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"delegate/adapters"
	"delegate/adapters/acp"
	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/forge"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
	"delegate/supervisor/proc/launch"
	"delegate/test/rig"
)

var update = flag.Bool("update", false, "write the tables of docs/reference.md anew")

// Each table stands between <!--NAME--> and <!--end-->. The text around them is written by hand.
func TestTheReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	const path = "docs/reference.md"
	r, old := rig.New(t), read(t, path)
	page := old
	for name, text := range map[string]string{
		"commands": commands(r), "options": runOptions(), "plan": planKeys(t), "config": configKeys(t),
		"harnesses": harnesses(), "presets": presets(), "exits": exitCodes(t, r), "limits": limits(),
		"tools": tools(r),
	} {
		before, rest, found := strings.Cut(page, "<!--"+name+"-->\n")
		_, after, ended := strings.Cut(rest, "<!--end-->")
		if !found || !ended {
			t.Fatalf("%s has no place for the %s", path, name)
		}
		page = before + "<!--" + name + "-->\n\n" + text + "\n<!--end-->" + after
	}
	if *update {
		if err := os.WriteFile(filepath.Join(root, path), []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page != old {
		t.Errorf("%s is out of date; run `make schemas`", path)
	}
	for _, name := range r.Want(0, "contract").Get("env").Array() {
		if !strings.HasPrefix(name.Str, "DELEGATE_BIN_") && !strings.Contains(page, "`"+name.Str+"`") {
			t.Errorf("%s has no row for %s", path, name.Str)
		}
	}
}

func row(cells ...string) string {
	return strings.ReplaceAll("| "+strings.Join(cells, " | ")+" |\n", "|  |", "| |")
}

func header(titles ...string) string {
	return row(titles...) + "|" + strings.Repeat("---|", len(titles)) + "\n"
}

func code(text string) string { return "`" + text + "`" }

// sentence turns a line of help into a table's cell.
func sentence(text string) string {
	text = strings.TrimSuffix(text, ".")
	return strings.ToUpper(text[:1]) + text[1:]
}

func commands(r *rig.Rig) string {
	_, list, _ := strings.Cut(r.Want(0, "help", "--all").Stdout, "\n\n")
	list, _, _ = strings.Cut(list, "\nExample\n")
	return "```text\n" + list + "```\n"
}

func runOptions() string {
	table := header("Flag", "Key", "Meaning")
	for _, o := range options.All() {
		name, key := code("--"+o.Flag()), ""
		if o.Short != "" {
			name = code("-"+o.Short) + ", " + name
		}
		switch inPlan, inConfig := o.PlanKey(), o.ConfigKey(); {
		case inPlan != "" && inConfig != "":
			key = code(inPlan)
		case inPlan != "":
			key = code(inPlan) + " (plan)"
		case inConfig != "":
			key = code(inConfig) + " (config)"
		}
		table += row(name, key, sentence(strings.ReplaceAll(o.Help, "`", "")))
	}
	return table
}

func schema(t *testing.T, name string) (s jsonschema.Schema) {
	if err := json.Unmarshal([]byte(read(t, "contracts/schemas/"+name+".schema.json")), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

// keys has a row for each described key of a mapping that is not in the table of options.
func keys(prefix string, of *jsonschema.Schema, isOption func(name string) bool) (rows string) {
	for _, name := range slices.Sorted(maps.Keys(of.Properties)) {
		if text := of.Properties[name].Description; text != "" && !isOption(name) {
			rows += row(code(prefix+name), sentence(text))
		}
	}
	return rows
}

func planKeys(t *testing.T) string {
	s := schema(t, "plan")
	isOption := func(name string) bool {
		return slices.ContainsFunc(options.All(), func(o *options.Option) bool { return o.PlanKey() == name })
	}
	return header("Key of a plan", "Meaning") + keys("", &s, isOption) + "\n" +
		header("Key of a task", "Meaning") + keys("", s.Defs["task"], isOption)
}

func configKeys(t *testing.T) string {
	s, none := schema(t, "config"), func(string) bool { return false }
	host := s.Properties["hosts"].AdditionalProperties
	return header("Key", "Meaning") + keys("", &s, none) + "\n" +
		header("Key of a host", "Meaning") + keys("", host, none) + keys("kubernetes.", host.Properties["kubernetes"], none)
}

func harnesses() string {
	table, answer := header("Harness", "CLI", "Version tested", "Reports a cost"), map[bool]string{true: "yes", false: "no"}
	for _, h := range adapters.Agents() {
		table += row(code(h.Name), h.Label, h.Tested, answer[h.CostReported])
	}
	return table
}

func presets() string {
	var tried, untried []string
	for _, p := range acp.Presets() {
		if p.Tested == "" {
			untried = append(untried, code(p.Name))
		} else {
			tried = append(tried, fmt.Sprintf("%s (%s %s)", code(p.Name), p.Label, p.Tested))
		}
	}
	return "`-a` also takes presets for agents that speak the Agent Client Protocol.\nTried: " + strings.Join(tried, ", ") +
		".\nNever run: " + strings.Join(untried, ", ") + ".\n"
}

func tools(r *rig.Rig) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(r.Want(0, "contract").Get("mcp_tools").Map())) {
		names = append(names, code(name))
	}
	return "Each does what the command of that name does, within [some bounds](../contracts/agents.md#mcp):\n" + strings.Join(names, ", ") + ".\n"
}

func exitCodes(t *testing.T, r *rig.Rig) string {
	table := header("Code", "Meaning")
	codes := regexp.MustCompile(`(?m)^\tExit\w+ += (\d+) +// (.*)`).FindAllStringSubmatch(read(t, "contracts/errors.go"), -1)
	if offered := r.Want(0, "contract").Get("exit_codes").Map(); len(codes) != len(offered) {
		t.Errorf("contracts/errors.go explains %d of the %d exit codes", len(codes), len(offered))
	}
	for _, exit := range codes {
		table += row(exit[1], sentence(exit[2]))
	}
	return table
}

func limits() string {
	size := func(bytes int) string {
		if bytes < 1<<20 {
			return fmt.Sprint(bytes>>10, " KiB")
		}
		return fmt.Sprint(bytes>>20, " MiB")
	}
	return header("What", "At most") +
		row("A task's text", size(contracts.MaxTaskBytes)) +
		row("A plan, a backlog or a config file", size(document.MaxBytes)) +
		row("A shell command", size(launch.MaxScriptBytes)) +
		row("A message", size(contracts.MaxBodyBytes)) +
		row("A file in a patch; `apply` takes a larger one from its space", size(change.MaxPatched)) +
		row("Tasks in a flow, counting each item and each reviewer", fmt.Sprint(plan.MaxTasks)) +
		row("Retries of a task", fmt.Sprint(plan.MaxRetries)) +
		row("Issues with one label", fmt.Sprint(forge.MaxIssues))
}
