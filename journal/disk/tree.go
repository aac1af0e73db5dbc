package disk

import "io/fs"

// IsLink reports whether a file is a symbolic link or a junction, which Go calls irregular and no folder.
func IsLink(mode fs.FileMode) bool {
	return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 && !mode.IsDir()
}
