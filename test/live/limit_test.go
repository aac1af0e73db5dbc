//go:build live

package live

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/test/mock"
)

// subscribe gives a CLI a made-up subscription in place of its key. OpenCode, Gemini CLI and Pi keep theirs.
func (r *rig) subscribe(cli string) {
	url := r.model.URL(cli)
	switch cli {
	case "claude":
		delete(r.env, "ANTHROPIC_API_KEY")
		r.write(r.home+"/.claude/.credentials.json", fmt.Sprintf(`{"claudeAiOauth":{"accessToken":"sk-ant-oat01-made-up",
			"refreshToken":"made-up","expiresAt":%d,"scopes":["user:inference","user:profile"],"subscriptionType":"max"}}`,
			time.Now().Add(24*time.Hour).UnixMilli()))
	case "codex":
		encode := base64.RawURLEncoding.EncodeToString
		claims := `{"exp":4102444800,"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"made-up"}}`
		token := encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + ".x"
		r.write(r.home+"/.codex/auth.json", fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,
			"tokens":{"id_token":%[2]q,"access_token":%[2]q,"refresh_token":"made-up","account_id":"made-up"}}`,
			time.Now().Format(time.RFC3339), token))
		r.codexConfig("features.enable_request_compression = false", "")
		config := r.home + "/.codex/config.toml"
		r.write(config, strings.Replace(r.read(config), `env_key = "MOCK_API_KEY"`, "requires_openai_auth = true", 1))
	case "copilot":
		for name := range r.env {
			if strings.HasPrefix(name, "COPILOT_") {
				delete(r.env, name)
			}
		}
		r.env["COPILOT_GITHUB_TOKEN"], r.env["COPILOT_MODEL"] = "gho_madeup", "gpt-5.5"
		r.env["COPILOT_API_URL"], r.env["COPILOT_DEBUG_GITHUB_API_URL"] = url, url
		r.model.Page("/user", `{"login":"made-up","id":1}`)
		r.model.Page("/copilot_internal/user", fmt.Sprintf(
			`{"login":"made-up","copilot_plan":"individual","chat_enabled":true,"endpoints":{"api":%q}}`, url))
		r.model.Page("/models", `{"data":[{"id":"gpt-5.5","name":"GPT-5.5","model_picker_enabled":true,"policy":{"state":"enabled"},
			"supported_endpoints":["/chat/completions"],"capabilities":{"type":"chat","family":"gpt-5.5",
			"supports":{"streaming":true,"tool_calls":true},"limits":{"max_prompt_tokens":100000,"max_context_window_tokens":128000}}}]}`)
	}
}

// limitReached is each provider's refusal, for a limit that resets after so many whole hours.
func limitReached(cli string, hours int, resets time.Time) mock.Step {
	header := map[string]string{"retry-after": strconv.Itoa(hours * 3600)}
	body := fmt.Sprintf(`{"error":{"message":"Usage limit reached. Resets in %dhr."}}`, hours)
	switch cli {
	case "claude":
		const prefix = "anthropic-ratelimit-unified-"
		header = map[string]string{
			prefix + "status": "rejected", prefix + "reset": fmt.Sprint(resets.Unix()), prefix + "representative-claim": "seven_day",
		}
		body = `{"type":"error","error":{"type":"rate_limit_error","message":"No."}}`
	case "codex":
		header, body = nil, fmt.Sprintf(`{"error":{"type":"usage_limit_reached","plan_type":"plus","resets_at":%d}}`, resets.Unix())
	case "copilot":
		body = `{"error":{"code":"user_weekly_rate_limited","message":"No."}}`
	case "gemini":
		body = fmt.Sprintf(`{"error":{"code":429,"message":"Your quota will reset after %dh0m0s.","details":[
			{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%ds"}]}}`, hours, hours*3600)
	}
	return mock.Refuse(429, header, body)
}

func (r *rig) usageLimits(cli string) []contracts.UsageLimit {
	var doctor printed.Doctor
	r.must(json.Unmarshal([]byte(r.delegate("doctor", "--json")), &doctor))
	i := slices.IndexFunc(doctor.Harnesses, func(h printed.CLIHealth) bool { return h.Harness == cli })
	return doctor.Harnesses[i].UsageLimits
}

func TestUsageLimit(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		r.subscribe(cli)
		r.env["TZ"] = "Asia/Kathmandu"
		const hours = 75
		resets := time.Now().Add(hours * time.Hour).Truncate(time.Second)
		r.model.Script(limitReached(cli, hours, resets))
		result := r.run("-H", cli, "-t", "Say hello.", "--timeout", "120")
		r.Logf("%s, %s: %s", result.Provenance.Primary, deref(result.ResetsAt), result.StatusReason)
		if deref(result.FailureKind) != contracts.FailQuota || result.Provenance.Primary == contracts.ByTimeout {
			r.Fatalf("kind %q", deref(result.FailureKind))
		}
		// A wait counts from the refusal, and a time of day lacks its seconds.
		latest := time.Now().Add(hours*time.Hour + time.Minute)
		if got := deref(result.ResetsAt); got.Before(resets) || got.After(latest) {
			r.Errorf("it resets at %s, not from %s to %s", got, resets, latest)
		}
		if limits := r.usageLimits(cli); len(limits) != 1 || limits[0].RunID != result.RunID {
			r.Errorf("doctor shows %+v", limits)
		}

		r.model.Script(mock.Report("successful", "Said hello.", "none"))
		again := []string{"-H", cli, "-t", "Say hello."}
		// Gemini CLI keeps no session in which the model never answered.
		if cli != "gemini" {
			again = append(again, "--resume", result.RunID)
		}
		r.wantStatus(r.run(again...), contracts.Successful)
		if limits := r.usageLimits(cli); len(limits) != 0 {
			r.Errorf("after a success, doctor shows %+v", limits)
		}
	})
}

// The wait is longer than the silence that a CLI which is known to be stuck gets.
func TestPassingRateLimit(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		r.model.Script(mock.Refuse(429, map[string]string{"retry-after": "5"}, `{"error":{"message":"Too many requests."}}`),
			mock.Report("successful", "Said hello.", "none"))
		r.wantStatus(r.run("-H", cli, "-t", "Say hello."), contracts.Successful)
	})
}

func TestGeminiWithNoLoginOnADesktop(t *testing.T) {
	t.Parallel()
	r := newRig(t, "gemini")
	delete(r.env, "GEMINI_API_KEY")
	r.env["DISPLAY"] = ":0"
	r.write(r.home+"/.gemini/settings.json", `{"security":{"auth":{"selectedType":"oauth-personal"}}}`)
	result := r.run("-H", "gemini", "-t", "Say hello.", "--timeout", "120")
	if deref(result.FailureKind) != contracts.FailAuth || deref(result.ExitCode) != 41 {
		r.Errorf("kind %q: %s", deref(result.FailureKind), result.StatusReason)
	}
}

func TestOpenCodeGetsOverAnOverflow(t *testing.T) {
	t.Parallel()
	r := newRig(t, "opencode")
	r.model.Script(mock.Shell("echo one > a.txt"), mock.HTTPError(413), mock.Say("A summary."),
		mock.Report("successful", "Wrote it.", "a.txt"))
	result := r.run("-H", "opencode", "-t", "Write a.txt.", "--verify", "test -s a.txt")
	r.wantStatus(result, contracts.Successful)
	if deref(result.ExitCode) != 1 || len(result.Verify) != 1 {
		r.Errorf("exit code %d, checks %+v", deref(result.ExitCode), result.Verify)
	}
}
