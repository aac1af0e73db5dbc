//go:build unix

package plaintext

// ShellWord quotes a word of a command that we print, for the shells of this system.
func ShellWord(word string) string { return UnixWord(word) }

// InFolder has commands run in dir, and leaves the shell where it was.
func InFolder(dir, commands string) string {
	return "(cd " + ShellWord(dir) + " && { " + commands + "; })"
}
