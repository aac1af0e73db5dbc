package plaintext

import "strings"

// UnixWord quotes for any login shell of Unix. Even in single quotes, fish reads a backslash and tcsh a "!".
func UnixWord(word string) string {
	if Alphanumeric(word, "._-/@:") {
		return word
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`, `!`, `'\!'`).Replace(word) + "'"
}

// WindowsWord quotes for PowerShell, and where it can so that cmd and Git's bash read the same.
func WindowsWord(word string) string {
	switch {
	// PowerShell reads a leading @, splits a flag at a dot, and takes a bare -- from a script's arguments.
	case Alphanumeric(word, "._-/@:") && word[0] != '@' && word[0] != '-', Alphanumeric(word, "-") && word != "--":
		return word
	case inertInQuotes(word) && !strings.Contains(word+`\`, `\\`):
		return `"` + word + `"`
	}
	// PowerShell takes typographic quotes for plain ones.
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(word) + "'"
}

// inertInQuotes reports whether no shell of Windows reads anything in text between double quotes.
func inertInQuotes(text string) bool { return !strings.ContainsAny(text, "\"“”„$`%!\r\n") }

// HasDrive reports whether a path begins as C:\ does.
func HasDrive(path string) bool {
	return len(path) > 2 && Alphanumeric(path[:1], "") && (path[1:3] == `:\` || path[1:3] == ":/")
}

// WindowsProgram spells a path with a drive so that cmd, PowerShell and Git's bash all run it. PowerShell would only
// print one that began with a quote, so each name has its own.
func WindowsProgram(path string) (word string, ok bool) {
	if !HasDrive(path) || !inertInQuotes(path) {
		return "", false
	}
	names := strings.Split(strings.ReplaceAll(path[3:], `\`, "/"), "/")
	for i, name := range names {
		if !Alphanumeric(name, "._-~") {
			names[i] = `"` + name + `"`
		}
	}
	return path[:2] + "/" + strings.Join(names, "/"), true
}

// ShellProgram is ShellWord for the path of the program that a command begins with.
func ShellProgram(path string) string {
	if word, ok := WindowsProgram(path); ok {
		return word
	}
	return ShellWord(path)
}
