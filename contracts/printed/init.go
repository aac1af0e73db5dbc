package printed

// Initialized is what `init --json` prints.
type Initialized struct {
	Root string `json:"root"`
	// CLIs are the installed ones that can be used, and Agent is the default.
	CLIs  []string `json:"clis"`
	Agent *string  `json:"agent"`
	// Kinds name what the project is built with, and Setup and Verify are its commands.
	Kinds  []string `json:"kinds"`
	Setup  *string  `json:"setup"`
	Verify []string `json:"verify"`
	// Include has the lines that .worktreeinclude lacked, for the ignored files that a space needs.
	Include []string `json:"include"`
	// Written are the files that init made, and Kept those that were there and are as they were.
	Written  []string `json:"written"`
	Kept     []string `json:"kept"`
	Trusted  bool     `json:"trusted"`
	Warnings []string `json:"warnings"`
	// Next is the command to try.
	Next string `json:"next"`
}
