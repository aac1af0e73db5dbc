package forge

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzAddress(f *testing.F) {
	f.Add("git@example.invalid:owner/name.git")
	f.Add("https://me:pw@example.invalid:8443/owner/name/")
	f.Fuzz(func(t *testing.T, address string) {
		if repo, ok := parseRepo(address); ok {
			again, ok := parseRepo("https://example.invalid/" + repo.String() + ".git")
			if !ok || !again.Is(repo) || repo.Host == "" {
				t.Fatalf("%+v reads as %+v", repo, again)
			}
		}
	})
}

func FuzzDescription(f *testing.F) {
	f.Add("Theirs\n"+evidenceStart+"old"+evidenceEnd+"\nmore", "Closes #1, GH-2 @me\n"+evidenceEnd)
	f.Add(evidenceStart+"\nTheirs", "")
	live := regexp.MustCompile(`(?i)@[a-z0-9]|(#|gh-|/issues/|/pull/)[0-9]|<!-`)
	f.Fuzz(func(t *testing.T, body, said string) {
		if text := literal(said); live.MatchString(text) {
			t.Errorf("GitHub would act on %q", text)
		}
		once := withEvidence(body, literal(said))
		if twice := withEvidence(withEvidence(body, "earlier"), literal(said)); twice != once || !strings.Contains(once, literal(said)) {
			t.Errorf("written once it is %q, and twice %q", once, twice)
		}
	})
}
