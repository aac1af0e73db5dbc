//go:build !linux || portable

package proc

import "errors"

var errNoLandlock = errors.New("it needs Landlock, which only Linux has")

// Confinement names what the kernel can enforce, or says why it cannot.
func Confinement() (string, error) { return "", errNoLandlock }

// FullConfinement is Confinement for a caller that also needs truncation refused.
func FullConfinement() error { return errNoLandlock }
