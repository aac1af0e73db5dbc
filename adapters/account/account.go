// Package account tells which account a CLI is logged in to, from the file in which the CLI notes that.
package account

import (
	"cmp"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/journal/environ"
)

// Of returns a text that differs between a CLI's accounts, and is empty if it shows none. dir is the folder of its login.
// The text may hold a key, so it must never be stored or shown.
func Of(cli, dir string, env []string, read func(path string) []byte) string {
	fields := func(path string, names ...string) (text string) {
		data := string(read(path))
		for _, name := range names {
			text += gjson.Get(data, name).String()
		}
		return text
	}
	switch cli {
	case "claude":
		file := filepath.Join(cmp.Or(environ.Get(env, "CLAUDE_CONFIG_DIR"), environ.Home(env)), ".claude.json")
		return fields(file, "oauthAccount.accountUuid", "oauthAccount.organizationUuid", "primaryApiKey")
	case "codex":
		// The members of a workspace share its account_id.
		file := filepath.Join(dir, "auth.json")
		return fields(file, "tokens.account_id", "OPENAI_API_KEY") + subject(fields(file, "tokens.id_token"))
	case "gemini":
		return fields(filepath.Join(dir, "google_accounts.json"), "active")
	case "copilot":
		return fields(filepath.Join(dir, "config.json"), "lastLoggedInUser.login", "last_logged_in_user.login")
	case "opencode", "pi":
		var logins []string
		// Some providers' logins have nothing but a token. Its renewal then looks like a change, which costs one refused call.
		for _, l := range gjson.ParseBytes(read(filepath.Join(dir, "auth.json"))).Map() {
			logins = append(logins, cmp.Or(l.Get("accountId").Str, l.Get("key").Str, l.Get("refresh").Str))
		}
		slices.Sort(logins)
		return strings.Join(logins, "")
	}
	return ""
}

// subject returns whom a JSON Web Token is for.
func subject(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	claims, _, _ := strings.Cut(rest, ".")
	data, _ := base64.RawURLEncoding.DecodeString(claims)
	return gjson.GetBytes(data, "sub").Str
}
