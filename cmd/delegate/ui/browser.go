package ui

import (
	"os"
	"os/exec"
)

// OpenBrowser opens url with $BROWSER, or else as the system does. It may not return until the browser ends.
func OpenBrowser(url string, failed func(error)) {
	var err error
	if browser := os.Getenv("BROWSER"); browser != "" {
		err = openWith(browser, url)
	} else {
		err = openAsSystem(url)
	}
	if err != nil {
		failed(err)
	}
}

func openWith(program, url string) error {
	browser := exec.Command(program, url)
	// Our Ctrl-C, or the closing of our terminal, must not end the browser with all of its tabs.
	browser.SysProcAttr = ownSession()
	return browser.Run()
}
