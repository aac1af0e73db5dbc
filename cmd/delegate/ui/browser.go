package ui

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
)

// OpenBrowser opens url with $BROWSER, or else as the system does. It may not return until the browser ends.
func OpenBrowser(url string, failed func(error)) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	if err := exec.Command(cmp.Or(os.Getenv("BROWSER"), opener), url).Run(); err != nil {
		failed(err)
	}
}
