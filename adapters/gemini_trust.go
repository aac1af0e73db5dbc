package adapters

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
)

// Gemini CLI drops the project's settings, deny rules and all, in a folder that is
// not on its list, even with --skip-trust.
func geminiTrustEnv(env []string, dir string) []string {
	const trustVar = "GEMINI_CLI_TRUST_WORKSPACE"
	if getenv(env, trustVar) != "" {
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
	level := rules[longest]
	if level != "TRUST_FOLDER" && level != "TRUST_PARENT" {
		return nil
	}
	return []string{trustVar + "=true"}
}
