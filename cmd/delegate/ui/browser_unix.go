//go:build unix

package ui

import (
	"runtime"
	"syscall"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func openAsSystem(url string) error {
	if runtime.GOOS == "darwin" {
		return openWith("open", url)
	}
	return openWith("xdg-open", url)
}
