package output

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
	"unicode/utf8"

	"delegate/adapters"
	"delegate/adapters/envelope"
	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/status/schema"
	"delegate/supervisor/local/facts"
)

// recordAnswer stores the answer and journals what the streams came to.
func recordAnswer(ctx context.Context, j *facts.Journal, out contracts.Output, parser adapters.Parser, redactor *logs.Redactor) error {
	f := j.Known()
	out.Written.Time = Stat(j).Written.Truncate(time.Millisecond)
	t := parser.Finish(stream.End{
		Written: out.Written.Time, Zone: contracts.Value(f.Child).Zone,
		ExitCode: contracts.Value(contracts.Value(f.Exited).Exit).Code,
		Stdout:   logs.Tail(j.Path(journal.StdoutLog), 16<<10),
		Stderr:   logs.Tail(j.Path(journal.StderrLog), 16<<10), Scratch: j.Path(journal.ScratchDir),
		Resume: contracts.Value(j.Meta.ResumeSession), Prior: contracts.Value(f.Child).Prior,
	})
	t.Message, t.Model = redactor.Phrase(t.Message), redactor.Answer(t.Model)
	for i, note := range t.Notes {
		t.Notes[i] = redactor.Phrase(note)
	}
	unmasked := parser.Answer()
	answer := redactor.Answer(unmasked)
	out.Telemetry, out.Summary = t, envelope.Summary(answer)
	if !j.Meta.Taskless() {
		out.Report = readReport(j.Meta, unmasked, answer, redactor)
	}
	if err := journal.WriteDurably(j.Path(journal.AnswerFile), []byte(answer)); err != nil {
		return err
	}
	if len(j.Meta.OutputSchema) > 0 {
		var invalid error
		if out.Typed, invalid = maskedOutput(ctx, j, unmasked, redactor); invalid != nil {
			out.TypedError = invalid.Error()
		} else if err := journal.WriteDurably(j.Path(journal.OutputFile), append(bytes.Clone(out.Typed), '\n')); err != nil {
			return err
		}
	}
	j.Note(contracts.Entry{Step: contracts.OutputRead, Output: &out})
	return nil
}

// readReport takes the status from what the agent wrote, so that masking cannot change a verdict.
func readReport(m *contracts.Meta, unmasked, answer string, redactor *logs.Redactor) *contracts.SelfReport {
	read := envelope.ReadBlock
	if contracts.Value(m.Memory) != "" {
		read = envelope.ReadBlockWithLessons
	}
	report := read(unmasked)
	if report == nil {
		return nil
	}
	// Words that were masked before they were cut hold no part of a secret.
	if masked := read(answer); masked != nil && masked.Status == report.Status {
		return masked
	}
	report.Summary, report.Remark = redactor.Phrase(report.Summary), redactor.Phrase(report.Remark)
	for i, lesson := range report.Lessons {
		report.Lessons[i] = redactor.Phrase(lesson)
	}
	if report.Files != nil {
		report.Files = new(redactor.Phrase(*report.Files))
	}
	return report
}

// maskedOutput judges the output as the agent wrote it, and then masks it.
func maskedOutput(ctx context.Context, j *facts.Journal, unmasked string, redactor *logs.Redactor) (json.RawMessage, error) {
	cut := len(unmasked) > wholeAnswer
	typed, err := typedOutput(ctx, j, unmasked, cut)
	if err != nil {
		// An error may quote part of a secret, which no rule would match.
		if masked := redactor.Answer(unmasked); masked != unmasked {
			_, err = typedOutput(ctx, j, masked, cut)
			err = cmp.Or(err, errors.New("a value that is masked does not fit the schema"))
		}
		return nil, err
	}
	typed = json.RawMessage(redactor.Answer(string(typed)))
	if !json.Valid(typed) {
		return nil, errors.New("the output holds a masked value outside a string; have it given as a string")
	}
	return typed, nil
}

// wholeAnswer is the length past which a parser may have kept only an answer's end.
const wholeAnswer = 4<<20 - utf8.UTFMax

func typedOutput(ctx context.Context, j *facts.Journal, answer string, cut bool) (json.RawMessage, error) {
	text, found := envelope.ReadOutput(answer)
	switch {
	// The end of a longer text might parse, as a value that was never given.
	case cut && (j.Meta.Taskless() || !found):
		return nil, errors.New("the answer is over the limit of 4 MiB; put bulky data in a file")
	// With no envelope nobody was told of the markers.
	case j.Meta.Taskless() || j.Meta.Raw && !found:
		text = answer
	case !found:
		return nil, errors.New("the answer has no <<<DELEGATION_OUTPUT>>> block")
	}
	return validate(ctx, j, text)
}

// Validation gets the run's timeout, within these bounds. A cancel leaves it the
// least, so that an ordinary output is still read.
const (
	leastValidation = 2 * time.Second
	mostValidation  = 10 * time.Second
)

func validate(ctx context.Context, j *facts.Journal, text string) (json.RawMessage, error) {
	limit := min(max(contracts.Millis(j.Meta.TimeoutMS), leastValidation), mostValidation)
	bounded, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	defer time.AfterFunc(limit, func() { stop(fmt.Errorf("it took over %v; simplify the schema", limit)) }).Stop()
	defer time.AfterFunc(leastValidation, func() { context.AfterFunc(ctx, func() { stop(context.Cause(ctx)) }) }).Stop()
	typed, err := schema.Validate(bounded, j.Meta.OutputSchema, text)
	if err != nil && ctx.Err() != nil && j.Known().Cancel == nil {
		j.Note(contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByRelayAborted, Detail: context.Cause(ctx).Error()})
	}
	return typed, err
}

// ParseLog reads the stream of a run that has no spool, as the Node driver's have not.
func ParseLog(j *facts.Journal) (adapters.Parser, error) {
	parser, err := newParser(j)
	if err != nil {
		return nil, err
	}
	log, err := disk.Open(j.Path(journal.StdoutLog))
	if errors.Is(err, fs.ErrNotExist) {
		return parser, nil
	} else if err != nil {
		return nil, err
	}
	defer log.Close()
	lines := logs.NewWriter(io.Discard, logs.NewRedactor(nil), logs.Limits{Max: 1, Tail: 1}, parser.Line)
	_, err = io.Copy(lines, log)
	return parser, errors.Join(err, lines.Close())
}

// Answer returns a finished run's whole final answer.
func Answer(folder journal.Folder) (string, error) {
	answer, err := disk.ReadFile(folder.Path(journal.AnswerFile))
	if !errors.Is(err, fs.ErrNotExist) {
		return string(answer), err
	}
	j, err := facts.Open(folder)
	if err != nil {
		return "", err
	}
	parser, err := ParseLog(j)
	if err != nil {
		return "", err
	}
	return redactorWith(nil).Answer(parser.Answer()), nil
}
