package journal

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
	"time"
)

// ID names a run or a flow: <kind>-<14 digits, UTC>-<6 hex>. Its shape keeps it
// from naming anything but a folder directly under the runs folder.
type ID struct{ Kind, Stamp, Suffix string }

// FlowKind is the Kind of a flow's id. A run's is its harness.
const FlowKind = "flow"

const stampLayout = "20060102150405"

// NewID makes an id for something that starts at t.
func NewID(kind string, t time.Time) string {
	return kind + "-" + t.UTC().Format(stampLayout) + "-" + RandomHex(3)
}

// RandomHex returns n random bytes as hex digits.
func RandomHex(n int) string {
	random := make([]byte, n)
	_, _ = rand.Read(random) // It never fails.
	return hex.EncodeToString(random)
}

// ParseID splits a well-formed id.
func ParseID(s string) (id ID, ok bool) {
	kind, rest, _ := strings.Cut(s, "-")
	stamp, suffix, _ := strings.Cut(rest, "-")
	ok = kind != "" && len(kind) <= 32 && only(kind, isLetter) &&
		len(stamp) == len(stampLayout) && only(stamp, isDigit) && IsSuffix(suffix)
	return ID{kind, stamp, suffix}, ok
}

// IsSuffix reports whether s could be the last part of an id.
func IsSuffix(s string) bool { return len(s) == 6 && only(s, isHex) }

// IsFlow reports whether s is a flow's id.
func IsFlow(s string) bool { return strings.HasPrefix(s, FlowKind+"-") }

func only(s string, allowed func(byte) bool) bool {
	for i := range len(s) {
		if !allowed(s[i]) {
			return false
		}
	}
	return true
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c && c <= 'f' }

// Time is when the id was made, to the second; zero if its digits are no date.
func (id ID) Time() time.Time {
	t, _ := time.Parse(stampLayout, id.Stamp)
	return t
}

// SplitItem takes apart an item's id, which is its flow's, a dot and its name. Any other id has no item.
func SplitItem(id string) (flow, item string) {
	flow, item, _ = strings.Cut(id, ".")
	return flow, item
}
