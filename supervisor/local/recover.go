package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/logs"
)

// recoverAndPublish takes the steps that the supervisor did not live to take,
// through the same functions. It needs the publish lock.
func (r *Run) recoverAndPublish() error {
	f, err := r.replay()
	if err != nil {
		return err
	}
	if f.Terminal == nil {
		// A check that was cut short is no normal end.
		kept := r.sweep(r.tree(cmp.Or(f.Command, f.Child)), f.Interrupted(), r.Meta.KeepBackground && !f.Interrupted() && !f.ChecksDue())
		if f.Launched() && f.Output == nil {
			r.awaitStandby(len(kept) > 0)
			err = r.recoverOutput()
		}
		if f.Launched() && f.After == nil && err == nil {
			err = r.measure(context.Background(), true, nil)
		}
		r.abandonSpace(f)
	}
	if err == nil {
		err = r.publish()
	}
	if err != nil {
		return fmt.Errorf("cannot publish the result of %s: %w; nothing is lost, so collect it again once that is mended", r.ID(), err)
	}
	return nil
}

// awaitStandby lets the last of a command's output get from its pipes into the
// spools. A process that is still there keeps the pipes open, so it is bounded.
func (r *Run) awaitStandby(inUse bool) {
	patience := 3 * time.Second
	if inUse {
		patience = 200 * time.Millisecond
	}
	select {
	case <-journal.Released(r.Path(journal.StderrSpool)):
	case <-time.After(patience):
	}
}

func (r *Run) recoverOutput() error {
	secrets := logs.Secrets(os.Environ())
	if !r.Has(journal.StdoutSpool) || !r.Has(journal.StderrSpool) {
		parser, err := r.parseLog()
		if err != nil {
			return err
		}
		return r.recordOutput(context.Background(), contracts.Output{}, parser, logs.NewRedactor(secrets))
	}
	prints, err := r.fingerprints()
	if err != nil {
		return err
	}
	theirs, err := r.recoverSecrets(prints, math.MaxInt64/2)
	if err != nil {
		return err
	}
	secrets = append(secrets, theirs...)
	out, err := r.openOutput(logs.NewRedactor(secrets))
	if err != nil {
		return err
	}
	if err := out.drain(); err != nil {
		return err
	}
	// The answer can hold one that the raw bytes do not show: it may have come in
	// pieces, or from the part of the spool that was freed.
	theirs, err = prints.Find(strings.NewReader(out.parser.Answer() + "\n" + out.seen.Activity))
	if err != nil {
		return err
	}
	out.redactor = logs.NewRedactor(append(secrets, theirs...))
	return out.record(context.Background())
}

// fingerprints are empty for a run that had no secrets, or did not live to record them.
func (r *Run) fingerprints() (logs.Fingerprints, error) {
	prints, err := journal.ReadJSON[logs.Fingerprints](r.Path(journal.FingerprintsFile))
	if errors.Is(err, fs.ErrNotExist) || isJSONError(err) {
		err = nil
	}
	return prints, err
}

// recoverSecrets finds the secrets of the run's environment, which need not be
// ours, in the raw output: all that the checkpoint has yet to log, and so many
// more bytes of each spool.
func (r *Run) recoverSecrets(prints logs.Fingerprints, more int64) (secrets []string, err error) {
	point, _ := journal.ReadJSON[checkpoint](r.Path(journal.CheckpointFile))
	for name, read := range map[string]logs.Checkpoint{journal.CheckpointFile: {}, journal.StdoutSpool: point.Stdout, journal.StderrSpool: point.Stderr} {
		raw, err := os.Open(r.Path(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		length := min(size(raw), read.Delivered+more) - read.Consumed
		found, err := prints.Find(io.NewSectionReader(raw, read.Consumed, length))
		if err == nil && name == journal.StdoutSpool {
			secrets = append(secrets, found...)
			found, err = prints.FindInPieces(io.NewSectionReader(raw, read.Consumed, length), r.pieces())
		}
		if err = errors.Join(err, raw.Close()); err != nil {
			return nil, err
		}
		secrets = append(secrets, found...)
	}
	return secrets, nil
}
