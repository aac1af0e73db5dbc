package adapters

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"delegate/contracts"
	"delegate/journal/environ"
)

// codexWithoutMCP returns the setting that turns off each configured MCP server,
// or "" if there is none. Their tools run outside Codex's sandbox, and it has no
// switch for them all.
func codexWithoutMCP(r Request) (string, error) {
	files := absolute(filepath.Join(envDir(r.Env, "CODEX_HOME", ".codex"), "config.toml"), "/etc/codex/config.toml",
		filepath.Join(environ.Get(r.Env, "ProgramData"), "OpenAI", "Codex", "config.toml"))
	for dir := r.Cwd; filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		files = append(files, filepath.Join(dir, ".codex", "config.toml"))
		_, err := os.Lstat(filepath.Join(dir, ".git"))
		if err == nil || dir == filepath.Dir(dir) {
			break
		}
	}
	off := map[string]string{}
	for _, path := range files {
		var config struct {
			Servers map[string]struct{ URL, Command string } `toml:"mcp_servers"`
		}
		if err := toml.Unmarshal(bytes.TrimPrefix(smallFile(path), []byte("\ufeff")), &config); err != nil {
			return "", contracts.Refusef("--sandbox must turn off the MCP servers in %s, which cannot be read (%v); "+
				"mend that file", path, err)
		}
		for name, server := range config.Servers {
			// Codex skips an untrusted project's file, and then rejects an entry
			// with no transport. So each gets a blank one of its own kind.
			quoted, _ := json.Marshal(name) // A string always encodes.
			switch {
			case off[name] != "":
			case server.URL != "":
				off[name] = string(quoted) + `={enabled=false,url=""}`
			case server.Command != "":
				off[name] = string(quoted) + `={enabled=false,command=""}`
			}
		}
	}
	if len(off) == 0 {
		return "", nil
	}
	return "mcp_servers={" + strings.Join(slices.Sorted(maps.Values(off)), ",") + "}", nil
}
