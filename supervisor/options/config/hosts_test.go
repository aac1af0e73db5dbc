package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadText(t *testing.T, text string) (*Config, error) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv(PathVar, path)
	return Load("", "")
}

func TestHostsAreRead(t *testing.T) {
	c, err := loadText(t, `defaults: {host: [fleet, build]}
hosts:
  fleet:
    kubernetes: {namespace: agents, image: example.com/agents:1, claim: state, secret: agent-keys, cpu: 2, memory: 4Gi,
      keep: 2h, template: {spec: {priority: 1, nodeSelector: {gpu: "true"}}}}
    limit: 50
  build: {ssh: me@build, send_ignored: yes}
`)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"build":{"ssh":"me@build","send_ignored":true},"fleet":{"kubernetes":{"namespace":"agents",` +
		`"image":"example.com/agents:1","claim":"state","secret":"agent-keys","cpu":"2","memory":"4Gi","keep":7200,` +
		`"template":{"spec":{"priority":1,"nodeSelector":{"gpu":"true"}}}},"limit":50}}`
	if got, _ := json.Marshal(c.Hosts); string(got) != want || c.Defaults[0].On != "fleet,build" {
		t.Errorf("got %s on %s", got, c.Defaults[0].On)
	}
	if shown := string(c.values["hosts.fleet.kubernetes.template"].Value); !strings.Contains(shown, "nodeSelector") {
		t.Errorf("the template is shown as %s", shown)
	}
}

func TestEachMistakeInAHostIsLocated(t *testing.T) {
	cluster := func(keys string) string { return "a: {kubernetes: {image: i, " + keys + "}}" }
	for entry, says := range map[string]string{
		"a: {ssh: b, kubernetes: {image: i}}":   "both",
		"a: {limit: 2}":                         "no way to it",
		"a: me@build":                           "must be a mapping",
		"a: {ssh: -oProxyCommand=x}":            "starts with -",
		"a: {ssh: b, limit: 0}":                 "from 1 to",
		"a,b: {ssh: b}":                         "no name for a host",
		"a: {kubernetes: {claim: c}}":           "no `image`",
		"a: {kubernetes: {image: --help}}":      "name an image",
		cluster("namspace: n"):                  "did you mean namespace",
		cluster("namespace: Agents"):            "lower-case",
		cluster("context: --server=x"):          "no - in front",
		cluster("secret: a/b"):                  "a Secret's name",
		cluster("cpu: 0"):                       "above 0",
		cluster("memory: 512m"):                 "4Gi",
		cluster("memory: 4"):                    "4Gi",
		cluster("keep: soon"):                   "72h",
		cluster("template: {nodeSelector: {}}"): "`metadata` and `spec`",
	} {
		_, err := loadText(t, "hosts:\n  "+entry)
		if got := fmt.Sprint(err); !strings.Contains(got, "c.yaml:2:") || !strings.Contains(got, says) {
			t.Errorf("%s gives %s", entry, got)
		}
	}
}
