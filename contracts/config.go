package contracts

import (
	"encoding/json"

	"delegate/contracts/host"
)

// Config is the config files as they were read. A flow stores it, and so keeps to it.
type Config struct {
	// Defaults has a layer for each file, lowest first.
	Defaults []Request             `json:"defaults,omitempty"`
	Agents   map[string]NamedAgent `json:"agents,omitempty"`
	// Limits caps the runs at once, by the name of an agent or a CLI.
	Limits map[string]int `json:"limits,omitempty"`
	// Hosts has the places that --on knows by name.
	Hosts map[string]host.Entry `json:"hosts,omitempty"`
}

// NamedAgent is an entry under `agents`.
type NamedAgent struct {
	Options Request `json:"options"`
	// Env names its variables. Their values are never stored.
	Env []string `json:"env,omitempty"`
}

// ConfigReport is what `config` prints.
type ConfigReport struct {
	Files []ConfigFile `json:"files"`
	// Values are sorted by key, such as defaults.verify or agents.critic.model.
	Values []ConfigValue `json:"values"`
}

// ConfigFile is a place where a config is looked for.
type ConfigFile struct {
	Path string `json:"path"`
	// Scope is user or repository.
	Scope  string `json:"scope"`
	Exists bool   `json:"exists"`
}

// ConfigValue is a value that is in force.
type ConfigValue struct {
	Key string `json:"key"`
	// Value is null for a variable under `env`. `config trust` gives it, unless its name says that it is a secret.
	Value json.RawMessage `json:"value"`
	// Source is FILE:LINE:COLUMN, or "built in".
	Source string `json:"source"`
}

// TrustFormat versions a Trust.
const TrustFormat = "delegate-task.trust.v1"

// Trust is the stored leave to use one content of a repository's config file.
type Trust struct {
	Format string `json:"format"`
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}
