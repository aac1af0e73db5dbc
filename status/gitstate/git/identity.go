package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"delegate/journal"
	"delegate/journal/disk"
)

const (
	// The walk is bounded by a count, not by time, so that load never changes an identity.
	longestWalk  = 100_000
	longestQuick = 500
)

// Identity returns "<common git dir>|<root commit>", or "" outside a
// repository. The root commit is empty when there is none yet, when git cannot
// tell, and when it lies over 100,000 first parents back. Compare identities
// with SameRepository.
func Identity(ctx context.Context, dir string) string {
	c, ok := Locate(dir)
	if !ok {
		return ""
	}
	var roots string
	if cache, err := os.UserCacheDir(); err == nil {
		roots = filepath.Join(cache, "delegate", "roots.v1")
	}
	// Runs follow each other on one commit, so the last answer spares most of them a git process.
	head := c.looseHead()
	if last, ok := strings.CutPrefix(recall(roots, "last"), head+" "+c.CommonDir+"|"); ok && IsObjectID(last) {
		return c.CommonDir + "|" + last
	}
	root := c.rootCommit(ctx, roots)
	// A shallow history gets another root when it is deepened, on the same commit.
	if root != "" && IsObjectID(head) && head == c.looseHead() && !journal.Exists(filepath.Join(c.CommonDir, "shallow")) {
		remember(roots, "last", head+" "+c.CommonDir+"|"+root)
	}
	return c.CommonDir + "|" + root
}

// looseHead is HEAD's commit, where plain files say it.
func (c Checkout) looseHead() string {
	head := ReadSmall(filepath.Join(c.GitDir, "HEAD"))
	if branch, ok := strings.CutPrefix(head, "ref: "); ok {
		return ReadSmall(filepath.Join(c.CommonDir, branch))
	}
	return head
}

func (c Checkout) rootCommit(ctx context.Context, roots string) string {
	ctx, cancel := context.WithTimeout(ctx, ProbeLimit)
	defer cancel()
	name := Sum(c.CommonDir)[:32]
	// The oldest commit seen is still there unless another repository took this path.
	oldest := recall(roots, name)
	if commit, _, _ := strings.Cut(oldest, " "); !IsObjectID(commit) {
		oldest = ""
	} else if _, err := c.Git(ctx, "cat-file", "-e", commit); err != nil {
		oldest = ""
	}
	if oldest == "" {
		walk, _ := c.Git(ctx, "rev-list", "--first-parent", "--parents", "--max-count="+strconv.Itoa(longestWalk), "HEAD", "--")
		oldest = walk[strings.LastIndexByte(walk, '\n')+1:]
		if strings.Count(walk, "\n") > longestQuick {
			remember(roots, name, oldest)
		}
	}
	if !IsObjectID(oldest) { // it has parents
		return ""
	}
	return oldest
}

// recall and remember use a cache, whose failure costs only time. With no folder there is none.
func recall(folder, name string) string {
	if folder == "" {
		return ""
	}
	return ReadSmall(filepath.Join(folder, name))
}

func remember(folder, name, line string) {
	if folder != "" && disk.MakePrivate(folder) == nil {
		_ = journal.ReplaceBytes(filepath.Join(folder, name), []byte(line+"\n"))
	}
}

// IsObjectID reports whether s is a whole SHA-1 or SHA-256 id.
func IsObjectID(s string) bool {
	var digits int
	for i := range len(s) {
		digits += int(hexDigits[s[i]])
	}
	return digits == len(s) && (digits == 40 || digits == 64)
}

// hexDigits spares the branches that random digits would mispredict, on every line of a listing.
var hexDigits = [256]byte{
	'0': 1, '1': 1, '2': 1, '3': 1, '4': 1, '5': 1, '6': 1, '7': 1, '8': 1, '9': 1, 'a': 1, 'b': 1, 'c': 1, 'd': 1, 'e': 1, 'f': 1,
}

// NewHash returns a hash of the kind that id is.
func NewHash(id string) hash.Hash {
	if len(id) == 2*sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}

// BlobHash begins the hash of a blob, of the kind that id is.
func BlobHash(id string, size int64) hash.Hash {
	h := NewHash(id)
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// SameRepository compares two identities. An unknown root commit matches any,
// so that a repository stays itself across its first commit.
func SameRepository(a, b string) bool {
	i, j := strings.LastIndexByte(a, '|'), strings.LastIndexByte(b, '|')
	if i < 0 || j < 0 {
		return a == b
	}
	return a[:i] == b[:j] && (a[i:] == b[j:] || a[i:] == "|" || b[j:] == "|")
}
