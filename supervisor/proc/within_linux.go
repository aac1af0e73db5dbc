package proc

import (
	"os"
	"strconv"
)

func workingFolder(pid int) string {
	link := "/proc/" + strconv.Itoa(pid) + "/cwd"
	dir, _ := os.Readlink(link)
	return dir
}
