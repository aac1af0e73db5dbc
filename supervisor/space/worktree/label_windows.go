package worktree

// A label has this much of a repository's name, and of a hash of its path. Many tools fail on a path of over 260 characters.
const labelLetters, labelDigits = 8, 8
