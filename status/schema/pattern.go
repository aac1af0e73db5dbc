package schema

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	maxPatternBytes = 8 << 10
	// matchTime bounds one match, which nothing else can interrupt.
	matchTime = 2 * time.Second
)

type patternSource struct {
	at   *value
	text string
}

// compilePatterns gives up when ctx ends, for a short pattern can take seconds to compile.
func compilePatterns(ctx context.Context, sources []patternSource) (map[string]*regexp2.Regexp, error) {
	patterns, done := map[string]*regexp2.Regexp{}, make(chan error, 1)
	for _, source := range sources {
		if patterns[source.text] != nil {
			continue
		} else if len(source.text) > maxPatternBytes {
			return nil, faultAt(source.at, "the pattern is over the limit of 8 KiB; use enum for a long list")
		}
		go func() {
			var err error
			patterns[source.text], err = compilePattern(source.text)
			done <- err
		}()
		select {
		case err := <-done:
			if err != nil {
				return nil, faultAt(source.at, "%w", err)
			}
		case <-ctx.Done():
			return nil, fmt.Errorf("its patterns could not be compiled: %w", context.Cause(ctx))
		}
	}
	return patterns, nil
}

// compilePattern reads a pattern in the standard's dialect, and failing that as
// Python, Rust and Go write them, or JavaScript without its u flag.
func compilePattern(pattern string) (_ *regexp2.Regexp, first error) {
	dialects := []regexp2.RegexOptions{regexp2.ECMAScript | regexp2.Unicode, regexp2.RE2}
	// The third would read a misspelt \p{…} as plain letters.
	if !strings.Contains(strings.ToLower(pattern), `\p{`) {
		dialects = append(dialects, regexp2.ECMAScript)
	}
	for _, dialect := range dialects {
		compiled, err := regexp2.Compile(pattern, dialect, regexp2.OptionMaxBacktrackingStackSize(8<<20))
		if err == nil {
			compiled.MatchTimeout = matchTime
			return compiled, nil
		} else if first == nil {
			first = err
		}
	}
	return nil, first
}
