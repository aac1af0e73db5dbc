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
	ctx, cancel := context.WithTimeout(ctx, ProbeLimit)
	defer cancel()
	var cache string
	if dir, err := os.UserCacheDir(); err == nil {
		cache = filepath.Join(dir, "delegate", "roots.v1", Sum(c.CommonDir)[:32])
	}
	// The oldest commit seen is still there unless another repository took this path.
	oldest := ReadSmall(cache)
	if commit, _, _ := strings.Cut(oldest, " "); !IsObjectID(commit) {
		oldest = ""
	} else if _, err := c.Git(ctx, "cat-file", "-e", commit); err != nil {
		oldest = ""
	}
	if oldest == "" {
		walk, _ := c.Git(ctx, "rev-list", "--first-parent", "--parents", "--max-count="+strconv.Itoa(longestWalk), "HEAD", "--")
		oldest = walk[strings.LastIndexByte(walk, '\n')+1:]
		if cache != "" && strings.Count(walk, "\n") > longestQuick && disk.MakePrivate(filepath.Dir(cache)) == nil {
			_ = journal.WriteDurably(cache, []byte(oldest+"\n")) // a cache: failing costs only time
		}
	}
	if !IsObjectID(oldest) { // it has parents
		oldest = ""
	}
	return c.CommonDir + "|" + oldest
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
