package adapters

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"delegate/journal/environ"
)

// Gemini CLI drops the project's settings, deny rules and all, in a folder that is
// not on its list, even with --skip-trust.
func geminiTrustEnv(env []string, dir string) []string {
	const trustVar = "GEMINI_CLI_TRUST_WORKSPACE"
	if environ.Get(env, trustVar) != "" {
		return nil
	}
	var rules map[string]string
	file := cmp.Or(environ.Get(env, "GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(geminiHome(env), "trustedFolders.json"))
	_ = json.Unmarshal(smallFile(file), &rules) // With no list, nothing is trusted.
	longest := ""
	for path, level := range rules {
		folder := path
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(path)
		}
		folder, err := filepath.EvalSymlinks(folder)
		if err == nil && holds(folder, dir) && len(path) > len(longest) {
			longest = path
		}
	}
	level := rules[longest]
	if level != "TRUST_FOLDER" && level != "TRUST_PARENT" {
		return nil
	}
	return []string{trustVar + "=true"}
}

func holds(folder, path string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}
