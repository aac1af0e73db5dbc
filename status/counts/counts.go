// Package counts reads how many tests ran from what a runner prints.
package counts

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"delegate/contracts"
)

// maxLine is longer than any summary.
const maxLine = 1000

// Counter is written a check's output. It adds up the summaries of all the runners in it.
type Counter struct {
	// line is the start of a line, and plain is room for one without its colours.
	line, plain []byte
	total       contracts.TestCounts
	found       bool
	// ran is unittest's count, which stands on the line before its verdict.
	ran *int
	// files counts the files that Node has reported as tests, for want of any test in them.
	files contracts.TestCounts
	// tap counts the lines of plain TAP, which matter only where there is a plan and no summary.
	tap     contracts.TestCounts
	planned bool
}

// summary is one kind of line. Output may be huge, so a line is matched only if it begins with one of first and has the hint.
type summary struct {
	first, hint, pattern string
	count                func(c *Counter, match []string)
}

const digits = "0123456789"

var summaries = []summary{
	// go test -v and -json. A package whose tests do not compile has at least one that fails.
	{"-", "--- ", `^--- (PASS|FAIL|SKIP): [^/ ]+ \(`, (*Counter).one},
	{"{", `"Test"`, `^\{.*"Action":"(pass|fail|skip)".*"Test":"[^/"]+"`, (*Counter).one},
	{"#", ".test]", `^# \S+ \[\S+\.test\]$`, func(c *Counter, _ []string) { c.add("fail", 1) }},
	// unittest
	{"R", "Ran ", `^Ran (\d+) tests? in `, func(c *Counter, m []string) { c.ran = new(number(m[1])) }},
	{"O", "OK", `^OK( \(.*\))?$`, (*Counter).unittest},
	{"F", "FAILED", `^FAILED \(.*\)$`, (*Counter).unittest},
	{"N", "NO TESTS", `^NO TESTS RAN`, (*Counter).unittest},
	// pytest; Jest and Vitest; Mocha; Cargo
	{"=n" + digits, " in ", `^(=+ )?(no tests ran|\d+ [a-z]+(, \d+ [a-z ]+)*) in [\d.]+s`, (*Counter).words},
	{" T", "Tests", `^ *Tests:? +(no tests|\d+ total|\d+ [a-z]+.*( total|\(\d+\)))$`, (*Counter).words},
	{" ", "ing", `^  \d+ (passing \(.*\)|failing|pending)$`, (*Counter).words},
	{"t", "test result", `^test result: \w+\. \d+ passed.*`, (*Counter).words},
	// Maven; RSpec; Minitest
	{"[T", "Tests run", `Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)$`, outOfTotal},
	{digits, " example", `^(\d+) examples?, (\d+) failures?()(?:, (\d+) pending)?`, outOfTotal},
	{digits, " runs, ", `^(\d+) runs, \d+ assertions, (\d+) failures, (\d+) errors, (\d+) skips`, outOfTotal},
	// node --test, and plain TAP
	{"#", "# ", `^# (pass|fail|skipped|todo) +(\d+)$`, (*Counter).node},
	{"ℹ", "ℹ ", `^ℹ (pass|fail|skipped|todo) (\d+)$`, (*Counter).node},
	{"on✔", ".", `^(ok \d+ -|not ok \d+ -|✔|✖) (?:/.*|\S+)\.[cm]?[jt]s( \(.*\))?$`, (*Counter).nodeFile},
	{"on", "ok ", `(?i)^(not )?ok \d+\b[^#]*(# *(skip|todo))?`, (*Counter).tapLine},
	{"1", "1..", `^1\.\.\d+$`, func(c *Counter, _ []string) { c.planned = true }},
}

type matcher struct {
	hint    []byte
	pattern *regexp.Regexp
	count   func(c *Counter, match []string)
}

// matchers holds the summaries by a line's first byte.
var matchers = sync.OnceValue(func() *[256][]matcher {
	var all [256][]matcher
	for _, s := range summaries {
		m := matcher{[]byte(s.hint), regexp.MustCompile(s.pattern), s.count}
		for _, first := range []byte(s.first) {
			all[first] = append(all[first], m)
		}
	}
	return &all
})

// Write never fails.
func (c *Counter) Write(p []byte) (int, error) {
	for rest := p; ; {
		end := bytes.IndexByte(rest, '\n')
		switch {
		case end < 0:
			c.hold(rest)
			return len(p), nil
		case len(c.line) > 0:
			c.hold(rest[:end])
			c.endLine()
		case end >= len("OK"):
			c.read(rest[:min(end, maxLine)])
		}
		rest = rest[end+1:]
	}
}

func (c *Counter) hold(part []byte) {
	c.line = append(c.line, part[:min(len(part), maxLine-len(c.line))]...)
}

func (c *Counter) endLine() {
	c.read(c.line)
	c.line = c.line[:0]
}

func (c *Counter) read(line []byte) {
	line = bytes.TrimRight(c.uncoloured(line), "\r")
	// Go's verdict follows at once on what a test has printed.
	if bytes.HasSuffix(line, []byte("s)")) {
		line = line[max(0, bytes.LastIndex(line, []byte("--- "))):]
	}
	if len(line) == 0 || beginsWithTime(line) {
		return
	}
	for _, m := range matchers()[line[0]] {
		if !bytes.Contains(line, m.hint) {
			continue
		}
		if match := m.pattern.FindStringSubmatch(string(line)); match != nil {
			m.count(c, match)
			return
		}
	}
}

// beginsWithTime spares the lines of a log the patterns that begin with a count.
func beginsWithTime(line []byte) bool {
	i := 0
	for i < len(line) && '0' <= line[i] && line[i] <= '9' {
		i++
	}
	return i > 0 && i < len(line) && line[i] != ' ' && line[i] != '.'
}

// uncoloured drops each sequence from an escape to the next letter.
func (c *Counter) uncoloured(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') < 0 {
		return line
	}
	c.plain = c.plain[:0]
	escaped := false
	for _, b := range line {
		switch {
		case escaped:
			escaped = b|0x20 < 'a' || b|0x20 > 'z'
		case b == '\x1b':
			escaped = true
		default:
			c.plain = append(c.plain, b)
		}
	}
	return c.plain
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

// number is bounded, so that no sum overflows.
func number(word string) int {
	n, _ := strconv.ParseUint(word, 10, 30)
	return int(n)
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
