package supervisor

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
	"delegate/journal"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
)

// openLog is the transcript's only way to a run's log.
func (d *Service) openLog(id string, stderr bool) (*os.File, error) {
	name := journal.StdoutLog
	if stderr {
		name = journal.StderrLog
	}
	return os.Open(d.store.Folder(id).Path(name))
}

// runLog turns one run's log into transcript lines, a stretch at a time.
type runLog struct {
	id, task string
	LogOptions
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

func newRunLog(id, task string, began time.Time, o LogOptions) *runLog {
	l := &runLog{id: id, task: task, LogOptions: o, at: began, calls: map[string]contracts.Event{}}
	parsed, _ := journal.ParseID(id)
	if h, known := adapters.Lookup(parsed.Kind); known && !o.Raw && !o.Stderr && h.HasEvents {
		l.transcribe = h.Transcribe
	}
	return l
}

// measure begins a stretch with whatever has been written since the last.
func (l *runLog) measure(d *Service) error {
	l.ended = d.store.Folder(l.id).Has(journal.ResultFile)
	file, err := d.openLog(l.id, l.Stderr)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		l.size, l.until = info.Size(), info.ModTime()
	}
	return err
}

// step passes on the lines of one record, and reports whether the stretch has more.
func (l *runLog) step(d *Service, emit func(contracts.LogLine)) (more bool, err error) {
	if l.offset < l.size && l.file == nil {
		if l.file, err = d.openLog(l.id, l.Stderr); err != nil {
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
	l.close()
	if l.drained = l.ended; l.ended || !l.Follow {
		l.joinDeltas(emit)
	}
	return false, nil
}

func (l *runLog) close() {
	if l.file != nil {
		l.file.Close()
		l.file, l.records = nil, nil
	}
}

func (l *runLog) line(e contracts.Event) contracts.LogLine {
	return contracts.LogLine{RunID: l.id, Task: l.task, Event: e}
}

func (l *runLog) read(record []byte, emit func(contracts.LogLine)) {
	switch {
	case !l.Raw && bytes.HasPrefix(record, []byte(`{"delegate":"log_capped"`)):
		l.joinDeltas(emit)
		dropped := gjson.GetBytes(record, "records_dropped").Int()
		gap := l.line(contracts.Event{Kind: contracts.EventGap, Text: fmt.Sprintf("the log reached its cap; records dropped here: %d", dropped)})
		gap.Omitted = dropped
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
var ownRedactor = sync.OnceValue(func() *logs.Redactor { return logs.NewRedactor(logs.Secrets(os.Environ())) })

// masks matches what a secret that came in pieces leaves: a mask in each.
var masks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(" + regexp.QuoteMeta(logs.Mask) + ")+") })

// joinDeltas masks again, for an older log holds a secret's pieces as they came.
func (l *runLog) joinDeltas(emit func(contracts.LogLine)) {
	if l.deltas.Len() > 0 {
		text := ownRedactor().Answer(masks().ReplaceAllLiteralString(l.deltas.String(), logs.Mask))
		emit(l.line(contracts.Event{Kind: contracts.EventMessage, Text: text}))
		l.deltas.Reset()
	}
}

// resultBytes bounds a tool's output in a transcript.
const resultBytes = 2000

// pair remembers a call, or tells a result what it answers.
func (l *runLog) pair(e contracts.Event) contracts.LogLine {
	line := l.line(e)
	switch e.Kind {
	case contracts.EventTool, contracts.EventEdit:
		e.Text = plaintext.OneLine(e.Text, 200)
		l.calls[e.CallID] = e
	case contracts.EventToolResult:
		call := l.calls[e.CallID]
		delete(l.calls, e.CallID)
		if line.Tool, line.Call = cmp.Or(e.Tool, call.Tool), call.Text; line.Paths == nil {
			line.Paths = call.Paths
		}
		if over := len(e.Text) - resultBytes; over > 0 {
			line.Text = strings.ToValidUTF8(e.Text[:resultBytes/2]+"\n…\n"+e.Text[len(e.Text)-resultBytes/2:], "")
			line.Omitted = int64(over)
		}
	}
	return line
}
