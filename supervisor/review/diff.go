package review

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
)

// maxDiff bounds the text of one diff, which is held in memory.
const maxDiff = 16 << 20

// File is one file's part of a diff. All its text is safe for a terminal.
type File struct {
	Path string
	// Notes say what is not in its lines, such as a rename or a new mode.
	Notes []string
	Test  bool
	Lines []Line
}

// Line is a line of a hunk with its sign, or the hunk's heading.
type Line struct {
	// Number is in the new file, for a removed line in the old one, and zero for a heading.
	Number int
	Text   string
}

// Diff gives a patch file by file, with the test side first.
func Diff(ctx context.Context, set change.Set, tests []string) ([]File, error) {
	text := plaintext.Head{Limit: maxDiff}
	if err := set.WriteReadable(ctx, &text); err != nil && !text.Full {
		return nil, err
	}
	var files []File
	for part := range strings.SplitSeq("\n"+strings.TrimSuffix(text.String(), "\n"), "\ndiff --git ") {
		if part != "" && part != "\n" {
			files = append(files, parseFile(strings.Split(part, "\n"), tests))
		}
	}
	if text.Full {
		last := &files[len(files)-1]
		last.Notes = append(last.Notes, fmt.Sprintf("the diff is cut here, at %d MiB; `delegate diff` prints it all", maxDiff>>20))
	}
	for _, path := range set.Omitted() {
		note := "left out of the patch: over 64 MiB, or unreadable"
		files = append(files, File{Path: plaintext.Visible(path), Notes: []string{note}, Test: slices.Contains(tests, path)})
	}
	if text.Full {
		files = append(files, beyond(files, set.Paths(), tests)...)
	}
	var testSide, rest []File
	for _, file := range files {
		if file.Test {
			testSide = append(testSide, file)
		} else {
			rest = append(rest, file)
		}
	}
	return append(testSide, rest...), nil
}

// beyond names the files that a diff which was cut lacks, since they would land all the same.
func beyond(shown []File, paths, tests []string) (files []File) {
	named := map[string]bool{}
	for _, file := range shown {
		named[file.Path] = true
		for _, note := range file.Notes {
			if from, renamed := strings.CutPrefix(note, "renamed from "); renamed {
				named[from] = true
			}
		}
	}
	for _, path := range paths {
		if name := plaintext.Visible(path); !named[name] {
			files = append(files, File{Path: name, Notes: []string{"not shown: it is past the cut"}, Test: slices.Contains(tests, path)})
		}
	}
	return files
}

func parseFile(lines, tests []string) File {
	// Unless it is a rename, the first line has the same path twice.
	path := strings.TrimPrefix(unquote(lines[0][:len(lines[0])/2]), "a/")
	var file File
	for i, line := range lines[1:] {
		if strings.HasPrefix(line, "@@") {
			file.Lines = parseHunks(lines[1+i:])
			break
		} else if strings.HasPrefix(line, "Binary files ") {
			file.Notes = append(file.Notes, "binary")
			break
		}
		if to, renamed := strings.CutPrefix(line, "rename to "); renamed {
			path = unquote(to)
		} else if from, renamed := strings.CutPrefix(line, "rename from "); renamed {
			file.Notes = append(file.Notes, "renamed from "+plaintext.Visible(unquote(from)))
			file.Test = slices.Contains(tests, unquote(from))
		} else if strings.Contains(line, " mode ") && !strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") {
			file.Notes = append(file.Notes, strings.Replace(line, " file mode 100644", " file", 1))
		}
	}
	file.Path, file.Test = plaintext.Visible(path), file.Test || slices.Contains(tests, path)
	return file
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

func parseHunks(lines []string) (parsed []Line) {
	var before, after int
	for _, text := range lines {
		line := Line{Text: plaintext.Visible(text)}
		switch text[:min(1, len(text))] {
		case "@":
			from, to, _ := strings.Cut(text, " +")
			// A heading that is cut short has no lines after it.
			_, _ = fmt.Sscanf(from, "@@ -%d", &before)
			_, _ = fmt.Sscanf(to, "%d", &after)
		case "-":
			line.Number = before
			before++
		case "+":
			line.Number = after
			after++
		case " ":
			line.Number = after
			before++
			after++
		}
		parsed = append(parsed, line)
	}
	return parsed
}
