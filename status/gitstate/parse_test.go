package gitstate

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

func FuzzGitOutput(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add("# branch.oid " + id + "\x00# branch.head main\x001 .M N... 100644 100644 100755 " + id + " " + id + " a b\x00? u\x00! x/\x00")
	f.Add("# branch.oid (initial)\x002 R. N... 100644 100644 100644 " + id + " " + id + " R100 new\x00old\x00")
	f.Add("# branch.oid " + id + "\x00u UU N... 100644 100644 100644 100644 " + id + " " + id + " " + id + " c\x00")
	f.Add("h 100644 " + id + " 0\t\"\xff\n\x00  ctime: 1:2\n  size: 3\tflags: 0\n")
	f.Add("100644 blob " + id + "\ta\x00")
	f.Fuzz(func(t *testing.T, out string) {
		if report, err := parseStatus(out); err == nil {
			for _, line := range report.lines {
				if len(line.code) != 2 || line.path == "" || !strings.Contains(out, string(line.path)+"\x00") || strings.ContainsAny(git.Quoted(line.path), "\n\x1b") {
					t.Errorf("%+v", line)
				}
			}
		}
		if files, err := gitindex.ParseTree(out); err == nil && len(files) != strings.Count(out, "\x00") {
			t.Errorf("%d files", len(files))
		}
		if files, err := gitindex.ParseListing(out); err == nil {
			var stored []byte
			for _, file := range files {
				stored = gitindex.AppendListing(stored, file)
			}
			again, err := gitindex.ParseListing(string(stored))
			if err != nil || !slices.EqualFunc(files, again, func(a, b tracked) bool { a.Changed, a.Modified = 0, 0; return a == b }) {
				t.Errorf("%+v became %+v: %v", files, again, err)
			}
		}
		var back git.Name
		if data, err := json.Marshal(git.Name(out)); err != nil || json.Unmarshal(data, &back) != nil || back != git.Name(out) {
			t.Errorf("the name came back as %q", back)
		}
	})
}
