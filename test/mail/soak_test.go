//go:build soak

package mail

import "testing"

func TestSoakOfMail(t *testing.T) { stress(t, 20, 200) }
