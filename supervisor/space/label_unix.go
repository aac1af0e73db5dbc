//go:build unix

package space

// A repository's folder of spaces is named with this much of its name, and of a hash of its path.
const labelLetters, labelDigits = maxSlug, 12
