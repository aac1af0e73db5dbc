// Package config reads the user's and the repository's config files, and lays
// them under a request. contracts/plan.md describes them.
package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/journal/disk"
	"delegate/journal/environ"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
)

const (
	// FileName is a repository's file, in the root of its checkout.
	FileName = ".delegate.yaml"
	// PathVar names a file to read in place of the user's.
	PathVar = "DELEGATE_CONFIG"
)

// Config is what is in force. With no file it is empty, and changes nothing.
type Config struct {
	contracts.Config
	// Env has each agent's NAME=value pairs. A config that was stored lacks them.
	Env map[string][]string
	// Notify is the default of a plan's key. A flow stores it there.
	Notify string
	files  []contracts.ConfigFile
	// values says, by key, what was written last and where.
	values map[string]contracts.ConfigValue
	// mentions are the names that must stand for an agent or a CLI once all files are read.
	mentions []*document.Node
}

// Stored returns the config that a flow has kept, which may be nil.
func Stored(kept *contracts.Config) *Config { return &Config{Config: contracts.Value(kept)} }

// Empty reports whether no file says anything.
func (c *Config) Empty() bool { return len(c.Defaults)+len(c.Agents)+len(c.Limits)+len(c.Hosts) == 0 }

// Load reads the user's file, and over it the trusted file in root. root is the
// user's checkout, or empty for none, and below is the working folder's path in its
// checkout or space, or empty at the root. run.LoadConfig finds both.
func Load(root, below string) (*Config, error) {
	c, repository, err := load(root, below)
	if err != nil || repository == nil {
		return c, err
	}
	if err := repository.checkTrust(); err != nil {
		return nil, err
	}
	return c, nil
}

// load is Load with no regard to trust. It also returns the repository's file, if that says anything.
func load(root, below string) (c *Config, repository *file, err error) {
	c = &Config{Env: map[string][]string{}, values: map[string]contracts.ConfigValue{}}
	c.Agents, c.Limits, c.Hosts = map[string]contracts.NamedAgent{}, map[string]int{}, map[string]host.Entry{}
	path, named := userPath()
	if path != "" {
		user, err := c.add(path, "user", "")
		if err != nil {
			return nil, nil, err
		}
		if user == nil && named {
			return nil, nil, contracts.Refusef("%s names %q, which does not exist; name a config file, or unset it", PathVar, path)
		}
	}
	if root != "" {
		if repository, err = c.add(filepath.Join(root, FileName), "repository", below); err != nil {
			return nil, nil, err
		}
	}
	return c, repository, c.checkNames()
}

// userPath returns where the user's file is, and whether PathVar says so.
func userPath() (path string, named bool) {
	if path := os.Getenv(PathVar); path != "" {
		return document.Path(".", path), true
	}
	if dir := disk.ConfigHome(); dir != "" {
		return filepath.Join(dir, "delegate", "config.yaml"), false
	}
	return "", false
}

// PassedOn returns the PathVar under which a nested command reads the user's file that we do, or
// "" if it needs none. clean says that it will not inherit our environment.
func PassedOn(clean bool) string {
	path, named := userPath()
	_, err := os.Lstat(path)
	switch {
	case named, clean && err == nil:
		return path
	case clean && filepath.IsAbs(os.Getenv("XDG_CONFIG_HOME")):
		return os.DevNull // Or it would read the one under HOME, which is not in force.
	}
	return ""
}

// add reads a file over what has been read. A file that is missing is nil.
func (c *Config) add(path, scope, below string) (*file, error) {
	// A folder that is closed to us, as another user's HOME is, holds no config of ours.
	_, err := os.Lstat(path)
	missing := err != nil
	c.files = append(c.files, contracts.ConfigFile{Path: path, Scope: scope, Exists: !missing})
	if missing {
		return nil, nil
	}
	// A link to a terminal or a pipe would hang every command.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return nil, contracts.Refusef("the config %s is not a plain file; make it one, or remove it", path)
	}
	f := &file{Config: c, path: path, below: below}
	if f.text, err = document.ReadFile(path, "the config"); err != nil {
		return nil, err
	}
	return f, f.read()
}

