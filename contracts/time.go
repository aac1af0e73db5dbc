package contracts

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"
)

// Time prints as RFC 3339 in UTC with milliseconds, so that it sorts as text.
type Time struct{ time.Time }

// Now returns the present, to the precision that is stored.
func Now() Time { return Time{time.Now().Truncate(time.Millisecond)} }

func (t Time) String() string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// MarshalJSON prints the zero time as null.
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	return []byte(`"` + t.String() + `"`), nil
}

// Millis converts a stored number of milliseconds.
func Millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// Seconds is a length of time that a user gave. It is stored as a number.
type Seconds float64

// MaxSeconds bounds every time that a user gives, well inside a time.Duration.
const MaxSeconds = 1e9

// Day is the unit of ages.
const Day = 24 * time.Hour

// ParseSeconds reads a number of seconds, or a time with units, such as 1h30m.
func ParseSeconds(text string) (Seconds, error) {
	n, ok := ParseTime(text, time.Second)
	if !ok {
		return 0, errors.New("a time that is not negative, such as 90, 90s, 30m or 2h")
	}
	return Seconds(n), nil
}

// ParseTime returns a time as a count of unit, which is also what a bare number counts.
func ParseTime(text string, unit time.Duration) (n float64, ok bool) {
	text = strings.TrimSpace(text)
	given := unit
	if number, days := strings.CutSuffix(text, "d"); days {
		text, given = number, Day
	} else if number, weeks := strings.CutSuffix(text, "w"); weeks {
		text, given = number, 7*Day
	} else if span, err := time.ParseDuration(text); err == nil {
		n = span.Seconds() / unit.Seconds()
		return n, n >= 0 && n <= MaxSeconds
	}
	n, err := strconv.ParseFloat(text, 64)
	n *= given.Seconds() / unit.Seconds()
	return n, err == nil && n >= 0 && n <= MaxSeconds
}

// UnmarshalJSON takes a number, or a string as ParseSeconds does.
func (s *Seconds) UnmarshalJSON(data []byte) (err error) {
	var text string
	if json.Unmarshal(data, &text) != nil || text == "" {
		return json.Unmarshal(data, (*float64)(s))
	}
	*s, err = ParseSeconds(text)
	return err
}

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }
