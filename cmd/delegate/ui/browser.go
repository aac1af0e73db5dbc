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
	browser := exec.Command(cmp.Or(os.Getenv("BROWSER"), opener), url)
	// Our Ctrl-C, or the closing of our terminal, must not end the browser with all of its tabs.
	browser.SysProcAttr = ownSession()
	if err := browser.Run(); err != nil {
		failed(err)
	}
}
