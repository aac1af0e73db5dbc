package output

import (
	"errors"
	"io"
	"os"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
)

// spool follows one raw output file into its capped, redacted log.
type spool struct {
	raw, log *os.File
	writer   *logs.Writer
	// offset is how far raw has been read, and freed how far its blocks have
	// been given back.
	offset, freed int64
	// sent is how much of log is on its way to the disk.
	sent int64
	// rewound is set once raw has been truncated, after which the writer's
	// offsets are no longer raw's.
	rewound bool
}

// openSpool starts, or starts again, from a checkpoint; the zero one is the beginning.
func (o *Reader) openSpool(rawName, logName string, from logs.Checkpoint, onLine func([]byte)) (*spool, error) {
	raw, err := disk.OpenFile(o.run.Path(rawName), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	log, err := disk.OpenFile(o.run.Path(logName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, journal.FileMode)
	if err != nil {
		return nil, errors.Join(err, raw.Close())
	}
	// Truncating an empty file to nothing would make ext4 flush it on close.
	if size(log) > from.Written {
		// By name, for Windows truncates no file through a handle that appends.
		if err := os.Truncate(log.Name(), from.Written); err != nil {
			return nil, errors.Join(err, raw.Close(), log.Close())
		}
	}
	s := &spool{raw: raw, log: log, offset: from.Consumed, freed: from.Consumed}
	limits := logs.Limits{Max: o.run.Meta.MaxLogBytes, Tail: o.run.Meta.LogTailBytes}
	if from.Consumed > 0 {
		s.writer = logs.Resume(log, o.redactor, limits, onLine, from)
	} else {
		s.writer = logs.NewWriter(log, o.redactor, limits, onLine)
	}
	return s, nil
}

func size(f *os.File) int64 {
	info, err := f.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// read passes on up to most bytes.
func (s *spool) read(buf []byte, most int64) (err error) {
	for end := s.offset + most; s.offset < end && err == nil; {
		var n int
		n, err = s.raw.ReadAt(buf[:min(int64(len(buf)), end-s.offset)], s.offset)
		_, _ = s.writer.Write(buf[:n]) // Close reports a failed log.
		s.offset += int64(n)
	}
	// The result of a run with a long log would else wait for all of it to be synced.
	if unsent := s.writer.Checkpoint().Written - s.sent; unsent >= readSlice {
		disk.WriteBack(s.log, s.sent, unsent)
		s.sent += unsent
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return err
}

// ahead returns how much is still unread.
func (s *spool) ahead() int64 {
	length := size(s.raw)
	if length < s.offset {
		// A script wrote to it by name with `>`; what it holds now is new.
		s.offset, s.freed, s.rewound = 0, 0, true
	}
	return length - s.offset
}

// close ends the log and puts it on disk.
func (s *spool) close() error {
	err := s.writer.Close()
	if err == nil && s.offset > 0 {
		err = s.log.Sync()
	}
	return errors.Join(err, s.release())
}

// release leaves the log unfinished, for whoever resumes from a checkpoint.
func (s *spool) release() error { return errors.Join(s.log.Close(), s.raw.Close()) }
