package launch

import (
	"regexp"
	"sync"
)

// pattern compiles on first use, since every process would otherwise pay for it as it starts.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
