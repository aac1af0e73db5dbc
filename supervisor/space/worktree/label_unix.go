//go:build unix

package worktree

// A label has this much of a repository's name, and of a hash of its path.
const labelLetters, labelDigits = maxSlug, 12
