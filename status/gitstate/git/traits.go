package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/journal/disk"
)

// Traits says what a work tree cannot hold. Its index alone then knows that a file is executable, or
// that it is a link, whose file holds the target as text.
type Traits struct{ NoModes, NoLinks bool }

// TraitsOf reads core.fileMode and core.symlinks. What cannot be read is taken to be as usual on this system.
func TraitsOf(ctx context.Context, root string) Traits {
	t := Traits{NoModes: !disk.HasModes, NoLinks: !disk.HasModes}
	out, _ := In(root).Git(ctx, "config", "--bool", "--get-regexp", `^core\.(filemode|symlinks)$`)
	for line := range strings.SplitSeq(out, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "core.filemode":
			t.NoModes = value == "false" || !disk.HasModes
		case "core.symlinks":
			t.NoLinks = value == "false"
		}
	}
	return t
}

// FoldsCase reports whether the disk of the checkout at root takes names that differ only in case for one.
// People turn core.ignoreCase off where it does.
func FoldsCase(root string) bool {
	upper, err := os.Lstat(filepath.Join(root, ".GIT"))
	if err != nil {
		return false
	}
	lower, err := os.Lstat(filepath.Join(root, ".git"))
	return err == nil && os.SameFile(upper, lower)
}

// Converted picks the tracked files that git stores with LF, whichever line ending they have.
func Converted(ctx context.Context, root string, names []Name) (converted []Name) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = string(name)
	}
	if len(paths) == 0 {
		return nil
	} else if len(paths) > 1 && !FitsCommand(paths) {
		return append(Converted(ctx, root, names[:len(names)/2]), Converted(ctx, root, names[len(names)/2:])...)
	}
	// Without an answer, a patch only shows more lines than git would.
	auto, _ := In(root).Git(ctx, "config", "--default=false", "core.autocrlf")
	always := !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(auto))
	out, _ := In(root).With("--literal-pathspecs", "ls-files", "-z", "--eol", "--").Git(ctx, paths...)
	for _, record := range SplitNames(out) {
		info, name, _ := strings.Cut(string(record), "\t")
		_, rule, _ := strings.Cut(strings.TrimSpace(info), "attr/")
		if strings.HasPrefix(info, "i/lf") && (strings.HasPrefix(rule, "text") || rule == "" && always) {
			converted = append(converted, Name(name))
		}
	}
	return converted
}
