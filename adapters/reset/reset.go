// Package reset reads from a provider's or a CLI's words when a limit will reset.
// It never looks at the clock, so a run that is recovered later gets the same time.
package reset

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// farthest bounds a wait. No plan renews less often than once a year.
const farthest = 400 * 24 * time.Hour

// lateness is how far in the past a time of day may lie and not mean tomorrow's.
// A server's clock differs from ours, and words are written after they are chosen.
const lateness = time.Hour

type patterns struct{ unix, seconds, span, part, stamp, clock *regexp.Regexp }

var forms = sync.OnceValue(func() patterns {
	const (
		lead = `(?i)\b(?:resets?|renews?|try again|retry|retrying|regain access|available again)\b`
		part = `(\d+(?:\.\d+)?|an?\b) ?(weeks?|days?|d|hours?|hrs?|h|milliseconds?|ms|minutes?|mins?|m|seconds?|secs?|s)`
	)
	return patterns{
		unix:    regexp.MustCompile(`(?i)(?:resets_?at\W{1,5}|limit reached\|)(\d{10})\b`),
		seconds: regexp.MustCompile(`(?i)resets_in_seconds\W{1,5}(\d+)`),
		span:    regexp.MustCompile(lead + ` (?:in|after) (?:~|about |under |less than )?((?:` + part + `(?:,? and |,? )?)+)\b`),
		part:    regexp.MustCompile(`(?i)` + part),
		stamp: regexp.MustCompile(lead + ` (?:at |on )?(\d{4}-\d\d-\d\d)(?:T| at | )` +
			`(\d\d:\d\d)(:\d\d)?(?:\.\d+)? ?(Z|UTC|[+-]\d\d:\d\d)`),
		clock: regexp.MustCompile(lead + ` (?:at |on )?(?:([a-z]{3})[a-z]* (\d\d?)(?:st|nd|rd|th)?(?:, (\d{4}))?,? (?:at )?)?` +
			`(\d\d?)(?::(\d\d))? ?([ap])m\b(?: \(([\w/+-]+)\)| (UTC))?`),
	}
})

// Find returns the time that text names, or zero. said is when the text was written,
// and zone is that of a time of day which names none, as Zone gives it.
func Find(text string, said time.Time, zone string) time.Time {
	// Some locales put a narrow space before AM.
	text = strings.Join(strings.Fields(text), " ")
	if m := forms().unix.FindStringSubmatch(text); m != nil {
		return Plausible(time.Unix(int64(number(m[1])), 0), said)
	}
	if m := forms().stamp.FindStringSubmatch(text); m != nil {
		return Plausible(fromStamp(m[1], m[2], m[3], m[4]), said)
	}
	if said.IsZero() {
		return time.Time{}
	}
	if m := forms().seconds.FindStringSubmatch(text); m != nil {
		return after(said, m[1]+"s")
	}
	if m := forms().span.FindStringSubmatch(text); m != nil {
		return after(said, m[1])
	}
	if m := forms().clock.FindStringSubmatch(text); m != nil {
		c := clock{month: m[1], day: number(m[2]), year: number(m[3]), hour: number(m[4]), minute: number(m[5]), half: m[6]}
		if named := m[7] + strings.ToUpper(m[8]); named != "" {
			zone = named
		}
		return Plausible(c.next(said, zone), said)
	}
	return time.Time{}
}

// Plausible returns at, or zero if no limit that was met at said could reset then.
func Plausible(at, said time.Time) time.Time {
	if !said.IsZero() && at.Sub(said).Abs() > farthest {
		return time.Time{}
	}
	return at
}

// number is 0 for a part that is missing.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func fromStamp(day, minute, second, offset string) time.Time {
	if second == "" {
		second = ":00"
	}
	offset = strings.Replace(strings.ToUpper(offset), "UTC", "Z", 1)
	at, _ := time.Parse(time.RFC3339, day+"T"+minute+second+offset)
	return at
}

// after adds a span such as "2h3m4s" or "1 day and 2 hours".
func after(said time.Time, span string) time.Time {
	var total float64
	for _, m := range forms().part.FindAllStringSubmatch(strings.ToLower(span), -1) {
		count, err := strconv.ParseFloat(m[1], 64)
		if err != nil {
			count = 1 // "a minute"
		}
		total += count * float64(unit(m[2]))
	}
	if total > float64(farthest) {
		return time.Time{}
	}
	return said.Add(time.Duration(total))
}

func unit(word string) time.Duration {
	switch {
	case word == "ms" || strings.HasPrefix(word, "milli"):
		return time.Millisecond
	case word[0] == 'w':
		return 7 * 24 * time.Hour
	case word[0] == 'd':
		return 24 * time.Hour
	case word[0] == 'h':
		return time.Hour
	case word[0] == 'm':
		return time.Minute
	}
	return time.Second
}

// A clock is a time as people write it. Its year, or its whole date, may be missing.
type clock struct {
	month, half             string
	year, day, hour, minute int
}

// next is the first moment that fits. The seconds were cut off, so it is the end of that minute.
func (c clock) next(said time.Time, zone string) time.Time {
	place, err := load(zone)
	if err != nil || c.hour < 1 || c.hour > 12 || c.minute > 59 {
		return time.Time{}
	}
	hour := c.hour % 12
	if strings.EqualFold(c.half, "p") {
		hour += 12
	}
	for _, day := range c.days(said.In(place)) {
		at := time.Date(day.Year(), day.Month(), day.Day(), hour, c.minute, 0, 0, place)
		// When the clocks go back an hour comes twice, and only by the second is the limit surely over.
		if again := at.Add(time.Hour); again.Hour() == hour {
			at = again
		}
		if c.year != 0 || at.After(said.Add(-lateness)) {
			return at.Add(time.Minute)
		}
	}
	return time.Time{}
}

// days lists in order the dates that it may mean.
func (c clock) days(said time.Time) (days []time.Time) {
	month, err := time.Parse("Jan", c.month)
	for step := -1; step <= 1; step++ {
		year := c.year
		if year == 0 {
			year = said.Year() + step
		}
		dated := time.Date(year, month.Month(), c.day, 0, 0, 0, 0, time.UTC)
		if c.month == "" {
			days = append(days, time.Date(said.Year(), said.Month(), said.Day()+step, 0, 0, 0, 0, time.UTC))
		} else if err == nil && dated.Day() == c.day {
			days = append(days, dated)
		}
	}
	return days
}
