//go:build live

package live

import (
	"fmt"
	"maps"
	"os"
)

// configure points a CLI at the rig's model server and turns off whatever else
// it would fetch. The keys are dummies.
func (r *rig) configure(cli string) {
	url := r.model.URL(cli)
	set := func(env map[string]string) { maps.Copy(r.env, env) }
	switch cli {
	case "claude":
		set(map[string]string{
			"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_MAX_RETRIES": "1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
			// The tests are root in their namespace, and this HOME is theirs to lose.
			"IS_SANDBOX": "1",
		})
	case "codex":
		r.env["MOCK_API_KEY"] = "dummy"
		r.codexConfig("", "")
	case "opencode":
		set(map[string]string{
			"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_LSP_DOWNLOAD": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
			"npm_config_registry": url + "/npm/",
			"OPENCODE_CONFIG_CONTENT": fmt.Sprintf(`{"autoupdate":false,"enabled_providers":["mock"],"model":"mock/one","provider":{"mock":{
				"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%s/v1","apiKey":"dummy"},"models":{"one":%[2]s,"two":%[2]s}}}}`,
				url, `{"reasoning":true,"tool_call":true,"cost":{"input":2,"output":10,"cache_read":0.2},"limit":{"context":1000000,"output":32000}}`),
		})
	case "gemini":
		set(map[string]string{"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_MODEL": "gemini-2.5-pro"})
		r.geminiSettings("")
	case "copilot":
		set(map[string]string{
			"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": url + "/v1", "COPILOT_PROVIDER_API_KEY": "dummy", "COPILOT_MODEL": "one",
			"COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "1000000",
		})
		// It unpacks over 200 MB into its cache, so the rigs share one.
		shared := os.Getenv("LIVE_WORK") + "/copilot"
		r.must(os.MkdirAll(shared, 0o700))
		r.must(os.MkdirAll(r.home+"/.cache", 0o700))
		r.must(os.Symlink(shared, r.home+"/.cache/copilot"))
	case "qwen":
		set(map[string]string{"OPENAI_BASE_URL": url + "/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "one"})
		// Its memory, and its own judging of tool calls, would make model calls that no script has.
		r.write(r.home+"/.qwen/settings.json", `{"security":{"auth":{"selectedType":"openai"}},"tools":{"approvalMode":"default"},
			"memory":{"enableManagedAutoMemory":false,"enableManagedAutoDream":false},"privacy":{"usageStatisticsEnabled":false}}`)
	case "pi":
		set(map[string]string{"PI_OFFLINE": "1", "PI_TELEMETRY": "0"})
		r.write(r.home+"/.pi/agent/settings.json", `{"defaultProvider":"mock","defaultModel":"one"}`)
		r.write(r.home+"/.pi/agent/models.json", fmt.Sprintf(
			`{"providers":{"mock":{"api":"openai-completions","baseUrl":"%s/v1","apiKey":"dummy","models":[{"id":"one",%[2]s},{"id":"two",%[2]s}]}}}`,
			url, `"reasoning":true,"contextWindow":1000000,"maxTokens":8192,"cost":{"input":2,"output":10,"cacheRead":0.2,"cacheWrite":2.5}`))
	}
}

// codexConfig writes config.toml with further top-level keys and tables.
func (r *rig) codexConfig(keys, tables string) {
	r.write(r.home+"/.codex/config.toml", fmt.Sprintf(`%s
model_provider = "mock"
check_for_update_on_startup = false
chatgpt_base_url = "%[2]s/backend/"
analytics.enabled = false
features.plugins = false
features.apps = false

[model_providers.mock]
name = "mock"
base_url = "%[2]s/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
stream_max_retries = 1

%s
`, keys, r.model.URL("codex"), tables))
}

// geminiSettings writes settings.json with further members, each followed by a comma.
func (r *rig) geminiSettings(members string) {
	r.write(r.home+"/.gemini/settings.json", `{`+members+`"security":{"auth":{"selectedType":"gemini-api-key"}},
		"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false},"privacy":{"usageStatisticsEnabled":false}}`)
}
