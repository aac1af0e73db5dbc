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
	root := ConfigRoot(dir)
	c, err := config.Load(root, subfolder(dir))
	if err != nil {
		return nil, err
	}
	for i, layer := range c.Defaults {
		if len(layer.Repo) == 0 {
			continue
		}
		// In a space, the repositories beside it stand for the user's.
		if here, inGit := git.Locate(disk.RealPath(cmp.Or(dir, "."))); inGit && here.Root != root {
			record, _ := space.Open(here.Root) // With no record it has none.
			c.Defaults[i].Repo = space.RepoValues(here.Root, record.Repos)
		}
	}
	return c, nil
}

// subfolder is the path of dir in its checkout or space, or empty if it is at the root or in none.
func subfolder(dir string) string {
	dir = disk.RealPath(cmp.Or(dir, "."))
	checkout, inGit := git.Locate(dir)
	if !inGit || checkout.Root == dir {
		return ""
	}
	below, _ := filepath.Rel(checkout.Root, dir) // Both are absolute.
	return filepath.ToSlash(below)
}

// ConfigRoot is the folder of the repository's file for work in dir, or empty if there is none.
func ConfigRoot(dir string) string { return space.UsersFolder(cmp.Or(dir, ".")) }
