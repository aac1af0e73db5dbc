package plaintext

// ShellWord quotes a word of a command that we print, for the shells of this system.
func ShellWord(word string) string { return WindowsWord(word) }

// InFolder has PowerShell run commands in dir, and leaves it where it was.
func InFolder(dir, commands string) string {
	return "if (Push-Location -LiteralPath " + ShellWord(dir) + " -PassThru) { " + commands + "; Pop-Location }"
}
