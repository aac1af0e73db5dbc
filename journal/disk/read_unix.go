//go:build unix

package disk

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// AppendFile appends a file to buf. Over thousands of small files it takes half
// the system calls of os.ReadFile, which offers each one to the poller.
func AppendFile(buf []byte, path string) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	for errors.Is(err, unix.EINTR) {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return buf, err
	}
	defer unix.Close(fd)
	for {
		buf = slices.Grow(buf, 4<<10)
		switch n, err := unix.Read(fd, buf[len(buf):cap(buf)]); {
		case n > 0:
			buf = buf[:len(buf)+n]
		case !errors.Is(err, unix.EINTR):
			return buf, err
		}
	}
}
