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

func TestTheManualIsShort(t *testing.T) {
	t.Parallel()
	for pattern, most := range map[string]int{"docs/*.md": 15_000, "docs/guide.md": 5_000, "docs/performance.md": 1_000} {
		words := 0
		found, _ := fs.Glob(os.DirFS(root), pattern)
		for _, page := range found {
			words += len(strings.Fields(read(t, page)))
		}
		if words == 0 || words > most {
			t.Errorf("%s has %d words, and may have %d", pattern, words, most)
		}
	}
}

// The guide's sections on flows and other hosts are run by the tests of those features.
func TestExamplesRun(t *testing.T) {
	t.Parallel()
	const guide = "docs/guide.md#"
	for _, page := range []string{"README.md", guide + "Hand over work", guide + "Land it", guide + "Spaces", guide + "Single runs",
		guide + "Memory", guide + "Watch, and clean up"} {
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

// Only ids, commits and times may differ, and a line "…" stands for some that are left out.
func TestTheReadmesTranscriptIsTheDemos(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	demo, err := filepath.Abs(filepath.Join(root, "test/demo/run"))
	if err != nil {
		t.Fatal(err)
	}
	out := r.With("DEMO=" + demo).Shell(`sh "$DEMO"`)
	if out.Code != 0 {
		t.Fatal(out)
	}
	varies := regexp.MustCompile(`\b([0-9a-f]{6}|[0-9a-f]{10}|\d+\.\ds)\b`)
	rest := varies.ReplaceAllString(out.Stdout, "*")
	for part := range strings.SplitSeq(r.Examples(filepath.Join(root, "README.md"), "transcript")[0], "…\n") {
		var found bool
		if _, rest, found = strings.Cut(rest, varies.ReplaceAllString(part, "*")); !found {
			t.Fatalf("the README has\n%s\nbut `make demo` prints\n%s", part, out.Stdout)
		}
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
	for _, name := range regexp.MustCompile(`Primary += "(\w+)"`).FindAllStringSubmatch(source, -1) {
		if !strings.Contains(page+"`legacy` `lingered`", "`"+name[1]+"`") {
			t.Errorf("the page has no remedy for %s", name[1])
		}
	}
}
