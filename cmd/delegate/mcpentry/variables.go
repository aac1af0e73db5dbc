package mcpentry

import (
	"os"
	"slices"
	"strings"
)

// usualVariables are listed whether or not they are set now: logins and endpoints, the network, and where things are kept.
const usualVariables = `ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CONFIG_DIR
	CODEX_API_KEY CODEX_HOME OPENAI_API_KEY OPENAI_BASE_URL GEMINI_API_KEY GOOGLE_API_KEY COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
	XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_DATA_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK IS_SANDBOX`

// The variables with these beginnings, or these names, are listed if they are set:
// those of the CLIs, of their providers, and of toolchains.
const (
	familyPrefixes = `DELEGATE_ ANTHROPIC_ CLAUDE_CODE_USE_ CLAUDE_CODE_MAX_ CLAUDE_CODE_DISABLE_ OPENAI_ OPENCODE_ GEMINI_ GOOGLE_ COPILOT_
		PI_ QWEN_ AWS_ AZURE_ VERTEX_ CLOUD_ML_ CARGO_ RUSTUP_ PYENV_ UV_ PIP_ CONDA_ NVM_ NPM_CONFIG_ npm_config_ GRADLE_ MAVEN_`
	toolchainNames = `GOPATH GOROOT GOFLAGS GOPROXY GOPRIVATE GOCACHE GOMODCACHE GOTOOLCHAIN JAVA_HOME VIRTUAL_ENV PYTHONPATH NODE_OPTIONS
		PNPM_HOME LD_LIBRARY_PATH DOCKER_HOST GH_HOST`
	// Windows ignores the case of these, and not every release of Codex passes them on.
	windowsNames = `SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES
		PSMODULEPATH CLAUDE_CODE_GIT_BASH_PATH`
)

// variables names what runs may need of the environment. Codex takes no patterns.
func (o Options) variables() []string {
	names := slices.Concat(strings.Fields(usualVariables), o.Ours, o.Env)
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		inFamily := slices.ContainsFunc(strings.Fields(familyPrefixes), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		named := slices.Contains(strings.Fields(toolchainNames), name) || slices.Contains(strings.Fields(windowsNames), strings.ToUpper(name))
		if inFamily || named || strings.HasSuffix(name, "_API_KEY") {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isName(name) })
}
