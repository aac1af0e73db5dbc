package disk

import (
	"slices"
	"strings"
	"syscall"
)

// Shortage reports whether the machine lacked something that may come back. It
// goes by the system's words, which are all that git passes on.
func Shortage(err error) bool {
	said := strings.ToLower(err.Error())
	return slices.ContainsFunc(append([]syscall.Errno{
		syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN, syscall.ENOLCK, syscall.EIO,
	}, ownShortages...), func(lack syscall.Errno) bool { return strings.Contains(said, strings.ToLower(lack.Error())) })
}
