package review

import (
	"context"
	"io"
	"os"
	"slices"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// maxLog bounds what is shown of a log.
const maxLog = 512 << 10

// LogOf names a log that the evidence of a piece names. No other file is read.
type LogOf struct {
	ID   string `json:"id"`
	Path string `json:"path"`
}

// Log is the end of a log. Skipped counts the bytes before that.
type Log struct {
	Text    string `json:"text"`
	Skipped int64  `json:"skipped"`
}

func logsOf(checks []contracts.Check, proof *contracts.Proof) (paths []string) {
	for _, check := range checks {
		paths = append(paths, check.Log)
	}
	trees := contracts.Value(proof).Logs
	return append(paths, contracts.Value(trees.OriginalTests), contracts.Value(trees.NewTestsAlone), contracts.Value(trees.Before))
}

func (s screen) log(ctx context.Context, in LogOf) (*Log, error) {
	pieces, err := s.pieces(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	p := pieces[0]
	tasks, err := s.tasks(p)
	if err != nil {
		return nil, err
	}
	known := slices.Concat(logsOf(p.Verify, p.Proof), logsOf(contracts.Value(p.Landing).Verify, nil))
	for _, t := range tasks {
		for _, a := range t.Attempts {
			result := contracts.Value(a.AttemptResult)
			known = append(known, logsOf(result.Verify, result.Proof)...)
		}
	}
	if in.Path == "" || !slices.Contains(known, in.Path) {
		return nil, contracts.Refusef("that is no log of %s as it is now; reload the page", p.ShortID)
	}
	out, err := endOf(in.Path)
	if err != nil {
		return nil, contracts.Refusef("the log cannot be read (%v); it may have been pruned, or be on another host", err)
	}
	return out, nil
}

func endOf(path string) (*Log, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	skipped := max(0, info.Size()-maxLog)
	text, err := io.ReadAll(io.NewSectionReader(f, skipped, maxLog))
	return &Log{plaintext.Printable(string(text)), skipped}, err
}
