package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode"
	"unicode/utf8"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
)

// A run holds its task and its agent's output, so only its owner may read it.
const (
	FileMode = 0o600
	DirMode  = 0o700
)

// Encode returns v as we store and print JSON: indented, with a final newline.
func Encode[T any](v T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	return escapeControls(out.Bytes()), err
}

// Expect has the JSON package study a large type now, in the background, which would else delay its first use.
func Expect[T any]() {
	go func() { _, _ = json.Marshal(new(T)) }()
}

// escapeControls escapes the control characters that JSON allows bare and a
// terminal obeys: DEL, C1, and those that reorder text.
func escapeControls(text []byte) []byte {
	control := func(r rune) bool { return r >= 0x7f && (r <= 0x9f || unicode.Is(unicode.Bidi_Control, r)) }
	var safe []byte
	for i := bytes.IndexFunc(text, control); i >= 0; i = bytes.IndexFunc(text, control) {
		r, width := utf8.DecodeRune(text[i:])
		safe = fmt.Appendf(append(safe, text[:i]...), `\u%04x`, r)
		text = text[i+width:]
	}
	return append(safe, text...)
}

// ReadJSON reads a file that holds one JSON value.
func ReadJSON[T any](path string) (v T, err error) {
	data, err := disk.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	return v, err
}

// Replace swaps in a file that nobody sees half written. A power cut may undo it.
func Replace[T any](path string, v T) error {
	data, err := Encode(v)
	if err != nil {
		return err
	}
	return ReplaceBytes(path, data)
}

// ReplaceBytes is Replace for what is not JSON.
func ReplaceBytes(path string, data []byte) error { return swapIn(path, data, false) }

// WriteJSON is WriteDurably for a JSON value.
func WriteJSON[T any](path string, v T) error {
	data, err := Encode(v)
	if err != nil {
		return err
	}
	return WriteDurably(path, data)
}

// WriteDurably swaps in a file that is whole and on disk when it returns.
func WriteDurably(path string, data []byte) error {
	if err := swapIn(path, data, true); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Publish is WriteDurably for a file that is written once. The caller holds the
// lock that makes it the only writer.
func Publish(path string, data []byte) error {
	if Exists(path) {
		return &fs.PathError{Op: "publish", Path: path, Err: fs.ErrExist}
	}
	return WriteDurably(path, data)
}

// TempPattern matches the files that a crash inside a write leaves behind.
const TempPattern = ".*.tmp"

func swapIn(path string, data []byte, durable bool) error {
	name := filepath.Base(path)
	f, err := os.CreateTemp(filepath.Dir(path), "."+name+TempPattern)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err == nil && durable {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		failpoint.At("writing_" + name)
		err = disk.Rename(f.Name(), path)
	}
	if err != nil {
		_ = disk.Remove(f.Name())
	}
	return err
}

// MoveDurably puts a file on disk and then in its place, whose folder it makes.
func MoveDurably(from, to string) error {
	if err := Sync(from); err != nil {
		return err
	}
	if err := disk.MakePrivate(filepath.Dir(to)); err != nil {
		return err
	}
	if err := disk.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// Sync puts files, or the entries of folders, on disk.
func Sync(paths ...string) error {
	for _, path := range paths {
		if err := disk.Sync(path); err != nil {
			return err
		}
	}
	return nil
}

// Exists reports whether anything is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Transient reports whether a read failed for a cause that may pass, not for what the file holds.
func Transient(err error) bool {
	return contracts.Is[*fs.PathError](err) && !errors.Is(err, fs.ErrNotExist)
}
