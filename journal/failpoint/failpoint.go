//go:build failpoints

package failpoint

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

var passes struct {
	sync.Mutex
	count map[string]int
}

// At crashes the process at a named step, in test builds only.
// DELEGATE_FAILPOINT lists steps, separated by commas: "name" kills the process
// there, "name#2" when it gets there for the second time, and "na*" at any step
// that begins so. "name=hold" creates the file $DELEGATE_FAILPOINT_HOLD and waits
// until it is removed. Each step that is passed adds the line "command name#n"
// to the file $DELEGATE_FAILPOINT_TRACE.
func At(name string) {
	passes.Lock()
	if passes.count == nil {
		passes.count = map[string]int{}
	}
	passes.count[name]++
	pass := name + "#" + strconv.Itoa(passes.count[name])
	passes.Unlock()
	if trace, err := os.OpenFile(os.Getenv("DELEGATE_FAILPOINT_TRACE"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = trace.WriteString(os.Args[min(1, len(os.Args)-1)] + " " + pass + "\n")
		_ = trace.Close()
	}
	for point := range strings.SplitSeq(os.Getenv("DELEGATE_FAILPOINT"), ",") {
		prefix, open := strings.CutSuffix(point, "*")
		switch {
		case point == name || point == pass || open && strings.HasPrefix(name, prefix):
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		case point == name+"=hold":
			hold := os.Getenv("DELEGATE_FAILPOINT_HOLD")
			for err := os.WriteFile(hold, nil, 0o600); err == nil; _, err = os.Stat(hold) {
				time.Sleep(5 * time.Millisecond)
			}
		}
	}
}
