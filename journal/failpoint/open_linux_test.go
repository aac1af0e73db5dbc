//go:build failpoints

package failpoint

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWhatWindowsWouldRefuseIsFound(t *testing.T) {
	for _, flag := range []int{0, Shared} {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		f, err := os.OpenFile(dir+"/file", os.O_CREATE|flag, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		renaming, removing := openBeneath("self", dir, true), openBeneath("self", dir, false)
		if renaming != f.Name() || (removing == "") != (flag == Shared) {
			t.Errorf("with the flag %#x a rename meets %q, and a removal %q", flag, renaming, removing)
		}
		f.Close()
		Moving(dir, dir+".moved")
	}
}
