package gitstate

import (
	"strconv"
	"strings"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// statusLine is one record of `git status --porcelain=v2 -z`.
type statusLine struct {
	code       string // the two letters of porcelain v1
	path, from git.Name
	mode       change.Mode // in the work tree
	staged     string      // what the index holds
}

type statusReport struct {
	commit, branch string
	lines          []statusLine
}

func parseStatus(out string) (statusReport, error) {
	var report statusReport
	for out != "" {
		record, rest, ok := strings.Cut(out, "\x00")
		out = rest
		if !ok || len(record) < 3 || record[1] != ' ' {
			return report, git.Malformed("status", record)
		}
		var line statusLine
		switch kind := record[0]; kind {
		case '#':
			if commit, ok := strings.CutPrefix(record, "# branch.oid "); ok {
				report.commit = commit
			} else if branch, ok := strings.CutPrefix(record, "# branch.head "); ok {
				report.branch = branch
			}
			continue
		case '?', '!':
			line = statusLine{code: record[:1] + record[:1], path: git.Name(record[2:])}
		case '1', '2', 'u':
			count := 9 + strings.IndexByte("12u", kind)
			f := strings.SplitN(record, " ", count)
			if len(f) != count || len(f[1]) != 2 {
				return report, git.Malformed("status", record)
			}
			line = statusLine{code: strings.ReplaceAll(f[1], ".", " "), path: git.Name(f[count-1])}
			if kind == 'u' {
				line.mode, line.staged = parseMode(f[6]), strings.Join(f[7:10], " ")
			} else {
				line.mode, line.staged = parseMode(f[5]), f[4]+" "+f[7]
			}
			if kind == '2' {
				var from string
				if from, out, ok = strings.Cut(out, "\x00"); !ok || from == "" {
					return report, git.Malformed("status", record)
				}
				line.from = git.Name(from)
			}
		}
		if line.path == "" {
			return report, git.Malformed("status", record)
		}
		report.lines = append(report.lines, line)
	}
	if report.commit == "" {
		return report, git.Malformed("status", "no HEAD")
	}
	return report, nil
}

// tracked is a file whose content git knows.
type tracked struct {
	path git.Name
	id   string
	mode change.Mode
	size uint32 // in the work tree when git last looked; 0 if unknown
	tag  byte   // of `git ls-files -v`
	// The seconds of the file's times when git last looked.
	changed, modified uint32
}

// unwatched reports whether git has been told not to look at the file.
func (t tracked) unwatched() bool { return t.sparse() || t.tag >= 'a' }
func (t tracked) sparse() bool    { return t.tag == 'S' || t.tag == 's' }

// parseIndex reads `git ls-files -z -v --stage`, with or without the indented
// lines that --debug puts after each record.
func parseIndex(out string) ([]tracked, error) {
	files := make([]tracked, 0, strings.Count(out, "\x00"))
	for out != "" {
		record, rest, ended := strings.Cut(out, "\x00")
		info, path, _ := strings.Cut(record, "\t")
		if !ended || path == "" || len(info) < 12 || info[0] <= ' ' ||
			parseMode(info[2:8]) < 0o100000 || !git.IsObjectID(info[9:len(info)-2]) {
			return nil, git.Malformed("ls-files", record)
		}
		file := tracked{path: git.Name(path), tag: info[0], mode: parseMode(info[2:8]), id: info[9 : len(info)-2]}
		for out = rest; strings.HasPrefix(out, "  "); {
			var line string
			line, out, _ = strings.Cut(out, "\n")
			switch key, value, _ := strings.Cut(line, ": "); key {
			case "  size":
				file.size = leadingNumber(value)
			case "  ctime":
				file.changed = leadingNumber(value)
			case "  mtime":
				file.modified = leadingNumber(value)
			}
		}
		// The stages of an unmerged path follow each other, and status reports the path.
		if n := len(files); n == 0 || files[n-1].path != file.path {
			files = append(files, file)
		}
	}
	return files, nil
}

// appendIndex writes what parseIndex reads.
func appendIndex(out []byte, t tracked) []byte {
	out = append(out, t.tag, ' ')
	out = strconv.AppendUint(out, uint64(t.mode), 8)
	out = append(append(out, ' '), t.id...)
	out = append(append(out, " 0\t"...), t.path...)
	out = strconv.AppendUint(append(out, "\x00  size: "...), uint64(t.size), 10)
	return append(out, '\n')
}

// parseTree reads `git ls-tree -r -z`.
func parseTree(out string) ([]tracked, error) {
	files := make([]tracked, 0, strings.Count(out, "\x00"))
	for out != "" {
		record, rest, ended := strings.Cut(out, "\x00")
		info, path, _ := strings.Cut(record, "\t")
		id := info[strings.LastIndexByte(info, ' ')+1:]
		if !ended || path == "" || !git.IsObjectID(id) {
			return nil, git.Malformed("ls-tree", record)
		}
		files = append(files, tracked{path: git.Name(path), tag: 'H', mode: parseMode(info[:6]), id: id})
		out = rest
	}
	return files, nil
}

func leadingNumber(s string) (n uint32) {
	for i := 0; i < len(s) && '0' <= s[i] && s[i] <= '9'; i++ {
		n = 10*n + uint32(s[i]-'0')
	}
	return n
}

func parseMode(s string) change.Mode {
	n, _ := strconv.ParseUint(s, 8, 32)
	return change.Mode(n)
}
