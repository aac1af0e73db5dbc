package config

import (
	"encoding/json"
	"strings"
	"testing"

	"delegate/contracts"
)

func FuzzConfig(f *testing.F) {
	f.Add("version: 1\ndefaults: {agent: a, verify: [x], timeout: 1h}\nagents:\n  a: &a {harness: codex, env: {A: b}}\n  b: {<<: *a}\nlimits: {a: 2}\n")
	f.Add("hosts:\n  b: {ssh: me@b, limit: 4}\n  k: {kubernetes: {image: i, cpu: 500m, keep: 1h, template: {spec: {a: [1, .5, ~]}}}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "schema") || strings.Contains(text, "file") {
			t.Skip("it could name any file")
		}
		c, err := loadText(t, text)
		if err != nil {
			if !contracts.Is[contracts.BadInput](err) {
				t.Fatalf("no refusal: %v", err)
			}
			return
		}
		if _, err := json.Marshal(c.Config); err != nil {
			t.Fatalf("a flow could not store it: %v", err)
		}
		for name, h := range c.Hosts {
			if strings.HasPrefix(h.SSH, "-") || (h.SSH == "") == (h.Kubernetes == nil) || strings.Contains(name, ",") {
				t.Fatalf("the host %q is %+v", name, h)
			}
		}
	})
}
