package proc

import (
	"os"
	"strings"
)

// Within lists the other processes whose working folder is the real path dir, or
// lies below it. The system may hide those of other users.
func Within(dir string) (found []Info) {
	for _, p := range table() {
		if p.PID != os.Getpid() && !p.Leaving && strings.HasPrefix(workingFolder(p.PID)+"/", dir+"/") {
			found = append(found, p)
		}
	}
	return found
}
