//go:build unix

package include

const (
	// programs is a virtualenv's folder of them, and packages matches its folders of packages.
	programs, packages = "bin", "lib/*/*-packages"
	// userBase is where `pip install --user` installs, from the home folder.
	userBase = ".local"
	// pathRoot matches the start of an absolute path, as its group.
	pathRoot = `(?:^|file://|[\s'"=:;,!(\[])(/)`
)

var pythons = []string{"python3", "python"}
