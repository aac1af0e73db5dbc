package proof

import (
	"regexp"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
)

// fault says what is wrong with the check that failed, if the tree as it was fails it in the same way.
func fault(own, before []contracts.Check) *contracts.CheckFault {
	i := slices.IndexFunc(own, func(c contracts.Check) bool { return c.Failure != nil })
	if i < 0 || i >= len(before) || !failAlike(own[i], before[i]) {
		return nil
	}
	if cannotRun(own[i]) {
		return new(contracts.CheckCannotRun)
	}
	return new(contracts.CheckFailsBefore)
}

func failAlike(a, b contracts.Check) bool {
	return a.Command == b.Command && ending(a) == ending(b) && slices.Equal(gist(a.Log), gist(b.Log))
}

// ending is how a check failed, as in "exited 2", or empty.
func ending(c contracts.Check) string {
	how, _, _ := strings.Cut(contracts.Value(c.Failure), ":")
	return how
}

func timedOut(c contracts.Check) bool { return strings.HasPrefix(ending(c), "timed out") }

// gist returns a log's lines without what differs from one run to the next. They are sorted, as tests may run in any order.
func gist(log string) []string {
	varying := regexp.MustCompile(strings.Join([]string{
		`(?:\B|file://)/[^\s:'"()\[\],]+`,                               // an absolute path
		`\d{4}[-/]\d\d[-/]\d\d(?:T[\d:_.]+Z?)?|\d+:\d\d:\d\d(?:\.\d+)?`, // a date or a time
		`(?:\d+[hm])*\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?)\b|\(cached\)|duration_ms:? [\d.]+`,
		`0x[0-9a-f]{6,}|(?:goroutine|seed|pid|node:)[ =:]*\d+|' \(\d+\) panicked|^npm notice.*`,
	}, "|"))
	var lines []string
	for line := range strings.Lines(plaintext.Printable(logs.Tail(log, 1<<20))) {
		if line = strings.Join(strings.Fields(varying.ReplaceAllString(line, "")), " "); line != "" {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

// cannotRun reports whether a check never got as far as testing anything.
func cannotRun(c contracts.Check) bool {
	code := contracts.Value(c.ExitCode)
	if code == 126 || code == 127 || ending(c) == "could not start" {
		return true
	}
	missing := regexp.MustCompile(`(?m)` + strings.Join([]string{
		`\*\*\* (?:No rule to make target [^,]*$|No targets specified|.* Error 12[67]$)`,
		`^npm (?:error|ERR!) (?:[Mm]issing script|enoent Could not read package.json)|ERR_PNPM_NO_SCRIPT|Command ".*" not found`,
		`Couldn't find a script named|^error: (?:Script not found|no such (?:sub)?command|[Jj]ustfile does not contain recipe)`,
		`python[\d.]*: (?:No module named|can't open file)|sh: \d+: (?:cannot|Can't) open`,
	}, "|"))
	return c.Tests == nil && missing.MatchString(plaintext.Printable(logs.Tail(c.Log, 2<<10)))
}
