package land

import (
	"bytes"
	"os"
	"slices"

	"delegate/journal/logs"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// minKey parts a key from the shorter values that a log masks too, such as a test database's password.
const minKey = 16

// withSecrets names the files of a set that gain the value of a secret variable, ours or the agent's.
func withSecrets(set change.Set, agentEnv []string) []git.Name {
	keys := slices.DeleteFunc(logs.Secrets(append(os.Environ(), agentEnv...)), func(value string) bool { return len(value) < minKey })
	return set.Only(func(f change.File) bool {
		if len(keys) == 0 || !f.After.Exists() || !f.After.Kept() {
			return false
		}
		after, _ := f.After.Bytes() // What cannot be read cannot be written either.
		return slices.ContainsFunc(keys, func(key string) bool {
			if !bytes.Contains(after, []byte(key)) {
				return false
			}
			before, _ := f.Before.Bytes()
			return !bytes.Contains(before, []byte(key))
		})
	}).Names()
}
