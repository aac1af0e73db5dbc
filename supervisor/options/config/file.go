package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/environ"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
	"delegate/supervisor/proc/launch"
)

// MaxLimit bounds a value under `limits`.
const MaxLimit = 10_000

// file is one config file, which is read into a Config.
type file struct {
	*Config
	path, text string
	// below is the working folder's path from where this file's commands run, or empty if they run in it.
	below string
	// written has the values that this file gives, in its order, as the trust listing shows them.
	written []contracts.ConfigValue
}

func section(name string, read func(*document.Node) error) document.Field {
	return document.NewField(name, document.FileOnly, "", options.Plain, read)
}

func (f *file) read() error {
	root, err := document.Parse(f.path, "config", f.text)
	if err != nil || root == nil || root.Kind == document.Null {
		return err
	}
	// A later version may have other keys, so this is said first.
	if version := root.Get("version"); version != nil && version.Number() != 1 {
		return version.Refusef("unknown version %q; this release reads version 1, so write that, or upgrade delegate",
			plaintext.Cut(version.Text, 60))
	}
	return document.ReadFields(root, "the config", []document.Field{
		section("defaults", f.readDefaults), section("agents", f.readAgents), section("limits", f.readLimits),
		section("hosts", f.readHosts), document.NewField("notify", document.FileOnly, "", options.Shell, f.readNotify),
		document.Ignored("version"), document.Ignored("$schema"),
	})
}

func (f *file) readNotify(n *document.Node) (err error) {
	f.Notify, err = n.Scalar("notify", options.Shell)
	f.note("notify", jsonOf(f.Notify), n)
	return err
}

func (f *file) note(key string, value json.RawMessage, n *document.Node) {
	f.values[key] = contracts.ConfigValue{Key: key, Value: value, Source: n.Where}
	f.written = append(f.written, f.values[key])
}

// InDefaults reports whether an option may stand in `defaults`.
func InDefaults(o *options.Option) bool { return o.ConfigKey() != "" }

// InAgent reports whether an option may stand in an agent, which may be a command.
func InAgent(o *options.Option) bool {
	return InDefaults(o) && o.Name != "agent" && !o.Whole || o.Name == "argv"
}

// readLayer reads a mapping of options. prefix begins their keys in a report.
func (f *file) readLayer(n *document.Node, what, prefix string, allowed func(*options.Option) bool,
	more ...document.Field) (r contracts.Request, err error) {
	var fields []document.Field
	for _, o := range options.All() {
		key := cmp.Or(o.Key, o.Name)
		if !allowed(o) {
			if given := cmp.Or(n.Get(key), n.Get(o.Name)); given != nil {
				return r, given.Refusef("%s cannot set %s: %s", what, key, whyNot(o))
			}
			continue
		}
		fields = append(fields, document.NewField(key, document.ShapeOf(o), "", o.Syntax, func(n *document.Node) error {
			if err := f.readOption(o, key, n, &r); err != nil {
				return n.Located(err)
			}
			f.note(prefix+key, o.Value(&r), n)
			return nil
		}))
	}
	if err := document.ReadFields(n, what, append(fields, more...)); err != nil {
		return r, err
	}
	f.runAtRoot(&r)
	switch {
	case r.Harness != "":
	case r.ACP != nil:
		r.Harness = "acp"
	case r.Argv != nil:
		r.Harness = adapters.Command.Name
	}
	return r, checkCommand(n, what, &r)
}

// checkCommand refuses a command that the layer's harness would not run.
func checkCommand(n *document.Node, what string, r *contracts.Request) error {
	harness := r.Harness
	if h, known := adapters.Lookup(harness); known {
		harness = h.Name
	}
	switch {
	case len(r.ACP) > 0 && len(r.Argv) > 0:
		return cmp.Or(n.Get("argv"), n).Refusef("%s has both `acp` and `argv`; keep one of them", what)
	case len(r.ACP) > 0 && harness != adapters.ACP:
		return cmp.Or(n.Get("acp"), n).Refusef("%s has both `harness: %s` and `acp`; keep one of them", what, harness)
	case len(r.Argv) > 0 && harness != adapters.Command.Name:
		return cmp.Or(n.Get("argv"), n).Refusef("%s has both `harness: %s` and `argv`; keep one of them", what, harness)
	}
	return nil
}

// runAtRoot keeps a repository's commands at its root. In a subfolder `make test` would
// fail, and `go test ./...` would pass without most of the tests.
func (f *file) runAtRoot(r *contracts.Request) {
	if f.below == "" {
		return
	}
	for i, check := range r.Verify {
		r.Verify[i] = launch.Up(f.below, check)
	}
	if r.Scores() {
		r.Score = new(launch.Up(f.below, *r.Score))
	}
	// A space keeps these for later runs, from whose folders as many steps up could lead out of it.
	for _, command := range []*string{&r.Setup, &r.Teardown} {
		if *command != "" {
			*command = launch.UpIfBelow(f.below, *command)
		}
	}
}

func whyNot(o *options.Option) string {
	switch o.Name {
	case "agent":
		return "name its CLI with `harness`, and share options with a YAML anchor"
	case "repo":
		return "they are the same whoever does the work; move them to `defaults`"
	case "shell":
		return "it is the same whoever does the work; move it to `defaults`"
	case "bypass":
		return "write `sandbox: false`"
	case "no_verify":
		return "write `verify: []`"
	}
	return "that is about one run, so give it with the command"
}

