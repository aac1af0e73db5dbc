// Package runlog reads a run's masked log as the lines of a transcript.
package runlog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/supervisor/run"
)

// Options say how a log is read.
type Options struct {
	// Follow expects more to come, until the run has a result.
	Follow bool
	// Raw gives each record of the log as a text, and Stderr does so for stderr.log.
	Raw, Stderr bool
}

// Reader turns one run's log into transcript lines, a stretch at a time.
type Reader struct {
	Options
	folder     journal.Folder
	path, task string
	// transcribe is nil where the log is shown as it is.
	transcribe func([]byte) []contracts.Event
	// offset is the end of the last record that was read. Recovery may cut the log
	// shorter, but then writes the same bytes again, so nothing is read twice.
	offset int64
	// ended says that the log is whole, and drained that it has also been read.
	ended, drained bool

	// The stretch being read has the bytes up to size, written between at and until.
	size      int64
	at, until time.Time
	file      *os.File
	records   *bufio.Reader

	deltas strings.Builder
	calls  map[string]contracts.Event
}

// New makes a reader whose lines are tagged with task, for a run that began then.
func New(folder journal.Folder, task string, began time.Time, o Options) *Reader {
	l := &Reader{Options: o, folder: folder, task: task, at: began, calls: map[string]contracts.Event{}}
	l.path = folder.Path(journal.StdoutLog)
	if o.Stderr {
		l.path = folder.Path(journal.StderrLog)
	}
	id, _ := journal.ParseID(folder.ID())
	if h, known := adapters.Lookup(id.Kind); known && !o.Raw && !o.Stderr && h.HasEvents {
		l.transcribe = h.Transcribe
	}
	return l
}

// At estimates when the next record was written.
func (l *Reader) At() time.Time { return l.at }

// Drained reports whether the log is whole, and has been read.
func (l *Reader) Drained() bool { return l.drained }

// Begin begins a stretch with whatever has been written since the last.
func (l *Reader) Begin() error {
	l.ended = run.Finished(l.folder)
	info, err := os.Stat(l.path)
	if err == nil {
		l.size, l.until = info.Size(), info.ModTime()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Step passes on the lines of one record, and reports whether the stretch has more.
func (l *Reader) Step(emit func(printed.LogLine)) (more bool, err error) {
	if l.offset < l.size && l.file == nil {
		if l.file, err = disk.Open(l.path); err != nil {
			return false, err
		}
		left := l.size - l.offset
		l.records = bufio.NewReaderSize(io.NewSectionReader(l.file, l.offset, left), int(min(left, 64<<10)))
	}
	if l.offset < l.size {
		record, err := l.records.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if err == nil || l.ended && len(record) > 0 {
			// Logs hold no times, so the records are taken to have come at an even pace.
			l.at = l.at.Add(time.Duration(float64(l.until.Sub(l.at)) * float64(len(record)) / float64(l.size-l.offset)))
			l.offset += int64(len(record))
			l.read(bytes.TrimSuffix(record, []byte("\n")), emit)
			if l.offset < l.size {
				return true, nil
			}
		}
	}
	l.Close()
	l.drained = l.ended
	if l.ended || !l.Follow {
		l.joinDeltas(emit)
	}
	return false, nil
}

// Close ends a stretch.
func (l *Reader) Close() {
	if l.file != nil {
		l.file.Close()
		l.file, l.records = nil, nil
	}
}

func (l *Reader) line(e contracts.Event) printed.LogLine {
	return printed.LogLine{RunID: l.folder.ID(), Task: l.task, Event: e}
}

func (l *Reader) read(record []byte, emit func(printed.LogLine)) {
	switch {
	case !l.Raw && bytes.HasPrefix(record, []byte(`{"delegate":"log_capped"`)):
		l.joinDeltas(emit)
		dropped := gjson.GetBytes(record, "records_dropped").Int()
		gap := l.line(contracts.Event{Kind: printed.EventGap})
		gap.Text, gap.Omitted = fmt.Sprint("the log reached its cap; records dropped here: ", dropped), dropped
		emit(gap)
	case l.transcribe == nil:
		emit(l.line(contracts.Event{Kind: contracts.EventText, Text: string(record)}))
	default:
		for _, e := range l.transcribe(bytes.TrimSuffix(record, []byte("\r"))) {
			if e.Kind == contracts.EventDelta {
				l.deltas.WriteString(e.Text)
				continue
			}
			l.joinDeltas(emit)
			emit(l.pair(e))
		}
	}
}

// ownRedactor knows the secrets of our environment, which is most often the run's too.
var ownRedactor = sync.OnceValue(logs.OwnRedactor)

// masks matches what a secret that came in pieces leaves: a mask in each.
var masks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(" + regexp.QuoteMeta(logs.Mask) + ")+") })

// joinDeltas masks again, for an older log holds a secret's pieces as they came.
func (l *Reader) joinDeltas(emit func(printed.LogLine)) {
	if l.deltas.Len() > 0 {
		text := ownRedactor().Answer(masks().ReplaceAllLiteralString(l.deltas.String(), logs.Mask))
		emit(l.line(contracts.Event{Kind: contracts.EventMessage, Text: text}))
		l.deltas.Reset()
	}
}

// resultBytes bounds a tool's output in a transcript.
const resultBytes = 2000

// pair remembers a call, or tells a result what it answers.
func (l *Reader) pair(e contracts.Event) printed.LogLine {
	line := l.line(e)
	switch e.Kind {
	case contracts.EventTool, contracts.EventEdit:
		e.Text = plaintext.OneLine(e.Text, 200)
		l.calls[e.CallID] = e
	case contracts.EventToolResult:
		call := l.calls[e.CallID]
		delete(l.calls, e.CallID)
		line.Tool, line.Call = cmp.Or(e.Tool, call.Tool), call.Text
		if line.Paths == nil {
			line.Paths = call.Paths
		}
		if over := len(e.Text) - resultBytes; over > 0 {
			line.Text = strings.ToValidUTF8(e.Text[:resultBytes/2]+"\n…\n"+e.Text[len(e.Text)-resultBytes/2:], "")
			line.Omitted = int64(over)
		}
	}
	return line
}