func (c *Config) checkNames() error {
	for _, n := range c.mentions {
		if _, _, err := c.Find(n.Text); err != nil {
			return n.Located(err)
		}
	}
	// A limit on a CLI is kept under its usual spelling.
	for _, written := range slices.Sorted(maps.Keys(c.Limits)) {
		limit := c.Limits[written]
		name, _, _ := c.Find(written)
		delete(c.Limits, written)
		c.Limits[name] = limit
	}
	return nil
}

// Find returns the usual spelling of an agent's or a CLI's name, and the CLI that it runs.
func (c *Config) Find(given string) (name, harness string, err error) {
	name = given
	h, isCLI := adapters.Lookup(given)
	if _, named := c.Agents[given]; !named && isCLI {
		name = h.Name
	}
	if agent, named := c.Agents[name]; named {
		return name, agent.Options.Harness, nil
	}
	if isCLI {
		return name, name, nil
	}
	known := slices.Sorted(maps.Keys(c.Agents))
	for _, h := range append(adapters.All(), adapters.Bridged()...) {
		if !slices.Contains(known, h.Name) {
			known = append(known, h.Name)
		}
	}
	if near := plaintext.Nearest(given, known); near != "" {
		return "", "", contracts.Refusef("unknown agent %q; did you mean %s?", given, near)
	}
	return "", "", contracts.Refusef("unknown agent %q; use one of %s, or add it under `agents` in the config",
		plaintext.Cut(given, 60), strings.Join(known, ", "))
}

// ReadOnly returns the config for a caller that may start only read-only agents:
// without the options that such a caller could not give itself.
func (c *Config) ReadOnly() *Config {
	// Without its command an agent is nothing, so that stays, to be refused.
	forbidden := func(o *options.Option) bool { return !o.ReadOnly && o.Syntax != options.Words }
	return c.Without(forbidden, forbidden)
}

// Without returns a copy that lacks some options of the defaults, and some of the agents.
func (c *Config) Without(ofDefaults, ofAgents func(*options.Option) bool) *Config {
	narrow := func(r contracts.Request, unwanted func(*options.Option) bool) contracts.Request {
		for _, o := range options.All() {
			if unwanted(o) {
				o.Unset(&r)
			}
		}
		return r
	}
	narrowed := &Config{Env: c.Env, Config: contracts.Config{Limits: c.Limits, Hosts: c.Hosts, Agents: map[string]contracts.NamedAgent{}}}
	for _, layer := range c.Defaults {
		narrowed.Defaults = append(narrowed.Defaults, narrow(layer, ofDefaults))
	}
	for name, agent := range c.Agents {
		agent.Options = narrow(agent.Options, ofAgents)
		narrowed.Agents[name] = agent
	}
	return narrowed
}

// EnvOf returns the values of the variables that an agent had when a run or a flow began.
func (c *Config) EnvOf(agent string, names []string) (env []string, err error) {
	for _, name := range names {
		i := slices.IndexFunc(c.Env[agent], func(pair string) bool { return environ.Named(pair, name) })
		if i < 0 {
			return nil, contracts.Refusef("the agent %s had %s under `env`, whose values are never stored, "+
				"and the config no longer has it; put it back, or start anew", agent, name)
		}
		env = append(env, c.Env[agent][i])
	}
	return env, nil
}

// Report lists the files, and each value that is in force.
func (c *Config) Report() contracts.ConfigReport {
	values := map[string]contracts.ConfigValue{}
	for _, o := range options.All() {
		if o.Default != "" {
			var r contracts.Request
			_ = o.Set(&r, o.Default) // A test parses every default.
			key := "defaults." + o.ConfigKey()
			values[key] = contracts.ConfigValue{Key: key, Value: o.Value(&r), Source: "built in"}
		}
	}
	maps.Copy(values, c.values)
	report := contracts.ConfigReport{Files: append([]contracts.ConfigFile{}, c.files...)}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		report.Values = append(report.Values, values[key])
	}
	return report
}
