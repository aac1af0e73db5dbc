package config

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
)

// Untrusted is a repository's file whose content the user has not agreed to.
type Untrusted struct {
	// Account says which file it is, and all that it would do.
	Account string
	file    *file
}

func (u *Untrusted) Error() string { return u.Unwrap().Error() }

func (u *Untrusted) Unwrap() error {
	return contracts.Refusef("%s\nRead it, and if you agree run `delegate config trust` in %s", u.Account, filepath.Dir(u.file.path))
}

// Digest names the content that Account tells of.
func (u *Untrusted) Digest() string { return digest(u.file.text) }

// Trust agrees to the content that Account tells of, whatever the file holds by now.
func (u *Untrusted) Trust() error { return u.file.trust() }

// Trust checks the file in root, and remembers its content. It returns what the file gives.
func Trust(root string) (contracts.ConfigReport, error) {
	c, f, err := load(disk.RealPath(root), "")
	if err != nil {
		return contracts.ConfigReport{}, err
	}
	if f == nil {
		return contracts.ConfigReport{}, contracts.Refusef("there is no %s in %s; `delegate init` writes one", FileName, root)
	}
	report := contracts.ConfigReport{Files: c.files[len(c.files)-1:], Values: append([]contracts.ConfigValue{}, f.written...)}
	return report, f.trust()
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// trustPath is the file's record. That holds a digest, since the content may hold secrets.
func (f *file) trustPath() (string, error) {
	state, err := journal.StateDir()
	return filepath.Join(state, "trust", digest(f.path)+".json"), err
}

func (f *file) record() contracts.Trust {
	return contracts.Trust{Format: contracts.TrustFormat, Path: f.path, SHA256: digest(f.text)}
}

func (f *file) trust() error {
	path, err := f.trustPath()
	if err != nil {
		return err
	}
	if err := disk.MakePrivate(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot remember that %s is trusted: %w", f.path, err)
	}
	return journal.WriteJSON(path, f.record())
}

func (f *file) checkTrust() error {
	path, err := f.trustPath()
	if err != nil {
		return err
	}
	stored, unread := journal.ReadJSON[contracts.Trust](path)
	known := unread == nil && stored.Format == contracts.TrustFormat
	// A file that sets nothing is harmless, unless it has lost the checks that were trusted.
	if known && stored.SHA256 == digest(f.text) || !known && len(f.written) == 0 {
		return nil
	}
	var account strings.Builder
	if known {
		account.WriteString(f.path + " has changed since you trusted it.")
	} else {
		account.WriteString(f.path + " is not trusted.")
	}
	if len(f.written) == 0 {
		account.WriteString(" It now sets nothing, and so has no checks.")
	} else {
		account.WriteString(" It can run commands, and sets:")
	}
	for _, value := range f.written {
		fmt.Fprintf(&account, "\n  %s: %s", value.Key, Show(value))
	}
	return &Untrusted{Account: plaintext.Printable(account.String()), file: f}
}

// Show spells a value on one line, whole: what is cut off could be a command.
func Show(v contracts.ConfigValue) string {
	if string(v.Value) == "null" {
		return "(not shown)"
	}
	// Stripping a control sequence would hide the text within it.
	var shown strings.Builder
	for _, r := range string(v.Value) {
		if strconv.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}
