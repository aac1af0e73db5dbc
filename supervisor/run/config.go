package run

import (
	"cmp"
	"path/filepath"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options/config"
	"delegate/supervisor/space"
)

// LoadConfig reads the config for work in dir, which is here if empty. The repository's
// file is that of the user's checkout, never a space's, where an agent could have changed it.
func LoadConfig(dir string) (*config.Config, error) {
	return config.Load(ConfigRoot(dir), subfolder(dir))
}

// subfolder is the path of dir in its checkout or space, or empty if it is at the root or in none.
func subfolder(dir string) string {
	dir = disk.RealPath(cmp.Or(dir, "."))
	checkout, inGit := git.Locate(dir)
	if !inGit || checkout.Root == dir {
		return ""
	}
	below, _ := filepath.Rel(checkout.Root, dir) // Both are absolute.
	return below
}

// ConfigRoot is the folder of the repository's file for work in dir, or empty if there is none.
func ConfigRoot(dir string) string { return space.UsersFolder(cmp.Or(dir, ".")) }
