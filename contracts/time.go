package contracts

import "time"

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
