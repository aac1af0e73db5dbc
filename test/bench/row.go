//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// row is one line of the table. One with no target only informs.
type row struct {
	measure, figure, yardstick, ratio, target string
	met                                       bool
	// spooler is task-spooler's figure for the same thing.
	spooler string
}

func (r row) String() string {
	met := map[bool]string{true: "yes", false: "**no**"}[r.met]
	if r.target == "" {
		met = ""
	}
	return "| " + strings.Join([]string{r.measure, r.figure, r.yardstick, r.ratio, r.target, met, r.spooler}, " | ") + " |"
}

// ratioRow holds a time to at most a multiple of a yardstick's.
func ratioRow(measure string, took time.Duration, yardstick string, base time.Duration, most float64) row {
	ratio := float64(took) / float64(base)
	return row{
		measure: measure, figure: millis(took), yardstick: yardstick + " " + millis(base),
		ratio: times(ratio), target: fmt.Sprintf("≤ %g ×", most), met: ratio <= most,
	}
}

// sizeRow holds a number of bytes to at most so many megabytes.
func sizeRow(measure string, bytes int64, most float64) row {
	return row{measure: measure, figure: megabytes(bytes), target: fmt.Sprintf("≤ %g MB", most), met: float64(bytes)/1e6 <= most}
}

func times(ratio float64) string { return fmt.Sprintf("%.2f ×", ratio) }

func millis(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }

// sample does a thing once, and returns the time of the part that counts.
type sample func() time.Duration

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// medians takes the samples in turn, so that a busy moment slows them all alike.
// The first round only warms caches. A nil sample gives zero.
func medians(rounds int, samples ...sample) []time.Duration {
	times := make([][]time.Duration, len(samples))
	for round := range rounds + 1 {
		for i, take := range samples {
			var took time.Duration
			if take != nil {
				took = take()
			}
			if round > 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	middle := make([]time.Duration, len(samples))
	for i := range times {
		slices.Sort(times[i])
		middle[i] = times[i][rounds/2]
	}
	return middle
}
