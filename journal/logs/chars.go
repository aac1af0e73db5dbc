package logs

// Character classes, as bits.
const (
	lowerCase = 1 << iota
	upperCase
	digit
	underscore
	dash
	dot
	base64Sign // + / =
	delimiter  // ends a value that has no quotes

	letter   = lowerCase | upperCase
	alnum    = letter | digit
	wordDash = alnum | underscore | dash
	base64   = alnum | base64Sign
)

// class is a literal so that it costs nothing at start-up.
var class = [256]uint8{
	'a': lowerCase, 'b': lowerCase, 'c': lowerCase, 'd': lowerCase, 'e': lowerCase, 'f': lowerCase, 'g': lowerCase,
	'h': lowerCase, 'i': lowerCase, 'j': lowerCase, 'k': lowerCase, 'l': lowerCase, 'm': lowerCase, 'n': lowerCase,
	'o': lowerCase, 'p': lowerCase, 'q': lowerCase, 'r': lowerCase, 's': lowerCase, 't': lowerCase, 'u': lowerCase,
	'v': lowerCase, 'w': lowerCase, 'x': lowerCase, 'y': lowerCase, 'z': lowerCase,
	'A': upperCase, 'B': upperCase, 'C': upperCase, 'D': upperCase, 'E': upperCase, 'F': upperCase, 'G': upperCase,
	'H': upperCase, 'I': upperCase, 'J': upperCase, 'K': upperCase, 'L': upperCase, 'M': upperCase, 'N': upperCase,
	'O': upperCase, 'P': upperCase, 'Q': upperCase, 'R': upperCase, 'S': upperCase, 'T': upperCase, 'U': upperCase,
	'V': upperCase, 'W': upperCase, 'X': upperCase, 'Y': upperCase, 'Z': upperCase,
	'0': digit, '1': digit, '2': digit, '3': digit, '4': digit, '5': digit, '6': digit,
	'7': digit, '8': digit, '9': digit,
	'_': underscore, '-': dash, '.': dot, '+': base64Sign, '/': base64Sign, '=': base64Sign,
	' ': delimiter, '\t': delimiter, '\r': delimiter, '\n': delimiter, 0x1b: delimiter, 0: delimiter, '"': delimiter,
	'\'': delimiter, '`': delimiter, '\\': delimiter,
}

// runEnd returns where the run of these classes that starts at i ends.
func runEnd(b []byte, i int, classes uint8) int {
	for i < len(b) && class[b[i]]&classes != 0 {
		i++
	}
	return i
}

// skip returns where the run of c that starts at i ends.
func skip(b []byte, i int, c byte) int {
	for i < len(b) && b[i] == c {
		i++
	}
	return i
}

func classesOf(b []byte) (classes uint8) {
	for _, c := range b {
		classes |= class[c]
	}
	return classes
}

// at returns b[i], or 0 outside b.
func at(b []byte, i int) byte {
	if i < 0 || i >= len(b) {
		return 0
	}
	return b[i]
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// hasPrefixFold takes a prefix of lower-case letters and spaces.
func hasPrefixFold(b []byte, prefix string) bool {
	if len(b) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if b[i]|0x20 != prefix[i] {
			return false
		}
	}
	return true
}

// startsWord reports whether a word can start at i. The letter that ends an
// escape (\n, \u001b, %3D, a colour code) is not part of the word after it.
func startsWord(b []byte, i int) bool {
	if class[at(b, i-1)]&alnum == 0 || at(b, i-2) == '\\' || at(b, i-3) == '%' || at(b, i-6) == '\\' && b[i-5] == 'u' {
		return true
	}
	if b[i-1] != 'm' && b[i-1] != 'K' {
		return false
	}
	j := i - 2
	for j > i-24 && (class[at(b, j)]&digit != 0 || at(b, j) == ';') {
		j--
	}
	return at(b, j) == '['
}
