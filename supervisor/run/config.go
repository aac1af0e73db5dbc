package run

import (
	"cmp"

	"delegate/supervisor/options/config"
	"delegate/supervisor/space"
)

// LoadConfig reads the config for work in dir, which is here if empty. The repository's
// file is that of the user's checkout, never a space's, where an agent could have changed it.
func LoadConfig(dir string) (*config.Config, error) { return config.Load(ConfigRoot(dir)) }

// ConfigRoot is the folder of the repository's file for work in dir, or empty if there is none.
func ConfigRoot(dir string) string { return space.UsersFolder(cmp.Or(dir, ".")) }
