package adapters

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"delegate/adapters/account"
	"delegate/contracts"
	"delegate/journal/environ"
)

// Login tells apart the logins that env may give the CLI. It is nil for a harness that has none.
func (h *Harness) Login(env []string) *contracts.Login {
	if len(h.LoginDirVars) == 0 {
		return nil
	}
	login := &contracts.Login{Vars: []string{}}
	sum := sha256.New()
	if dirs := h.StateDirs(env); len(dirs) > 0 {
		fmt.Fprintln(sum, filepath.Clean(dirs[0])+h.account(env))
	}
	for _, pair := range slices.Compact(slices.Sorted(slices.Values(env))) {
		_, value := environ.Split(pair)
		name := environ.Name(pair)
		isKey := slices.ContainsFunc(h.LoginKeyVars, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
		if value == "" || !isKey && name != h.LoginDirVars[0] {
			continue
		}
		login.Vars = append(login.Vars, name)
		if isKey {
			fmt.Fprintln(sum, name+"="+value)
		}
	}
	// Enough bits to part one user's logins, and too few to recover a key from.
	login.ID = fmt.Sprintf("%.4x", sum.Sum(nil))
	return login
}

// ShowsAccount reports whether the CLI's files say whose its login is. They do not between a logout and the next login.
func (h *Harness) ShowsAccount(env []string) bool { return h.account(env) != "" }

func (h *Harness) account(env []string) string {
	if dirs := h.StateDirs(env); len(dirs) > 0 {
		return account.Of(h.Name, dirs[0], env, smallFile)
	}
	return ""
}
