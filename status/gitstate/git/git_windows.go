package git

import "os/exec"

// stopWithFilters leaves a cancel to kill git. Its filters end when their pipes close.
func stopWithFilters(*exec.Cmd) {}
