//go:build !linux

package proc

import "os"

// BecomeInit returns the signals that ask this process to stop. Only Linux has pods, and so a pid 1 of ours.
func BecomeInit() <-chan os.Signal { return BecomeSupervisor() }

// OOMKills is zero outside a pod.
func OOMKills() int { return 0 }
