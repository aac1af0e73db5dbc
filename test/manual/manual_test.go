package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const root = "../.."

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func pages(t *testing.T) []string {
	docs, _ := fs.Glob(os.DirFS(root), "docs/*.md")
	contracts, _ := fs.Glob(os.DirFS(root), "contracts/*.md")
	if len(docs) == 0 || len(contracts) == 0 {
		t.Fatal("the pages were not found")
	}
	return append(append(docs, contracts...), "README.md")
}

// The pages on flows, coordination and other hosts are run by the tests of those features.
func TestExamplesRun(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"README.md", "docs/runs.md", "docs/changes.md", "docs/spaces.md", "docs/cleanup.md", "docs/watching.md", "docs/agents.md",
		"docs/work.md", "docs/landing.md", "docs/memory.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			r := project(t)
			// The pages write a1b2c3 for the end of an earlier run's id.
			id := r.Start("-H", "codex", "--space", "-t", "fake: sh touch made")
			r.Want(0, "wait", id)
			script := strings.Join(r.Examples(filepath.Join(root, page), "sh"), "")
			if out := r.Shell(strings.ReplaceAll(script, "a1b2c3", id[len(id)-6:])); out.Code != 0 || out.Stdout == "" {
				t.Error(out)
			}
		})
	}
}

func project(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Write("Makefile", "test:\n\t@true\n")
	r.Write("TODO.md", "- [ ] Accept CRLF\n")
	r.Git("add", "Makefile", "TODO.md")
	r.Git("commit", "-qm", "Add a check and a backlog")
	return r
}

func TestTheReadmesTableRuns(t *testing.T) {
	t.Parallel()
	r, ran := project(t), 0
	r.Write("draft.txt", "uncommitted\n")
	r.Git("clone", "-q", ".", "../lib")
	id := r.Start("-H", "codex", "--space", "-t", "fake: sh touch made")
	r.Want(0, "wait", id)
	// What needs a flow with a question, a terminal or a client is run by that feature's tests.
	elsewhere := regexp.MustCompile(`FLOW_ID|MESSAGE_ID|mcp|watch|COMMAND|contract`)
	_, table, _ := strings.Cut(read(t, "README.md"), "| You want to |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, use := range regexp.MustCompile("`(delegate [^`]*)`").FindAllStringSubmatch(table, -1) {
		if !elsewhere.MatchString(use[1]) {
			if out := r.Shell(strings.ReplaceAll(use[1], " ID", " "+id)); out.Code != 0 {
				t.Error(out)
			}
			ran++
		}
	}
	if ran < 8 {
		t.Errorf("only %d of the table's commands were run", ran)
	}
}

func TestPagesNameOnlyWhatExists(t *testing.T) {
	t.Parallel()
	flags := rig.New(t).Want(0, "contract").Get("flags")
	// Other programs' flags.
	foreign := regexp.MustCompile("`--(version|name|add-dir|include-directories|unsafe-paths)[` ]")
	for _, page := range pages(t) {
		if problems := rig.Unknown(foreign.ReplaceAllString(read(t, page), "`"), flags); len(problems) > 0 {
			t.Errorf("%s names %q", page, problems)
		}
	}
}

func TestLinksLead(t *testing.T) {
	t.Parallel()
	notInAnchor := regexp.MustCompile(`[^a-z0-9 _-]`)
	for _, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(filepath.Join(root, target))
			found := err == nil && link[2] == ""
			if err == nil && !found {
				for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(read(t, target), -1) {
					found = found || strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == link[2]
				}
			}
			if !found {
				t.Errorf("%s links to %s#%s", page, link[1], link[2])
			}
		}
	}
}

func TestTroubleshootingQuotesRealMessagesAndCoversEveryRule(t *testing.T) {
	t.Parallel()
	page, source := read(t, "docs/troubleshooting.md"), ""
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source += read(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, quoted := range regexp.MustCompile(`"([^"\n]+)"`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(source, quoted[1]) {
			t.Errorf("no message has %q", quoted[1])
		}
	}
	for _, name := range regexp.MustCompile(`(?:Primary|FailureKind) += "(\w+)"`).FindAllStringSubmatch(source, -1) {
		if !strings.Contains(page+"`legacy` `lingered` `other`", "`"+name[1]+"`") {
			t.Errorf("the page has no remedy for %s", name[1])
		}
	}
}