func (f *file) readOption(o *options.Option, key string, n *document.Node, to *contracts.Request) error {
	dir := filepath.Dir(f.path)
	if o.Kind == options.JSON {
		text, err := n.Schema(dir, document.ReadFile)
		if err != nil {
			return err
		}
		to.OutputSchema = json.RawMessage(text)
		return o.Check(to, key)
	}
	if err := n.ReadOption(o, key, to); err != nil {
		return err
	}
	switch o.Name {
	case "agent":
		f.mentions = append(f.mentions, n)
	case "repo":
		document.ResolveRepos(dir, to.Repo)
	case "allow_write":
		for i, folder := range to.AllowWrite {
			to.AllowWrite[i] = document.Path(dir, document.ExpandHome(folder))
		}
	}
	return nil
}

func (f *file) readDefaults(n *document.Node) error {
	if env := n.Get("env"); env != nil {
		return env.Refusef("defaults cannot set env; move it into an agent")
	}
	r, err := f.readLayer(n, "defaults", "defaults.", InDefaults)
	f.Defaults = append(f.Defaults, r)
	return err
}

func (f *file) readAgents(n *document.Node) error {
	if n.Kind != document.Map {
		return n.Refusef("agents must be a mapping from names to options, such as {builder: {harness: codex}}")
	}
	for i, key := range n.Keys {
		if err := checkName(key, "an agent"); err != nil {
			return err
		}
		if err := f.readAgent(key, n.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

func checkName(key *document.Node, what string) error {
	if name := key.Text; name == "" || len(name) > 64 || name[0] == '-' || !plaintext.Alphanumeric(name, "._-") {
		return key.Refusef("%q is no name for %s; use up to 64 letters, digits, dots, _ and -", plaintext.Cut(name, 70), what)
	}
	return nil
}

// readAgent lays an agent over any of that name in the user's file.
func (f *file) readAgent(key, n *document.Node) error {
	name, prefix := key.Text, "agents."+key.Text+"."
	env := map[string]string{}
	readEnv := document.NewField("env", document.FileOnly, "", options.Words, func(n *document.Node) error {
		return f.readEnv(n, prefix, env)
	})
	before := len(f.written)
	r, err := f.readLayer(n, "the agent "+name, prefix, InAgent, readEnv)
	if err != nil {
		return err
	}
	earlier := f.Agents[name].Options
	if r.Harness != "" && r.Harness != earlier.Harness || r.ACP != nil && !slices.Equal(r.ACP, earlier.ACP) {
		// It is another agent, which has only the name of the first.
		earlier = contracts.Request{}
		delete(f.Env, name)
		maps.DeleteFunc(f.values, func(key string, _ contracts.ConfigValue) bool {
			given := slices.ContainsFunc(f.written[before:], func(v contracts.ConfigValue) bool { return v.Key == key })
			return strings.HasPrefix(key, prefix) && !given
		})
	}
	r = options.Merge(earlier, r)
	if h, isCLI := adapters.Lookup(name); isCLI && r.Harness == "" {
		r.Harness = h.Name
	}
	if r.Harness == "" {
		return key.Refusef("the agent %s has no CLI; give it `harness`, or `acp` with a command", name)
	}
	for _, pair := range f.Env[name] {
		if variable, value := environ.Split(pair); !environ.Named(pair, slices.Collect(maps.Keys(env))...) {
			env[variable] = value
		}
	}
	agent := contracts.NamedAgent{Options: r, Env: slices.Sorted(maps.Keys(env))}
	f.Agents[name], f.Env[name] = agent, nil
	for _, variable := range agent.Env {
		f.Env[name] = append(f.Env[name], variable+"="+env[variable])
	}
	return nil
}

// readEnv repeats no value in an error, for it may be a secret.
func (f *file) readEnv(n *document.Node, prefix string, env map[string]string) error {
	if n.Kind != document.Map {
		return n.Refusef("env must be a mapping from names to values, such as {CODEX_HOME: ~/.codex-work}")
	}
	for i, key := range n.Keys {
		if key.Text == "" || !plaintext.Alphanumeric(key.Text, "_") {
			return key.Refusef("a variable's name has only letters, digits and _; write NAME: value")
		}
		value, err := n.Items[i].Scalar(key.Text, options.Words)
		if err != nil {
			return err
		}
		env[key.Text] = document.ExpandHome(value)
		f.note(prefix+"env."+key.Text, json.RawMessage("null"), key)
		// A variable can run code, as BASH_ENV does, so whoever trusts the file must see it.
		if !logs.SecretVariable(key.Text) {
			f.written[len(f.written)-1].Value = jsonOf(value)
		}
	}
	return nil
}

// jsonOf leaves a shell's & < > readable, which json.Marshal would not.
func jsonOf[T string | int | bool | float64 | json.RawMessage](value T) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It has been checked.
	return bytes.TrimSpace(data.Bytes())
}

func (f *file) readLimits(n *document.Node) error {
	if n.Kind != document.Map {
		return n.Refusef("limits must be a mapping from agents or CLIs to numbers, such as {codex: 2}")
	}
	for i, key := range n.Keys {
		var limit int
		if err := document.CountField("the limit of "+plaintext.Cut(key.Text, 70), "", 1, MaxLimit, &limit).Read(n.Items[i]); err != nil {
			return err
		}
		f.Limits[key.Text] = limit
		f.mentions = append(f.mentions, key)
		f.note("limits."+key.Text, json.RawMessage(strconv.Itoa(limit)), key)
	}
	return nil
}
