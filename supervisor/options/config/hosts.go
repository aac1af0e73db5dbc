package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
)

// Host returns the entry of a name that --on gave, or nil for a plain destination of ssh.
func (c *Config) Host(name string) *host.Entry {
	if entry, named := c.Hosts[name]; named {
		return &entry
	}
	return nil
}

// Places returns the sum of some hosts' limits, or zero if any has none.
func (c *Config) Places(on string) (places int) {
	for _, name := range host.Split(on) {
		if c.Hosts[name].Limit == 0 {
			return 0
		}
		places += c.Hosts[name].Limit
	}
	return places
}

// readHosts replaces any entry of the same name whole, or half of one cluster's could end up in another's.
func (f *file) readHosts(n *document.Node) error {
	if n.Kind != document.Map {
		return n.Refusef("hosts must be a mapping from names to hosts, such as {build: {ssh: me@build}}")
	}
	for i, key := range n.Keys {
		if err := checkName(key, "a host"); err != nil {
			return err
		}
		prefix := "hosts." + key.Text + "."
		maps.DeleteFunc(f.values, func(k string, _ contracts.ConfigValue) bool {
			rest, under := strings.CutPrefix(k, prefix)
			return under && !strings.Contains(strings.TrimPrefix(rest, "kubernetes."), ".")
		})
		entry, err := f.readHost(key, n.Items[i], prefix)
		if err != nil {
			return err
		}
		f.Hosts[key.Text] = entry
	}
	return nil
}

func (f *file) readHost(key, n *document.Node, prefix string) (e host.Entry, err error) {
	what := "the host " + key.Text
	destination := document.NewField("ssh", document.One, "", options.Plain, func(n *document.Node) (err error) {
		if e.SSH, err = n.Scalar("ssh", options.Plain); err != nil {
			return err
		}
		return n.Located(options.CheckHost(e.SSH))
	})
	err = document.ReadFields(n, what, []document.Field{
		noted(f, prefix, destination, &e.SSH),
		section("kubernetes", func(n *document.Node) (err error) {
			e.Kubernetes, err = f.readCluster(n, "`kubernetes` of "+what, prefix+"kubernetes.")
			return err
		}),
		noted(f, prefix, document.CountField("limit", "", 1, MaxLimit, &e.Limit), &e.Limit),
		noted(f, prefix, document.SwitchField("send_ignored", "", &e.SendIgnored), &e.SendIgnored),
	})
	switch {
	case err != nil:
	case e.SSH != "" && e.Kubernetes != nil:
		err = key.Refusef("%s has both `ssh` and `kubernetes`; keep one of them", what)
	case e.SSH == "" && e.Kubernetes == nil:
		err = key.Refusef("%s has no way to it; give it `ssh: me@name`, or `kubernetes: {image: …}`", what)
	}
	return e, err
}

// noted has `config` and the trust listing show what a field has read into value.
func noted[T string | int | bool | float64 | json.RawMessage](f *file, prefix string, field document.Field, value *T) document.Field {
	read := field.Read
	field.Read = func(n *document.Node) error {
		if err := read(n); err != nil {
			return err
		}
		f.note(prefix+field.Name, jsonOf(*value), n)
		return nil
	}
	return field
}

func (f *file) readCluster(n *document.Node, what, prefix string) (*host.Kubernetes, error) {
	k := &host.Kubernetes{}
	text := func(name string, to *string, valid func(string) bool, remedy string) document.Field {
		return noted(f, prefix, document.NewField(name, document.One, "", options.Plain, func(n *document.Node) (err error) {
			if *to, err = n.Scalar(name, options.Plain); err == nil && !valid(*to) {
				err = n.Wrong(name, remedy)
			}
			return err
		}), to)
	}
	const named = ": lower-case letters, digits and -, with a letter or a digit at each end"
	err := document.ReadFields(n, what, []document.Field{
		text("image", &k.Image, isImage, "name an image, such as example.com/agents:1"),
		text("context", &k.Context, isContext, "give a name that `kubectl config get-contexts` lists, with no - in front"),
		text("namespace", &k.Namespace, isLabel, "give a namespace's name of up to 63 characters"+named),
		text("claim", &k.Claim, isObject, "give a PersistentVolumeClaim's name"+named),
		text("secret", &k.Secret, isObject, "give a Secret's name"+named),
		text("cpu", &k.CPU, isCPU, "give a number of cores above 0, such as 2, 0.5 or 500m"),
		text("memory", &k.Memory, isMemory, "give a size with its unit, such as 4Gi or 512Mi"),
		noted(f, prefix, document.NewField("keep", document.One, "", options.Plain, func(n *document.Node) error {
			seconds, err := contracts.ParseSeconds(n.Text)
			if k.KeepS = float64(seconds); err != nil || seconds < 1 || seconds > contracts.MaxSeconds {
				return n.Wrong("keep", "give a time of at least a second, such as 30m or 72h")
			}
			return nil
		}), &k.KeepS),
		noted(f, prefix, section("template", func(n *document.Node) error {
			k.Template = json.RawMessage(n.JSON())
			return checkTemplate(n)
		}), &k.Template),
	})
	if err == nil && k.Image == "" {
		err = n.Refusef("%s has no `image`; name one that holds delegate, git and your agents' CLIs", what)
	}
	return k, err
}

// checkTemplate catches a patch that begins at the wrong level. The cluster judges the rest.
func checkTemplate(n *document.Node) error {
	const example = "such as {spec: {nodeSelector: {pool: agents}}}"
	if n.Kind != document.Map {
		return n.Refusef("template must be a mapping that patches the pod, %s", example)
	}
	for i, key := range n.Keys {
		if key.Text != "metadata" && key.Text != "spec" {
			return key.Refusef("unknown key %q in template; a pod has `metadata` and `spec`, %s", plaintext.Cut(key.Text, 60), example)
		} else if n.Items[i].Kind != document.Map {
			return key.Refusef("%s in template must be a mapping, %s", key.Text, example)
		}
	}
	return nil
}

func matches(pattern, text string) bool {
	return regexp.MustCompile("^(" + pattern + ")$").MatchString(text)
}

func isImage(text string) bool {
	return len(text) <= 512 && matches(`[A-Za-z0-9\[][\w./:@+\[\]-]*`, text) && !strings.Contains(text, "://")
}

// isContext allows what providers put in one, such as an ARN.
func isContext(text string) bool {
	return text != "" && text[0] != '-' && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func isLabel(text string) bool {
	return len(text) <= 63 && matches(`[a-z0-9]([a-z0-9-]*[a-z0-9])?`, text)
}

func isObject(text string) bool {
	return len(text) <= 253 && !slices.ContainsFunc(strings.Split(text, "."), func(part string) bool {
		return !matches(`[a-z0-9]([a-z0-9-]*[a-z0-9])?`, part)
	})
}

func isCPU(text string) bool { return matches(`\d+m|\d*\.?\d{1,3}`, text) && amount(text) > 0 }

// isMemory refuses 512m, which Kubernetes reads as half a byte, and a bare number that cannot be meant as bytes.
func isMemory(text string) bool {
	return matches(`\d*\.?\d+(Ki|[MGT]i?|k)`, text) && amount(text) > 0 || matches(`\d+`, text) && amount(text) >= 1<<24
}

func amount(quantity string) float64 {
	n, _ := strconv.ParseFloat(strings.TrimRightFunc(quantity, unicode.IsLetter), 64) // What is no number is 0.
	return n
}
