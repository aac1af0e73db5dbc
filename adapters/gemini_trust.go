package adapters

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
)

// TrustEnv returns the variables that have a CLI treat a space as it treats dir, the
// folder in the user's checkout. Gemini CLI drops the project's settings, deny rules
// and all, in a folder that is not on its list, even with --skip-trust. The other CLIs
// need nothing: they trust a worktree with its repository, or any folder.
func TrustEnv(harness string, env []string, dir string) []string {
	const trustVar = "GEMINI_CLI_TRUST_WORKSPACE"
	if harness != "gemini" || getenv(env, trustVar) != "" {
		return nil
	}
	var rules map[string]string
	file := cmp.Or(getenv(env, "GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(geminiHome(env), "trustedFolders.json"))
	_ = json.Unmarshal(smallFile(file), &rules) // With no list, nothing is trusted.
	longest := ""
	for path, level := range rules {
		folder := path
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(path)
		}
		folder, err := filepath.EvalSymlinks(folder)
		if err == nil && strings.HasPrefix(dir+"/", strings.TrimSuffix(folder, "/")+"/") && len(path) > len(longest) {
			longest = path
		}
	}
	if level := rules[longest]; level != "TRUST_FOLDER" && level != "TRUST_PARENT" {
		return nil
	}
	return []string{trustVar + "=true"}
}
