package pages

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Shed unmaps the program's unchanged pages. They stay in the system's cache, and those that are used come back by themselves.
func Shed() {
	maps, _ := os.ReadFile("/proc/self/smaps")
	var from, to uintptr
	var access string
	var file, program uint64
	for line := range strings.Lines(string(maps)) {
		fields := strings.Fields(line)
		if len(fields) >= 5 && strings.Contains(fields[0], "-") {
			file = 0
			_, _ = fmt.Sscanf(fields[0]+" "+fields[1]+" "+fields[4], "%x-%x %s %d", &from, &to, &access, &file)
			program = cmp.Or(program, file)
			continue
		}
		// A part that the loader has relocated is read-only too, but its pages are anonymous and exist nowhere else.
		unchanged := slices.Equal(fields, []string{"Anonymous:", "0", "kB"}) && !strings.Contains(access, "w")
		if unchanged && file != 0 && file == program {
			unmap(from, to)
		}
	}
}

// ShedCode is Shed for the program's code alone, which is its first mapping. It is quick enough for while someone waits.
func ShedCode() {
	maps, _ := os.Open("/proc/self/maps")
	defer maps.Close()
	var line [64]byte
	n, _ := maps.Read(line[:])
	var from, to uintptr
	if _, err := fmt.Sscanf(string(line[:n]), "%x-%x r-xp", &from, &to); err == nil {
		unmap(from, to)
	}
}

func unmap(from, to uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED)
}
