package change

import (
	"bytes"
	"context"
	"slices"

	"delegate/status/gitstate/git"
)

// endings returns the line ending of a text that has exactly one kind.
func endings(text []byte) string {
	switch all, crlf := bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r\n")); {
	case all > 0 && crlf == all:
		return "\r\n"
	case all > 0 && crlf == 0:
		return "\n"
	}
	return ""
}

// WithEndings gives every line of text the ending CRLF, or else LF.
func WithEndings(text []byte, crlf bool) []byte {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	if crlf {
		return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return text
}

// SameLines reports whether two texts of one mode differ in their line endings, and in nothing else.
func SameLines(a, b Version) bool {
	if a.Mode != b.Mode || !a.Mode.IsFile() || a.Size == b.Size || max(a.Size, b.Size) > min(2*a.Size, 2*b.Size, MaxPatched) {
		return false
	}
	textA, errA := a.Bytes()
	textB, errB := b.Bytes()
	return errA == nil && errB == nil && !isBinary(textA) && bytes.Equal(WithEndings(textA, false), WithEndings(textB, false))
}

func isBinary(text []byte) bool { return bytes.IndexByte(text[:min(len(text), 8000)], 0) >= 0 }

// alignEndings keeps line endings out of a merge of ours, base and theirs. Two checkouts of one commit may differ
// in all of them, and so may a file that has been written anew. The side that has changed them decides, and ours first.
func alignEndings(texts *[3][]byte) {
	ours, base, theirs := endings(texts[0]), endings(texts[1]), endings(texts[2])
	switch {
	case base == "":
	case ours != "" && ours != base:
		texts[1], texts[2] = WithEndings(texts[1], ours == "\r\n"), WithEndings(texts[2], ours == "\r\n")
	case ours == base && theirs != "" && theirs != base:
		texts[0], texts[1] = WithEndings(texts[0], theirs == "\r\n"), WithEndings(texts[1], theirs == "\r\n")
	}
}

// MarkConverted sets Converted in the changes to the checkout at root.
func MarkConverted(ctx context.Context, root string, changes []File) {
	other := Set{Changes: changes}.Only(func(c File) bool {
		return c.Before.Mode.IsFile() && c.After.Mode.IsFile() && c.Before.CRLF != c.After.CRLF
	})
	converted := git.Converted(ctx, root, other.Names())
	slices.Sort(converted)
	for i, c := range changes {
		_, changes[i].Converted = slices.BinarySearch(converted, c.Path)
	}
}

// shown is After as a patch has it: with the old line endings, if git makes nothing of the new ones and they are not the whole change.
func (c File) shown() Version {
	if !c.Converted || !c.Before.Mode.IsFile() || !c.After.Mode.IsFile() {
		return c.After
	}
	before, beforeErr := c.Before.Bytes()
	after, afterErr := c.After.Bytes()
	if beforeErr != nil || afterErr != nil || endings(before) == "" || isBinary(after) {
		return c.After
	}
	if after = WithEndings(after, endings(before) == "\r\n"); bytes.Equal(before, after) {
		return c.After
	}
	return Content(c.After.Mode, after)
}

// MatchEndings gives text the line endings with which it has the size that git saw:
// git calls a file clean with either kind when it converts them.
func MatchEndings(text []byte, size int) []byte {
	if len(text) != size {
		for _, crlf := range []bool{false, true} {
			if other := WithEndings(text, crlf); len(other) == size {
				return other
			}
		}
	}
	return text
}

// Reformatted reports whether the change is to white space alone.
func (c File) Reformatted() bool {
	if !c.Before.Exists() || c.Omitted() {
		return false
	}
	before, errBefore := c.Before.Bytes()
	after, errAfter := c.After.Bytes()
	return errBefore == nil && errAfter == nil && bytes.Equal(bytes.Join(bytes.Fields(before), nil), bytes.Join(bytes.Fields(after), nil))
}
