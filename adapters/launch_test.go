package adapters

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/journal/environ"
)

func launchFor(cli string, r Request) (Launch, error) {
	h, _ := Lookup(cli)
	return h.Launch(r)
}

func isRefusal(err error) bool {
	return contracts.Is[contracts.BadInput](err)
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]string{"claude-code": "claude", "codex-cli": "codex", "gemini-cli": "gemini", "exec": "exec", "": "", "Claude": ""} {
		if h, ok := Lookup(name); ok != (want != "") || ok && h.Name != want {
			t.Errorf("Lookup(%q) = %v, %v", name, h, ok)
		}
	}
}

func TestSandboxRefusesArgumentsThatSetPermissions(t *testing.T) {
	for cli, c := range map[string]struct{ refused, passed []string }{
		"claude": {
			[]string{"--dangerously-skip-permissions", "--permission-mode=acceptEdits", "--allowedTools Bash", "--tools default", "--settings x.json", "--mcp-config x", "-pw"},
			[]string{"--max-turns 3", "--append-system-prompt allow-nothing"},
		},
		"codex": {
			[]string{"--yolo", "-s workspace-write", "-sworkspace-write", "-p loose", "--approve-for-me", "-c sandbox_mode=x", `-c="sandbox_mode"=x`, "--config=approval_policy=x", "--config mcp_servers.a.enabled=true", "-cfeatures.hooks=true"},
			[]string{"-c model_verbosity=low", "-cmodel_reasoning_summary=auto", "--ephemeral"},
		},
		"opencode": {[]string{"--auto", "--agent build", "--no-pure", "--attach x"}, []string{"--thinking"}},
		"gemini":   {[]string{"-y", "-dy", "--y", "--approvalMode=yolo", "--policy x"}, []string{"--debug"}},
		"copilot":  {[]string{"--allow-all", "--available-tools=bash", "--mode autopilot"}, []string{"--stream off"}},
		"pi":       {[]string{"-t bash", "--tools=bash", "-a", "-e x.ts"}, []string{"--no-skills"}},
	} {
		for _, args := range slices.Concat(c.refused, c.passed) {
			for _, sandbox := range []bool{false, true} {
				l, err := launchFor(cli, Request{Sandbox: sandbox, Extra: strings.Fields(args)})
				if refuse := sandbox && slices.Contains(c.refused, args); isRefusal(err) != refuse || !refuse && !strings.Contains(strings.Join(l.Args, " "), args) {
					t.Errorf("%s %s, sandbox %v: %q, %v", cli, args, sandbox, l.Args, err)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, h := range All() {
		for _, r := range []Request{{Effort: "lots"}, {Model: "--yolo"}, {Resume: "--yolo"}, {Resume: "s", Extra: []string{"--fork"}}} {
			r.Extra = append(r.Extra, "x")
			if _, err := h.Launch(r); !isRefusal(err) {
				t.Errorf("%s accepts %+v", h.Name, r)
			}
		}
	}
	for cli, r := range map[string]Request{
		"exec":     {},
		"gemini":   {Sandbox: true, Scratch: "/runs,old/x"},
		"opencode": {Sandbox: true, Env: []string{"OPENCODE_CONFIG_CONTENT=[1]"}},
	} {
		if _, err := launchFor(cli, r); !isRefusal(err) {
			t.Errorf("%s accepts %+v", cli, r)
		}
	}
}

func TestLaunchKeepsTheTaskOutOfArgvAndGuardsInPlace(t *testing.T) {
	for _, h := range Agents() {
		for _, sandbox := range []bool{false, true} {
			l, err := h.Launch(Request{Prompt: "--task text", Sandbox: sandbox, Scratch: "/scratch"})
			passed := strings.Join(slices.Concat(l.Args, l.Env), " ")
			if err != nil || l.Prompt != "--task text" || strings.Contains(passed, "task text") || strings.Contains(passed, "IS_SANDBOX") {
				t.Errorf("%s: %+v, %v", h.Name, l, err)
			}
			if (l.Session != "") != (h.SessionCapture == Preassigned) || l.OwnSandbox != (sandbox && h.Name == "codex") {
				t.Errorf("%s: %+v", h.Name, l)
			}
			if sandbox && !strings.HasPrefix(h.Name+": "+h.ReadOnly, l.Permission) {
				t.Errorf("%s: doctor shows %q, the result %q", h.Name, h.ReadOnly, l.Permission)
			}
		}
	}
}

func TestEffortBeatsClaudesVariable(t *testing.T) {
	l, _ := launchFor("claude", Request{Effort: "low", Env: []string{"CLAUDE_CODE_EFFORT_LEVEL=max"}})
	if got := environ.Get(l.Env, "CLAUDE_CODE_EFFORT_LEVEL"); got != "low" {
		t.Errorf("the variable is %q", got)
	}
}

func TestCodexSandboxTurnsOffMCPServers(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	write("home/.codex/config.toml", "\ufeffmcp_servers = { 'a.b' = { command = 'x', args = [] } }\r\n")
	write("repo/.git", "")
	write("repo/.codex/config.toml", "[mcp_servers.web]\nurl = 'http://localhost'\n[mcp_servers.web.env]\nA = 'b'\n")
	r := Request{Sandbox: true, Cwd: root + "/repo/sub", Env: []string{"HOME=" + root + "/home"}}
	const want = `mcp_servers={"a.b"={enabled=false,command=""},"web"={enabled=false,url=""}}`
	if l, err := launchFor("codex", r); !slices.Contains(l.Args, want) || !strings.HasSuffix(l.Permission, want) {
		t.Errorf("%+v, %v", l, err)
	}
	write("repo/.codex/config.toml", "[mcp_servers")
	if _, err := launchFor("codex", r); !isRefusal(err) {
		t.Errorf("a config that cannot be read gives %v", err)
	}
}

func TestGeminiEscapesOnlyMentionsOfFiles(t *testing.T) {
	l, _ := launchFor("gemini", Request{Cwd: ".", Prompt: "@gemini.go, please\n@dataclass\n@\nme@gemini.go"})
	if want := "\\@gemini.go, please\n@dataclass\n@\nme@gemini.go"; l.Prompt != want {
		t.Errorf("%q", l.Prompt)
	}
}

func TestStateDirs(t *testing.T) {
	for _, h := range Agents() {
		if dirs := h.StateDirs(nil); len(dirs) > 0 {
			t.Errorf("%s with no HOME: %q", h.Name, dirs)
		}
		dirs := h.StateDirs([]string{"HOME=/h"})
		if len(dirs) == 0 || slices.ContainsFunc(dirs, func(dir string) bool { return !strings.HasPrefix(dir, "/h/.") }) {
			t.Errorf("%s: %q", h.Name, dirs)
		}
	}
}

func TestUnknownLoginIsNotNo(t *testing.T) {
	for _, c := range []struct {
		cli, output, want string
		exit              int
	}{
		{"claude", "banner\n{\n \"loggedIn\": true\n}", "yes", 0},
		{"claude", `{"loggedIn": false}`, "no", 1},
		{"claude", "error: unknown command", "unknown", 1},
		{"codex", "", "yes", 0},
		{"codex", "Not logged in", "unknown", 1},
	} {
		h, _ := Lookup(c.cli)
		got := "unknown"
		if in := h.LoggedIn(c.exit, c.output, nil); in != nil {
			got = map[bool]string{true: "yes", false: "no"}[*in]
		}
		if got != c.want {
			t.Errorf("%s %q: %s", c.cli, c.output, got)
		}
	}
}
