package contracts

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"
)

// Seconds is a length of time that a user gave. It is stored as a number.
type Seconds float64

// MaxSeconds bounds every time that a user gives, well inside a time.Duration.
const MaxSeconds = 1e9

// ParseSeconds reads a number of seconds, or a time with units, such as 1h30m.
func ParseSeconds(text string) (Seconds, error) {
	text = strings.TrimSpace(text)
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		var span time.Duration
		span, err = time.ParseDuration(text)
		n = span.Seconds()
	}
	if valid := err == nil && n >= 0 && n <= MaxSeconds; !valid {
		return 0, errors.New("a time that is not negative, such as 90, 90s, 30m or 2h")
	}
	return Seconds(n), nil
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
