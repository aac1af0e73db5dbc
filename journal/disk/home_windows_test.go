package disk

import (
	"path/filepath"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

func TestHomesAreWindowsOwn(t *testing.T) {
	for name, value := range map[string]string{
		"LOCALAPPDATA": `C:\local`, "APPDATA": `C:\roaming`, "HOME": `C:\git`, "XDG_STATE_HOME": "/c/state", "XDG_CONFIG_HOME": "",
	} {
		t.Setenv(name, value)
	}
	if state, config := StateHome(), ConfigHome(); state != `C:\local` || config != `C:\roaming` {
		t.Errorf("state is in %q, config in %q", state, config)
	}
}

func TestAPrivateFolderNamesOnlyItsUserAndTheSystem(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	must(t, MakePrivate(dir))
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	must(t, err)
	for _, dir := range []string{dir, filepath.Dir(dir)} {
		security, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
		must(t, err)
		list, _, err := security.DACL()
		must(t, err)
		for i := range uint32(list.AceCount) {
			var entry *windows.ACCESS_ALLOWED_ACE
			must(t, windows.GetAce(list, i, &entry))
			if who := (*windows.SID)(unsafe.Pointer(&entry.SidStart)).String(); !slices.Contains([]string{user.User.Sid.String(), "S-1-5-18"}, who) {
				t.Errorf("%s names %s: %s", dir, who, security)
			}
		}
	}
}
