package plaintext

import "strings"

// Nearest returns the known word that was most likely meant, or "" when none is
// near. The first of several equally near words wins.
func Nearest(word string, known []string) string {
	// Dashes would make all short flags look alike.
	fold := func(s string) string { return strings.ToLower(strings.TrimLeft(s, "-")) }
	word = fold(word)
	if word == "" || len(word) > 256 {
		return ""
	}
	typed := []rune(word)
	best, bestCost := "", 0
	for _, k := range known {
		name := fold(k)
		d := editDistance(typed, []rune(name))
		cost := 2 * d
		if min(len(word), len(name)) >= 3 && (strings.HasPrefix(name, word) || strings.HasPrefix(word, name)) {
			cost = min(cost, 3) // between one slip and two
		} else if d > min(3, (len(typed)+1)/3) {
			continue
		}
		if best == "" || cost < bestCost {
			best, bestCost = k, cost
		}
	}
	return best
}

// editDistance counts a swap of two neighbours as one edit.
func editDistance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			change := last[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
