// Package counts reads how many tests ran from what a runner prints.
package counts

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// maxLine is longer than any summary.
const maxLine = 1000

// Counter is written a check's output. It adds up the summaries of all the runners in it.
type Counter struct {
	line  []byte
	total contracts.TestCounts
	found bool
	// ran is unittest's count, which stands on the line before its verdict.
	ran *int
	// files counts the files that Node has reported as tests, for want of any test in them.
	files contracts.TestCounts
	// tap counts the lines of plain TAP, which matter only where there is a plan and no summary.
	tap     contracts.TestCounts
	planned bool
}

// summary is one kind of line. Only a line with its hint is matched, since output may be huge.
type summary struct {
	hint    string
	pattern *regexp.Regexp
	count   func(c *Counter, match []string)
}

var summaries = sync.OnceValue(func() []summary {
	re := regexp.MustCompile
	return []summary{
		{"--- ", re(`^--- (PASS|FAIL|SKIP): [^/ ]+ \(`), (*Counter).one},                                   // go test -v
		{`"Test"`, re(`^\{.*"Action":"(pass|fail|skip)".*"Test":"[^/"]+"`), (*Counter).one},                // go test -json
		{"Ran ", re(`^Ran (\d+) tests? in `), func(c *Counter, m []string) { c.ran = new(number(m[1])) }},  // unittest
		{"OK", re(`^OK( \(.*\))?$`), (*Counter).unittest},                                                  // unittest
		{"FAILED", re(`^FAILED \(.*\)$`), (*Counter).unittest},                                             // unittest
		{"NO TESTS", re(`^NO TESTS RAN`), (*Counter).unittest},                                             // unittest
		{" in ", re(`^(=+ )?(no tests ran|\d+ [a-z]+(, \d+ [a-z ]+)*) in [\d.]+s`), (*Counter).words},      // pytest
		{"Tests", re(`^\s*Tests:? +\d+ [a-z]+.*( total|\(\d+\))$`), (*Counter).words},                      // Jest, Vitest
		{"ing", re(`^  \d+ (passing \(.*\)|failing|pending)$`), (*Counter).words},                          // Mocha
		{"test result", re(`^test result: \w+\. \d+ passed.*`), (*Counter).words},                          // Cargo
		{"Tests run", re(`Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)$`), outOfTotal}, // Maven
		{" example", re(`^(\d+) examples?, (\d+) failures?()(?:, (\d+) pending)?`), outOfTotal},            // RSpec
		{" runs, ", re(`^(\d+) runs, \d+ assertions, (\d+) failures, (\d+) errors, (\d+) skips`), outOfTotal},
		{"# ", re(`^# (pass|fail|skipped|todo) +(\d+)$`), (*Counter).node},
		{"ℹ ", re(`^ℹ (pass|fail|skipped|todo) (\d+)$`), (*Counter).node},
		{"s", re(`^(ok \d+ -|not ok \d+ -|✔|✖) \S+\.[cm]?[jt]s( \(.*\))?$`), (*Counter).nodeFile},
		{"ok ", re(`(?i)^(not )?ok \d+\b[^#]*(# *(skip|todo))?`), (*Counter).tapLine},
		{"1..", re(`^1\.\.\d+$`), func(c *Counter, _ []string) { c.planned = true }},
	}
})

// Write never fails.
func (c *Counter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		c.line = append(c.line, part[:min(len(part), maxLine-len(c.line))]...)
		if part[len(part)-1] == '\n' {
			c.endLine()
		}
	}
	return len(p), nil
}

func (c *Counter) endLine() {
	line := strings.TrimRight(string(c.line), "\r\n")
	c.line = c.line[:0]
	if strings.Contains(line, "\x1b") {
		line = plaintext.Printable(line)
	}
	for _, s := range summaries() {
		if !strings.Contains(line, s.hint) {
			continue
		}
		if match := s.pattern.FindStringSubmatch(line); match != nil {
			s.count(c, match)
			return
		}
	}
}

// Counts returns nil if no known runner has given a summary.
func (c *Counter) Counts() *contracts.TestCounts {
	c.endLine()
	switch {
	case c.found:
		return new(c.total)
	case c.planned:
		return new(c.tap)
	}
	return nil
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// add leaves out words such as "errors", by which pytest counts a test a second time.
func (c *Counter) add(word string, n int) {
	c.found = true
	switch strings.ToLower(word) {
	case "pass", "passed", "passing", "xpassed":
		c.total.Passed += n
	case "fail", "failed", "failing":
		c.total.Failed += n
	case "skip", "skipped", "pending", "ignored", "todo", "xfailed":
		c.total.Skipped += n
	}
}

func (c *Counter) one(match []string) { c.add(match[1], 1) }

// words reads a list such as "1 failed, 2 passed".
func (c *Counter) words(match []string) {
	c.found = true
	words := strings.Fields(match[0])
	for i := 1; i < len(words); i++ {
		c.add(strings.Trim(words[i], ",;"), number(words[i-1]))
	}
}

// outOfTotal reads the tests, failures, errors and skips.
func outOfTotal(c *Counter, match []string) {
	c.split(number(match[1]), number(match[2])+number(match[3]), number(match[4]))
}

// split bounds the failures by the tests, since each of a test's parts may fail.
func (c *Counter) split(tests, failed, skipped int) {
	skipped = min(skipped, tests)
	failed = min(failed, tests-skipped)
	c.add("passed", tests-failed-skipped)
	c.add("failed", failed)
	c.add("skipped", skipped)
}

func (c *Counter) unittest(match []string) {
	if c.ran == nil {
		return
	}
	said := map[string]int{}
	_, list, _ := strings.Cut(strings.TrimSuffix(match[0], ")"), "(")
	for pair := range strings.SplitSeq(list, ", ") {
		name, n, _ := strings.Cut(pair, "=")
		said[name] = number(n)
	}
	c.split(*c.ran, said["failures"]+said["errors"], said["skipped"]+said["expected failures"])
	c.ran = nil
}

func (c *Counter) nodeFile(match []string) {
	if strings.HasPrefix(match[1], "ok") || match[1] == "✔" {
		c.files.Passed++
	} else {
		c.files.Failed++
	}
}

func (c *Counter) node(match []string) {
	n := number(match[2])
	switch match[1] {
	case "pass":
		n -= c.files.Passed
	case "fail":
		n -= c.files.Failed
		c.files = contracts.TestCounts{}
	}
	c.add(match[1], max(0, n))
}

func (c *Counter) tapLine(match []string) {
	switch {
	case match[2] != "":
		c.tap.Skipped++
	case match[1] != "":
		c.tap.Failed++
	default:
		c.tap.Passed++
	}
}
