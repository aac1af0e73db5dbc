package adapters

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGeminiTrustsASpaceAsItsCheckout(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	repo, list := filepath.Join(home, "repo"), filepath.Join(home, "list")
	if err := os.Mkdir(repo, 0o700); err != nil {
		t.Fatal(err)
	}
	for rules, want := range map[string]bool{
		``: false, `{"~/repo":"TRUST_FOLDER"}`: true, `{"~/other":"TRUST_PARENT"}`: true, `{"~/re":"TRUST_FOLDER"}`: false,
		`{"~":"TRUST_FOLDER","~/repo":"DO_NOT_TRUST"}`: false,
	} {
		if err := os.WriteFile(list, []byte(strings.ReplaceAll(rules, "~", home)), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := geminiTrustEnv([]string{"GEMINI_CLI_TRUSTED_FOLDERS_PATH=" + list}, repo); (got != nil) != want {
			t.Errorf("%s gives %q", rules, got)
		}
	}
}
