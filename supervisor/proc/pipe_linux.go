package proc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// splice moves bytes inside the kernel, which takes from the pipe only what has
// reached the file. It refuses a file that was opened to append.
func splice(pipe, file *os.File, most int) (int, error) {
	for {
		n, err := unix.Splice(int(pipe.Fd()), nil, int(file.Fd()), nil, most, 0)
		if !errors.Is(err, unix.EINTR) {
			return int(n), err
		}
	}
}
