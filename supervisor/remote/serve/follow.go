package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// follow does what the client asks for a run, and reports on it.
func follow(ctx context.Context, folder journal.Folder, req *wire.Request) (reply wire.Reply, files []wire.File, err error) {
	if !journal.Exists(string(folder)) {
		// A start may be under way, on a connection that the client has given up.
		err = withStartLock(ctx, folder.Store(), func() error {
			reply.Unknown = !journal.Exists(string(folder))
			if reply.Unknown && req.Cancel {
				return withdraw(folder)
			}
			return nil
		})
	}
	if err != nil || reply.Unknown {
		return reply, nil, err
	}
	if has := req.Tails[wire.OutboxFile]; has > 0 && has != mailTaken(folder) {
		_ = journal.Replace(folder.Path(mailTakenFile), has) // If this fails, the client is only called once more.
	}
	h, err := run.Open(folder)
	if err == nil && h.Metadata().FlowID != nil && !run.Finished(folder) {
		reply.ExcerptLines, err = extendExcerpt(run.ExcerptFolder(folder, *h.Metadata().FlowID), req.Excerpt)
	}
	switch {
	case err != nil:
	case req.Cancel:
		err = h.Cancel(context.WithoutCancel(ctx))
	case req.Collect:
		wait, cancel := context.WithTimeout(ctx, min(contracts.Millis(req.WaitMS), time.Minute))
		defer cancel()
		_, err = h.Collect(wait, req.WaitMS > 0)
		if contracts.Is[contracts.Pending](err) || contracts.Is[contracts.OutOfReach](err) {
			err = nil
		}
	}
	if err == nil {
		reply.Report, err = h.Status(ctx)
	}
	// A finished run's files are about to be fetched whole.
	if err != nil || req.Collect && reply.Report.State == contracts.Done {
		return reply, nil, err
	}
	for _, name := range []string{journal.StdoutLog, journal.StderrLog, wire.OutboxFile} {
		offset, wanted := req.Tails[name]
		if f, ok := wire.FileAt(name, folder.Path(name), offset); wanted && ok && f.Size > 0 {
			f.Size = min(f.Size, wire.MaxTail)
			files = append(files, f)
		}
	}
	return reply, files, nil
}

// mailTakenFile says how much of a worker's outbox the client had when it last asked.
// What was merely sent to it may not have arrived.
const mailTakenFile = "mail-taken"

func mailTaken(folder journal.Folder) int64 {
	size, _ := journal.ReadJSON[int64](folder.Path(mailTakenFile)) // There is none at first.
	return size
}

// HasMail reports whether a worker has written mail that the client is not known to have.
func HasMail(folder journal.Folder) bool {
	f, ok := wire.FileAt(wire.OutboxFile, folder.Path(wire.OutboxFile), mailTaken(folder))
	return ok && f.Size > 0
}

// extendExcerpt adds the lines that a worker's copies of its flow's journals lack, and
// counts what they hold.
func extendExcerpt(excerpt journal.Folder, due map[string]wire.Lines) (map[string]int, error) {
	counts := map[string]int{}
	return counts, journal.WithLockSoon(excerpt.Path(wire.AppendLock), func() (err error) {
		for _, name := range []string{journal.JournalFile, filepath.Base(wire.OutboxFile)} {
			if counts[name], err = addLines(excerpt.Path(name), due[name]); err != nil {
				return err
			}
		}
		return nil
	})
}

func addLines(path string, due wire.Lines) (count int, _ error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, journal.FileMode)
	if err != nil {
		return 0, err
	}
	old, err := io.ReadAll(f)
	// A line that was cut short is written again, over itself.
	old = old[:bytes.LastIndexByte(old, '\n')+1]
	count = bytes.Count(old, []byte("\n"))
	var added []byte
	for i, line := range due.Lines {
		if due.From+i == count {
			added = append(append(added, compact(line)...), '\n')
			count++
		}
	}
	if err == nil {
		_, err = f.WriteAt(added, int64(len(old)))
	}
	return count, errors.Join(err, f.Close())
}

func compact(text []byte) []byte {
	var line bytes.Buffer
	if json.Compact(&line, text) != nil {
		return text
	}
	return line.Bytes()
}
