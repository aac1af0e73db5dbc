package adapters

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"delegate/adapters/stream"
	"delegate/contracts"
)

func TestKindsOfRefusal(t *testing.T) {
	for kind, texts := range map[contracts.FailureKind][]string{
		contracts.FailQuota: {
			"You hit your spend cap.", "Your project has exceeded its monthly spending cap.", "You have reached your weekly rate limit.",
			"You have hit your ChatGPT usage limit (plus plan).", "429 Rate limit exceeded. Try again in 3 hours.",
		},
		contracts.FailRateLimit: {
			"Server is temporarily limiting requests (not your usage limit)", "You've hit your rate limit. It will reset in under a minute.",
			"You exceeded your current quota. Please retry in 23.4s.", "Quota exceeded for requests per minute",
		},
		contracts.FailServer: {"Selected model is at capacity.", "429 No capacity available for this model", "429 The engine is overloaded"},
		contracts.FailAuth:   {"To use Codex with your ChatGPT plan, upgrade to Plus", "OAuth refresh failed (400): invalid_grant"},
		contracts.FailModel:  {"429 Usage credits required for 1M context", "The 'x' model requires a newer version of Codex."},
		contracts.FailContext: {
			"400: the request exceeds the available context size", "400: This model's maximum prompt length is 131072",
		},
	} {
		for _, text := range texts {
			p := parseText(t, "codex", fmt.Sprintf(`{"type":"turn.failed","error":{"message":%q}}`, text))
			if got := p.Finish(stream.End{ExitCode: new(1), Written: time.Now()}).Kind; got != kind {
				t.Errorf("%q is %s, want %s", text, got, kind)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	// All is written at 23:00 UTC, in a zone an hour ahead. Events that are dated say 22:00.
	written := time.Date(2026, 12, 31, 23, 0, 0, 0, time.UTC)
	const (
		iso     = `"timestamp":"2026-12-31T22:00:00Z"`
		unix    = `"timestamp":1798754400000`
		passing = `{"type":"result","is_error":true,"api_error_status":429,"result":"No."}`
		stuck   = stream.StuckPatience
	)
	log := func(who, text string) string {
		return `timestamp=2026-12-31T22:00:00.000Z level=ERROR message="stream error" ` + who +
			` error.error="AI_APICallError: ` + text + `"`
	}
	for _, c := range []struct {
		name, cli, stdout, stderr string
		kind                      contracts.FailureKind
		resets                    string
		patience                  time.Duration
	}{
		{"field", "claude", `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1798758060}}
			{"type":"result","is_error":true,"api_error":"usage_limit_reached","result":"No."}`, "", "quota", "Dec 31 23:01", 0},
		{"a warning is no limit", "claude", `{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","resetsAt":1798790000}}
			` + passing, "", "rate_limit", "", 0},
		{"short sleep", "claude", `{"type":"system","subtype":"api_retry","error_status":429,"retry_delay_ms":60000}`, "",
			"rate_limit", "", 0},
		{"long sleep", "claude", `{"type":"system","subtype":"api_retry","error_status":429,"retry_delay_ms":7200000}`, "",
			"quota", "Jan 1 01:00", stuck},
		{"local time", "codex", `{"type":"turn.failed","error":{"message":"Usage limit: try again at 8:14 AM."}}`, "",
			"quota", "Jan 1 07:15", 0},
		{"sleeps or thinks", "codex", `{"type":"error","message":"Reconnecting... 1/5 (status: 429)"}`, "",
			"rate_limit", "", 15 * time.Minute},
		{"asks, in UTC", "copilot", `{"type":"session.error",` + iso + `,"data":{"statusCode":429,"eligibleForAutoSwitch":true,` +
			`"message":"Wait for it to reset on January 1, 2027 at 4:47 PM"}}`, "", "quota", "Jan 1 16:48", stuck},
		{"switches by itself", "copilot", `{"type":"session.error","data":{"statusCode":429,"eligibleForAutoSwitch":true}}
			{"type":"assistant.turn_start"}`, "", "rate_limit", "", 0},
		{"span", "gemini", `{"type":"result",` + iso + `,"status":"error","error":{"message":"You have exhausted your capacity. ` +
			`It will reset after 2h3m."}}`, "", "quota", "Jan 1 00:03", 0},
		{"asks to log in", "gemini", "Opening authentication page in your browser. Do you want to continue?", "", "auth", "", 0},
		{"span", "pi", `{"type":"message_end","message":{"role":"assistant",` + unix + `,"stopReason":"error",` +
			`"errorMessage":"Usage limit. Try again in ~120 min."}}`, "", "quota", "Jan 1 00:00", 0},
		{"reply", "opencode", `{"type":"error",` + unix + `,"error":{"name":"APIError","data":{"message":"No.","statusCode":429,` +
			`"responseHeaders":{"retry-after":"1"},"responseBody":"{\"resets_at\":1798761600}"}}}`, "", "quota", "Jan 1 00:00", 0},
		{"sleeps", "opencode", "", log("", "Usage limit. Resets in 2hr."), "quota", "Jan 1 00:00", stuck},
		{"sleeps for who knows how long", "opencode", "", log("", "Too many requests"), "rate_limit", "", stream.LongWait},
		{"woke up", "opencode", `{"type":"step_start","timestamp":1798754401000}`, log("", "Usage limit. Resets in 2hr."), "other", "", 0},
		{"a title", "opencode", "", log("small=true", "Usage limit. Resets in 2hr."), "other", "", 0},
		{"a subagent gave up", "opencode", `{"type":"tool_use","timestamp":1798754401000,"part":{"tool":"task"}}`,
			log("mode=subagent", "Usage limit. Resets in 2hr."), "other", "", 0},
		{"a subagent may work on", "opencode", "", log("mode=subagent", "Too many requests"), "other", "", 0},
	} {
		h, _ := Lookup(c.cli)
		p := parseText(t, c.cli, c.stdout)
		if c.stderr != "" {
			p.(StderrParser).StderrLine([]byte(c.stderr))
		}
		p = restored(t, h, p)
		got := p.Finish(stream.End{ExitCode: new(1), Stdout: c.stdout, Stderr: c.stderr, Written: written, Zone: "Europe/Berlin"})
		resets := ""
		if got.ResetsAt != nil {
			resets = got.ResetsAt.UTC().Format("Jan 2 15:04")
		}
		if patience := p.Progress().Patience; got.Kind != c.kind || resets != c.resets || patience != c.patience {
			t.Errorf("%s, %s: kind %q, resets %q, patience %v", c.cli, c.name, got.Kind, resets, patience)
		}
	}
}

func TestLoginsAreToldApart(t *testing.T) {
	id := func(env string) string { return claude.Login(strings.Fields("HOME=/h " + env)).ID }
	if id("") != id("CLAUDE_CONFIG_DIR=/h/.claude/ ANTHROPIC_API_KEY= OTHER=1") {
		t.Error("one login has two ids")
	}
	if id("") == id("CLAUDE_CONFIG_DIR=/work") || id("ANTHROPIC_API_KEY=a") == id("ANTHROPIC_API_KEY=b") {
		t.Error("two logins have one id")
	}
}

func TestAccountsInOneFolderAreToldApart(t *testing.T) {
	// WHO is the account, and TOKEN what is renewed.
	for _, c := range []struct{ cli, file, text string }{
		{"claude", ".claude.json", `{"numStartups": "TOKEN", "oauthAccount": {"accountUuid": "WHO"}}`},
		{"codex", ".codex/auth.json", `{"tokens": {"account_id": "team", "id_token": "TOKEN.eyJzdWIiOiJhWHOhIn0.TOKEN"}}`},
		{"gemini", ".gemini/google_accounts.json", `{"active": "WHO", "old": ["TOKEN"]}`},
		{"copilot", ".copilot/config.json", "// Managed by the CLI.\n" + `{"lastLoggedInUser": {"login": "WHO"}, "theme": "TOKEN"}`},
		{"opencode", ".local/share/opencode/auth.json", `{"openai": {"refresh": "TOKEN", "accountId": "WHO"}}`},
		{"pi", ".pi/agent/auth.json", `{"a": {"key": "WHO"}, "b": {"refresh": "same", "access": "TOKEN"}}`},
	} {
		home := t.TempDir()
		h, path, env := Named(c.cli), filepath.Join(home, c.file), []string{"HOME=" + home, "USERPROFILE=" + home}
		id := func(who, token string) string {
			text := strings.NewReplacer("WHO", who, "TOKEN", token).Replace(c.text)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
				t.Fatal(err)
			}
			return h.Login(env).ID
		}
		if h.ShowsAccount(env) || id("YWF", "x") != id("YWF", "y") || id("YWF", "x") == id("YmJ", "x") || !h.ShowsAccount(env) {
			t.Errorf("%s: the id does not follow the account alone", c.cli)
		}
	}
}

func TestCodexTakesUltra(t *testing.T) {
	if _, err := codex.Launch(Request{Effort: "ultra"}); err != nil {
		t.Error(err)
	}
}
