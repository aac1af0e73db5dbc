package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"delegate/status/gitstate/git"
)

type files map[string]string

func treeOf(t *testing.T, contents files, ignored ...git.Name) tree {
	t.Helper()
	root := t.TempDir()
	for name, text := range contents {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return tree{root, ignored}
}

func TestCommands(t *testing.T) {
	const tested = `{"scripts": {"test": "jest"}}`
	for _, c := range []struct {
		files   files
		ignored []git.Name
		want    string
	}{
		{files{"go.mod": "", "Cargo.toml": ""}, nil, "go mod download, cargo fetch | go test ./..., cargo test --workspace"},
		{files{"go.mod": "", "Makefile": "lint test: build # a=b\n"}, nil, "go mod download | make test"},
		{files{"Makefile": ".PHONY: test\ntest := 1\ntest: X=1\nall:\n\ttest -e a:b\n# test:\n"}, nil, " | "},
		{files{"package.json": tested, "package-lock.json": ""}, nil, "npm ci | npm test"},
		{files{"package.json": tested, "package-lock.json": ""}, []git.Name{"package-lock.json"},
			"npm install --no-package-lock | npm test"},
		{files{"package.json": `{"scripts": {"test": "echo no test specified"}}`, "yarn.lock": ""}, nil,
			"yarn install --frozen-lockfile | "},
		{files{"package.json": "\ufeff" + tested, "yarn.lock": "__metadata:"}, nil, "yarn install --immutable | yarn test"},
		{files{"package.json": tested, "pnpm-lock.yaml": ""}, nil, "pnpm install --frozen-lockfile | pnpm test"},
		{files{"uv.lock": `name = "pytest"`}, nil, "uv sync | uv run pytest"},
		{files{"tests/test_a.py": ""}, nil, " | python3 -m pytest"},
		{files{"tests/test_a.py": "", ".venv/bin/pytest": ""}, []git.Name{".venv"}, " | .venv/bin/python -m pytest"},
		{files{"pyproject.toml": ""}, nil, " | "},
		{files{"pom.xml": "", "mvnw": ""}, nil, " | ./mvnw -B test"},
		{files{"build.gradle.kts": ""}, nil, " | gradle --no-daemon test"},
	} {
		s := treeOf(t, c.files, c.ignored...).survey()
		if got := strings.Join(s.setup, ", ") + " | " + strings.Join(s.verify, ", "); got != c.want {
			t.Errorf("%v: got %q, want %q", c.files, got, c.want)
		}
	}
}

func TestNeeds(t *testing.T) {
	contents := files{"Cargo.toml": "", ".cargo/config.toml": "", "conftest.py": "", ".venv/bin/pytest": ""}
	ignored := []git.Name{".cargo", ".venv/bin", ".venv/lib", "api/.env", "my.env", ".env.production", ".npmrc", "target"}
	got := treeOf(t, contents, ignored...).survey().needs
	if want := []git.Name{".cargo/config.toml", ".venv", "api/.env"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheConfigReadsBack(t *testing.T) {
	for _, text := range []string{"go test ./...", "a && b", "null", "No", "1e3", "0x10", "a: b", "a #b", "- a", "&a", "*a", "a ", " a",
		"'a\"", "a\\n", "a\nb\tc", "é\u2028\u0085\x7f\x1b😀", "{a}", "~", ".inf", "./gradlew test"} {
		var got struct {
			Defaults struct {
				Agent, Setup string
				Verify       []string
			}
		}
		written := configText(text, "codex", survey{setup: []string{text}, verify: []string{text, text}})
		err := yaml.Unmarshal([]byte(written), &got)
		if d := got.Defaults; err != nil || d.Agent != text || d.Setup != text || !slices.Equal(d.Verify, []string{text, text}) {
			t.Errorf("%q came back as %q (%v)", text, d, err)
		}
	}
}
