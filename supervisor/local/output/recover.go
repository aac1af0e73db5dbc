package output

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/supervisor/local/facts"
)

// CatchUpSlice is how much of a spool one CatchUp reads. It is more than the
// longest line, so each gets further.
const CatchUpSlice = 2 * logs.MaxLine

// Recover reads to the end what a dead supervisor left, and journals it.
func Recover(j *facts.Journal) error {
	ctx := context.Background()
	if !j.Has(journal.StdoutSpool) || !j.Has(journal.StderrSpool) {
		parser, err := ParseLog(j)
		if err != nil {
			return err
		}
		return recordAnswer(ctx, j, contracts.Output{}, parser, redactorWith(nil))
	}
	prints, err := fingerprints(j)
	if err != nil {
		return err
	}
	secrets, err := recoverSecrets(j, prints, math.MaxInt64/2)
	if err != nil {
		return err
	}
	out, err := OpenReader(j, redactorWith(secrets))
	if err != nil {
		return err
	}
	if err := out.drain(); err != nil {
		return err
	}
	// The answer can hold a secret that the raw bytes do not show: it may have come
	// in pieces, or from the part of the spool that was freed.
	more, err := prints.Find(strings.NewReader(out.parser.Answer() + "\n" + out.Seen.Activity))
	if err != nil {
		return err
	}
	out.redactor = redactorWith(append(secrets, more...))
	return out.record(ctx)
}

// redactorWith masks our own secrets, and those found of the run's.
func redactorWith(theirs []string) *logs.Redactor {
	return logs.NewRedactor(append(logs.Secrets(os.Environ()), theirs...))
}

// fingerprints are empty for a run that had no secrets, or did not live to record them.
func fingerprints(j *facts.Journal) (logs.Fingerprints, error) {
	prints, err := journal.ReadJSON[logs.Fingerprints](j.Path(journal.FingerprintsFile))
	if errors.Is(err, fs.ErrNotExist) || facts.IsJSONError(err) {
		err = nil
	}
	return prints, err
}

// recoverSecrets finds the secrets of the run's environment, which need not be
// ours, in the raw output: all that the checkpoint has yet to log, and so many
// more bytes of each spool.
func recoverSecrets(j *facts.Journal, prints logs.Fingerprints, more int64) (secrets []string, err error) {
	point, _ := journal.ReadJSON[checkpoint](j.Path(journal.CheckpointFile))
	files := map[string]logs.Checkpoint{journal.CheckpointFile: {}, journal.StdoutSpool: point.Stdout, journal.StderrSpool: point.Stderr}
	for name, read := range files {
		raw, err := disk.Open(j.Path(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		length := min(size(raw), read.Delivered+more) - read.Consumed
		found, err := prints.Find(io.NewSectionReader(raw, read.Consumed, length))
		if err == nil && name == journal.StdoutSpool {
			secrets = append(secrets, found...)
			found, err = prints.FindInPieces(io.NewSectionReader(raw, read.Consumed, length), adapters.Named(j.Meta.Harness).Pieces)
		}
		if err = errors.Join(err, raw.Close()); err != nil {
			return nil, err
		}
		secrets = append(secrets, found...)
	}
	return secrets, nil
}

// CatchUp reads on from the checkpoint and leaves a new one, so that any process
// can take the next turn. It needs the publish lock.
func CatchUp(j *facts.Journal) (behind bool, err error) {
	f, err := j.Replay()
	if err != nil || f.Output != nil {
		return false, err
	}
	// What comes after the search for secrets must wait for the next.
	end, shown := Stat(j), Progress(j, f)
	prints, err := fingerprints(j)
	if err != nil {
		return false, err
	}
	theirs, err := recoverSecrets(j, prints, CatchUpSlice)
	if err != nil {
		return false, err
	}
	out, err := OpenReader(j, redactorWith(theirs))
	if err != nil {
		return false, err
	}
	for s, size := range map[*spool]int64{out.stdout: end.Stdout, out.stderr: end.Stderr} {
		upTo := min(size, s.writer.Checkpoint().Delivered+CatchUpSlice)
		err = errors.Join(err, s.read(out.buf, upTo-s.offset))
		behind = behind || upTo < size
		out.took(s)
	}
	if err == nil {
		err = out.free()
	}
	if err == nil {
		shown.StdoutBytes, shown.StderrBytes = out.stdout.offset, out.stderr.offset
		out.saveProgress(shown)
	}
	return behind && err == nil, errors.Join(err, out.stdout.release(), out.stderr.release())
}
