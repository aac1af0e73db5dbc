package include

const (
	// programs is a virtualenv's folder of them, and packages matches its folders of packages.
	programs, packages = "Scripts", "Lib/site-packages"
	// userBase is where `pip install --user` installs, from the home folder.
	userBase = "AppData/Roaming/Python"
	// pathRoot matches the start of an absolute path, as its group. A string in Python or JSON doubles its backslashes.
	pathRoot = `(?:^|file:///|[\s'"=;,!(\[])([A-Za-z]:(?:/|\\\\|\\))`
)

var pythons = []string{"python.exe"}
