package output

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor/local/facts"
)

// GlanceBytes bounds how much of a spool one `status` parses.
const GlanceBytes = 256 << 10

// Progress is what the supervisor last saved. The spools themselves are newer,
// and go on growing when it has died.
func Progress(j *facts.Journal, f *status.Facts) contracts.Progress {
	if f.Output != nil {
		return f.Output.Progress
	}
	p, _ := journal.ReadJSON[contracts.Progress](j.Path(journal.ProgressFile))
	reported := p.StdoutBytes
	var printed contracts.Time
	for name, count := range map[string]*int64{journal.StdoutSpool: &p.StdoutBytes, journal.StderrSpool: &p.StderrBytes} {
		if info, err := os.Stat(j.Path(name)); err == nil && info.Size() > *count {
			*count = info.Size()
			if info.ModTime().After(p.LastOutputAt.Time) {
				p.LastOutputAt.Time = info.ModTime()
			}
			if name == journal.StdoutSpool {
				printed.Time = info.ModTime()
			}
		}
	}
	if p.StdoutBytes == reported {
		return p
	}
	if seen, redactor := glance(j, max(reported, p.StdoutBytes-GlanceBytes), p.StdoutBytes); seen.Events > 0 {
		p.Activity, p.Retry = cmp.Or(phrase(redactor, seen.Activity), p.Activity), phrase(redactor, seen.Retry)
		if adapters.Named(j.Meta.Harness).HasEvents && printed.After(p.LastEventAt.Time) {
			p.LastEventAt = printed
		}
	}
	return p
}

// glance returns what a stretch of the stdout spool shows, and a redactor for its
// words. It only diagnoses, so on any error it has seen nothing.
func glance(j *facts.Journal, from, to int64) (none stream.Progress, _ *logs.Redactor) {
	// First, since publication removes them after the spool.
	prints, err := fingerprints(j)
	if err != nil {
		return none, nil
	}
	parser, text, err := parseSpool(j, from, to)
	if err != nil {
		return none, nil
	}
	seen := parser.Progress()
	theirs, err := prints.Find(io.MultiReader(bytes.NewReader(text), strings.NewReader(seen.Activity)))
	if err != nil {
		return none, nil
	}
	return seen, redactorWith(theirs)
}

// parseSpool gives a new parser the whole lines in a stretch of the stdout spool.
func parseSpool(j *facts.Journal, from, to int64) (adapters.Parser, []byte, error) {
	raw, err := disk.Open(j.Path(journal.StdoutSpool))
	if err != nil {
		return nil, nil, err
	}
	defer raw.Close()
	// The byte before tells whether the stretch begins a line. The rest of a cut
	// line could show the end of a secret, which nothing would recognise.
	start := max(0, from-1)
	text, err := io.ReadAll(io.NewSectionReader(raw, start, to-start))
	if err != nil {
		return nil, nil, err
	}
	if from > 0 {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	parser, err := newParser(j)
	if err != nil {
		return nil, nil, err
	}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		parser.Line(bytes.TrimRight(line, "\r\n"))
	}
	return parser, text, nil
}

// phrase makes a parser's words fit to show.
func phrase(redactor *logs.Redactor, words string) *string {
	return contracts.OrNull(plaintext.OneLine(redactor.Phrase(words), 160))
}

// Spools is how the two spools stand.
type Spools struct {
	Stdout, Stderr, Disk int64
	Written              time.Time
}

// Stat looks at the spools without reading them.
func Stat(j *facts.Journal) (s Spools) {
	length := func(name string) int64 {
		info, err := disk.Lstat(j.Path(name))
		if err != nil || info.Size() == 0 {
			return 0
		}
		s.Disk += disk.Used(info)
		if info.ModTime().After(s.Written) {
			s.Written = info.ModTime()
		}
		return info.Size()
	}
	s.Stdout = length(journal.StdoutSpool)
	s.Stderr = length(journal.StderrSpool)
	return s
}

// LastLines parses the end of the stream. If it cannot be read, it shows nothing.
func LastLines(j *facts.Journal) adapters.Parser {
	end := Stat(j).Stdout
	parser, _, err := parseSpool(j, max(0, end-GlanceBytes), end)
	if err != nil {
		return adapters.Command.NewParser()
	}
	if take := stderrLine(parser); take != nil {
		for line := range strings.Lines(logs.Tail(j.Path(journal.StderrSpool), GlanceBytes)) {
			take([]byte(strings.TrimRight(line, "\r\n")))
		}
	}
	return parser
}
