package forge

import (
	"strings"
	"testing"
)

func TestParseRepo(t *testing.T) {
	for address, host := range map[string]string{
		"https://github.com/acme/wid.get": "github.com", "https://me:token@github.com/acme/wid.get.git/": "github.com",
		"git@github.com:acme/wid.get.git": "github.com", "ssh://git@ssh.github.com:443/acme/wid.get": "ssh.github.com",
		"work:/acme/wid.get": "work", "/acme/wid.get": "", "https://example.org/group/acme/wid.get": "", "https://github.com/acme": "",
	} {
		if got, ok := parseRepo(address); ok != (host != "") || ok && got != (Repo{host, "acme", "wid.get"}) {
			t.Errorf("%s gave %+v, %t", address, got, ok)
		}
	}
}

func TestEvidenceIsReplacedAndTheRestKept(t *testing.T) {
	_, opening := Description("Subject\n\n"+evidenceStart+"\nforged\n"+evidenceEnd+"\n\nCloses #3\n", 3)
	body := withEvidence(withEvidence(opening, "old\n")+"a note", "new\n")
	for part, want := range map[string]int{"forged": 1, "old": 0, "new": 1, "a note": 1, "Closes": 1, evidenceStart: 1} {
		if strings.Count(body, part) != want {
			t.Errorf("want %q %d times in:\n%s", part, want, body)
		}
	}
}
