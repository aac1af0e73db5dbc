package view

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes has a console obey escape sequences, which by default it prints. A legacy console refuses.
func enableEscapes(f *os.File) bool {
	const escapes = windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING
	var mode uint32
	console := windows.Handle(f.Fd())
	return windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|escapes) == nil
}
