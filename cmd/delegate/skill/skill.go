// Package skill holds the guide for an agent that calls delegate. It is part of
// the binary, so it always describes that version.
package skill

import (
	"delegate/contracts/printed"

	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"delegate/contracts"
)

var (
	//go:embed SKILL.md
	basics string
	//go:embed flows.md
	flows string
)

// Text returns the guide; with full, also the part on flows and coordination.
func Text(full bool) string {
	if full {
		return basics + "\n" + flows
	}
	return basics
}

// Install writes the skill's folder into dir, which holds an agent's skills.
func Install(dir string) (printed.InstalledSkill, error) {
	installed := printed.InstalledSkill{Kept: []string{}}
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return installed, contracts.Refusef("HOME is not set; say where skills go with --dir")
		}
		dir = filepath.Join(home, ".claude", "skills")
	}
	// A skill's folder must have the skill's name.
	installed.Dir, _ = filepath.Abs(dir)
	if filepath.Base(installed.Dir) != "delegate" {
		installed.Dir = filepath.Join(installed.Dir, "delegate")
	}
	if err := os.MkdirAll(installed.Dir, 0o755); err != nil {
		return installed, contracts.Refusef("the skill cannot be installed: %v; name another folder with --dir", err)
	}
	for _, file := range []struct{ name, text string }{{"SKILL.md", basics}, {"flows.md", flows}} {
		path := filepath.Join(installed.Dir, file.name)
		old, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		} else if err == nil && string(old) != file.text {
			// Someone may have edited it.
			aside := freeName(path + ".old")
			installed.Kept = append(installed.Kept, aside)
			err = os.Rename(path, aside)
		}
		if err == nil {
			err = os.WriteFile(path, []byte(file.text), 0o644)
		}
		if err != nil {
			return installed, err
		}
	}
	return installed, nil
}

// freeName numbers a path that is taken.
func freeName(path string) string {
	for n, name := 2, path; ; n, name = n+1, fmt.Sprintf("%s.%d", path, n) {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
