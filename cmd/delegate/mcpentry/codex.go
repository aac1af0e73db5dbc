package mcpentry

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
)

// codexConfig is what we read of config.toml.
type codexConfig struct {
	Servers struct {
		Delegate codexServer
	} `toml:"mcp_servers"`
	Providers map[string]struct {
		Key     string            `toml:"env_key"`
		Headers map[string]string `toml:"env_http_headers"`
	} `toml:"model_providers"`
}

type codexServer struct {
	Command, URL string
	Args         []string
	EnvVars      []string `toml:"env_vars"`
	Timeout      float64  `toml:"tool_timeout_sec"`
}

const byteOrderMark = "\ufeff"

// installInCodex edits config.toml, since `codex mcp add` can give neither env_vars nor a timeout.
func installInCodex(self string, o Options) (entry printed.MCPEntry, err error) {
	entry.Client = "codex"
	if entry.File, err = settingsFile("CODEX_HOME", ".codex", "config.toml"); err != nil {
		return entry, err
	}
	// The bytes are taken as they are, for all but the entry's must go back unchanged.
	whole, err := os.ReadFile(entry.File)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	old, marked := bytes.CutPrefix(whole, []byte(byteOrderMark))
	var config codexConfig
	if err == nil {
		config, err = readCodexConfig(old)
	}
	if had := config.Servers.Delegate; had.URL != "" || had.Command != "" && (len(had.Args) == 0 || had.Args[0] != "mcp") {
		err = errors.New("its entry named delegate does not run `delegate mcp` itself")
		config.Servers.Delegate = codexServer{}
	}
	settings := codexSettings(self, config, o)
	entry.Text = tableText(settings)
	if o.Print {
		return entry, nil
	}
	edited := setInTable(old, settings)
	if err == nil {
		if _, clash := readCodexConfig(edited); clash != nil {
			err = errors.New("its servers are not written as tables such as " + tableHeader)
		}
	}
	if err == nil && !bytes.Equal(edited, old) {
		if marked {
			edited = append([]byte(byteOrderMark), edited...)
		}
		entry.Changed = true
		err = replace(entry.File, edited)
	}
	if err != nil {
		return entry, contracts.Refusef("%s was left as it is: %v; mend that, or add by hand what --print shows", entry.File, err)
	}
	return entry, nil
}

func readCodexConfig(text []byte) (config codexConfig, err error) {
	err = toml.Unmarshal(text, &config)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return config, err
}

// codexSettings adds what the server needs to what its entry has.
func codexSettings(self string, config codexConfig, o Options) []setting {
	had := config.Servers.Delegate
	args := o.arguments(had.Args)
	if !slices.Contains(args, "--env-listed") {
		args = slices.Insert(args, 1, "--env-listed")
	}
	names := slices.Concat(had.EnvVars, o.variables())
	for _, provider := range config.Providers {
		names = slices.AppendSeq(append(names, provider.Key), maps.Values(provider.Headers))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	slices.Sort(names)
	// Beside its wait, a call may have to reach another host, or stop or apply much.
	timeout := max(had.Timeout, 300, o.MaxWait.Seconds()+60)
	settings := []setting{
		{"command", plaintext.JSONString(self)},
		{"args", listText(args)},
		{"tool_timeout_sec", fmt.Sprintf("%.0f", timeout)},
		{"env_vars", listText(slices.Compact(names))},
	}
	if o.Approve {
		settings = append(settings, setting{"default_tools_approval_mode", `"approve"`})
	}
	return settings
}

// listText writes a short list on one line, and wraps a long one.
func listText(items []string) string {
	const width = 100
	var lines []string
	for _, item := range items {
		item = plaintext.JSONString(item) + ","
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(item) < width {
			lines[last] += " " + item
		} else {
			lines = append(lines, item)
		}
	}
	if len(lines) == 1 {
		return "[" + strings.TrimSuffix(lines[0], ",") + "]"
	}
	return "[\n  " + strings.Join(lines, "\n  ") + "\n]"
}

// replace swaps in a file's new text. It keeps the file's mode, and any link that leads to it.
func replace(path string, text []byte) error {
	if !journal.Exists(path) {
		if err := os.MkdirAll(filepath.Dir(path), journal.DirMode); err != nil {
			return err
		}
		return journal.WriteDurably(path, text)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	path = disk.RealPath(path)
	if err := journal.WriteDurably(path, text); err != nil {
		return err
	}
	return os.Chmod(path, info.Mode().Perm())
}
