//go:build failpoints

package failpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Shared marks a file that Windows would let be removed while it is open. It does nothing to a plain file.
const Shared = syscall.O_NONBLOCK

// Moving crashes the process if Windows would refuse the rename for what this process or a child of
// it has open. Wine allows some of that, so it is checked here.
func Moving(from, to string) {
	if info, err := os.Lstat(from); err != nil || !info.IsDir() {
		Removing(from)
		Removing(to)
		return
	}
	holders := []string{"self"}
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		holders = append(holders, strings.Fields(string(children))...)
	}
	for _, pid := range holders {
		awaitClosed(pid, from, true)
	}
}

// Removing is Moving for a removal, to which shared files are no obstacle.
func Removing(path string) { awaitClosed("self", path, false) }

// awaitClosed is patient, as disk.Retry is, with a goroutine that happens to be reading.
func awaitClosed(pid, path string, evenShared bool) {
	path, _ = filepath.Abs(path)
	parent, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return
	}
	path = filepath.Join(parent, filepath.Base(path))
	for try := 0; ; try++ {
		file := openBeneath(pid, path, evenShared)
		if file == "" {
			return
		} else if try == 300 {
			panic(fmt.Sprintf("Windows would neither rename nor remove %s: process %s has %s open", path, pid, file))
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func openBeneath(pid, path string, evenShared bool) string {
	fds, _ := os.ReadDir("/proc/" + pid + "/fd")
	for _, fd := range fds {
		file, _ := os.Readlink("/proc/" + pid + "/fd/" + fd.Name())
		if file != path && !strings.HasPrefix(file, path+"/") || strings.HasSuffix(file, " (deleted)") {
			continue
		}
		info, err := os.ReadFile("/proc/" + pid + "/fdinfo/" + fd.Name())
		_, rest, _ := strings.Cut(string(info), "flags:\t")
		octal, _, _ := strings.Cut(rest, "\n")
		if flags, _ := strconv.ParseInt(octal, 8, 64); err == nil && (flags&Shared == 0 || evenShared && file != path) {
			return file
		}
	}
	return ""
}
