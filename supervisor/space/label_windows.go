package space

// A repository's folder of spaces is named with this much of its name, and of a hash of its path.
// Many tools fail on a path of over 260 characters.
const labelLetters, labelDigits = 8, 8
