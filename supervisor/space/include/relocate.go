package include

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// maxRelocated bounds the files that are searched for the checkout's path.
const maxRelocated = 1 << 20

// nameIn says where an absolute path enters the checkout at root, also by way of
// links. It follows none from there on. The root's own name is "".
func nameIn(root, path string) (git.Name, bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	path = filepath.ToSlash(filepath.Clean(path)) + "/"
	for prefix := range git.Name(path).Parents() {
		if len(prefix) <= len(filepath.VolumeName(path)) {
			continue
		}
		real, err := disk.Resolve(filepath.FromSlash(string(prefix)))
		if err != nil {
			break
		}
		if git.Name(real).Under(git.Name(root)) {
			return git.Name(strings.Trim(filepath.ToSlash(real[len(root):])+path[len(prefix):], "/")), true
		}
	}
	return "", false
}

// copyLink makes a link into one of the checkouts lead to the same place in the space, and
// any other to where it led before.
func (in *Plan) copyLink(name git.Name) error {
	from := filepath.Join(in.from.Root, string(name))
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if local := filepath.Join(filepath.Dir(string(name)), target); !filepath.IsAbs(target) && filepath.IsLocal(local) {
		in.pointsAt(git.Name(filepath.ToSlash(local)))
	} else {
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(from), target)
		}
		for _, repo := range in.all {
			if inside, ok := nameIn(repo.from.Root, target); ok {
				repo.pointsAt(inside)
				target = inside.From(repo.space)
				break
			}
		}
	}
	err = disk.Link(target, name.From(in.space), isDir(from))
	if errors.Is(err, errors.ErrUnsupported) {
		in.note(fmt.Sprintf("the link %q could not be made, so the space lacks it; turn on Developer Mode, or have --setup make it", name))
		return nil
	}
	return err
}

func (in *Plan) pointsAt(name git.Name) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.targets = append(in.targets, name)
}

// namesPaths picks the files in which installers write down absolute paths.
func namesPaths(name git.Name) bool {
	file, folder := filepath.Base(string(name)), filepath.Base(filepath.Dir(string(name)))
	return folder == "bin" || folder == programs || folder == ".bin" || folder == ".git" && file == "config" ||
		file == "pyvenv.cfg" || file == "direct_url.json" || isImportHook(string(name))
}

// isImportHook picks the files by which an editable install tells Python where its source is.
func isImportHook(path string) bool {
	folder := filepath.Base(filepath.Dir(path))
	return (folder == "site-packages" || folder == "dist-packages") &&
		slices.Contains([]string{".pth", ".egg-link", ".py"}, filepath.Ext(path))
}

// copyRelocated copies a file with the space in the place of the checkout.
func (in *Plan) copyRelocated(name git.Name, perm fs.FileMode) error {
	data, err := os.ReadFile(filepath.Join(in.from.Root, string(name)))
	if err != nil {
		return err
	}
	if start, end := textIn(data); start < end {
		text := string(data[start:end])
		for _, repo := range in.all {
			text = repo.relocate(text, isImportHook(string(name)))
		}
		data = slices.Concat(data[:start], []byte(text), data[end:])
	}
	out, err := os.OpenFile(filepath.Join(in.space, string(name)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	return errors.Join(err, out.Close())
}

// textIn bounds the part of a file that may change its length: all of a text, and of pip's launchers
// for Windows the line that names their Python, between the program and its archive.
func textIn(data []byte) (start, end int) {
	if !bytes.Contains(data, []byte{0}) {
		return 0, len(data)
	}
	end = bytes.LastIndex(data, []byte("\nPK\x03\x04"))
	start = bytes.LastIndex(data[:max(end, 0)], []byte("#!"))
	if !bytes.HasPrefix(data, []byte("MZ")) || start < 0 || bytes.Contains(data[start:end], []byte{0}) {
		return 0, 0
	}
	return start, end
}

// relocate puts the space in place of the checkout in text. With follow, the files that it names are copied too.
func (in *Plan) relocate(text string, follow bool) string {
	var out strings.Builder
	done := 0
	for _, m := range mentions(in.from.Root, text) {
		path := filepath.ToSlash(m.name.From(in.space))
		if os.IsPathSeparator(text[m.end-1]) {
			path += "/"
		}
		// A mark, which stands for a root on another machine, has no drive.
		if filepath.IsAbs(in.space) {
			path = strings.ReplaceAll(path, "/", m.separator)
		}
		out.WriteString(text[done:m.start])
		switch {
		case m.url:
			path = escapePath(path)
		case out.String() != "#!" || !strings.ContainsAny(path, " \t") || !strings.Contains(string(m.name), "/python"):
		case strings.HasSuffix(path, ".exe"):
			path = `"` + path + `"`
		default:
			// The kernel ends an interpreter's path at a blank. This is both shell and a Python string.
			path = "/bin/sh\n'''exec' " + shellWord(path) + " \"$0\" \"$@\"\n' ''' #"
		}
		out.WriteString(path)
		done = m.end
		if follow {
			in.pointsAt(m.name)
		}
	}
	return out.String() + text[done:]
}

// mention is an absolute path in a text that leads into the checkout.
type mention struct {
	start, end int
	name       git.Name
	url        bool
	separator  string
}

var (
	pathStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pathRoot) })
	pathRest  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[^\s'":;,()\[\]]*`)
	})
)

func mentions(root, text string) (found []mention) {
	done := 0
	for _, at := range pathStart().FindAllStringSubmatchIndex(text, -1) {
		m := mention{start: at[2], end: at[3], url: strings.HasPrefix(text[at[0]:], "file://")}
		m.separator = text[m.start+len(filepath.VolumeName(text[m.start:m.end])) : m.end]
		spelled := strings.ReplaceAll(filepath.ToSlash(root), "/", m.separator)
		// The root may hold characters that end other paths. Two slashes begin a URL's host.
		if rest := text[m.start:]; m.start < done || strings.HasPrefix(rest, "//") {
			continue
		} else if strings.EqualFold(rest[:min(len(rest), len(spelled))], spelled) {
			m.end = m.start + len(spelled)
		}
		m.end += len(pathRest().FindString(text[m.end:]))
		path := text[m.start:m.end]
		if plain, err := url.PathUnescape(path); m.url && err == nil {
			path = plain
		}
		var ok bool
		if m.name, ok = nameIn(root, path); ok {
			found, done = append(found, m), m.end
		}
	}
	return found
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }
