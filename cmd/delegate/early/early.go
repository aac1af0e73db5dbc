// Package early acts before the libraries are initialised, which takes half of a short command's time.
package early

import (
	"os"

	"delegate/supervisor/proc/spare"
)

func init() {
	if len(os.Args) > 2 && (os.Args[1] == "start" || os.Args[1] == "run") {
		spare.Start()
	}
}
