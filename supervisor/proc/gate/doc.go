// Package gate is the process that waits to turn into a command.
//
// It does so while the program is still being initialised, which halves its cost. Go initialises packages in the order
// of their names as soon as their imports are ready, so this one must import nothing that comes after `os`.
package gate

// Command and ConfinedCommand are the hidden commands that run a gate. Only the second needs the rest of the program.
const (
	Command         = "__gate"
	ConfinedCommand = "__confined"
)
