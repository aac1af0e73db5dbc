package gitstate

import (
	"strings"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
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
				line.mode, line.staged = gitindex.ParseMode(f[6]), strings.Join(f[7:10], " ")
			} else {
				line.mode, line.staged = gitindex.ParseMode(f[5]), f[4]+" "+f[7]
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
