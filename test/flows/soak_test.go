//go:build soak

package flows

import "testing"

func TestSoakEveryCrash(t *testing.T) { crashMatrix(t, func(string) bool { return true }) }
