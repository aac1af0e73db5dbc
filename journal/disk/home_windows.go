package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// HomeVars names the variables of which StateHome needs one.
const HomeVars = "LOCALAPPDATA or XDG_STATE_HOME"

func stateHome() string  { return userDir("LOCALAPPDATA", "") }
func configHome() string { return userDir("APPDATA", "") }

// ownerOnly gives all rights to this user and to the system, takes none from the folder above,
// and passes that on to whatever is made inside.
var ownerOnly = sync.OnceValues(func() (*windows.SECURITY_DESCRIPTOR, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + user.User.Sid.String() + ")(A;OICI;FA;;;SY)")
})

// MakePrivate makes a folder and those that are missing above it, each for this user alone.
func MakePrivate(path string) error {
	path = filepath.Clean(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	if parent := filepath.Dir(path); parent != path {
		if err := MakePrivate(parent); err != nil {
			return err
		}
	}
	err := createPrivate(path)
	// Another process may have made it meanwhile.
	if info, statErr := os.Stat(path); err == nil || statErr == nil && info.IsDir() {
		return nil
	}
	return &fs.PathError{Op: "mkdir", Path: path, Err: err}
}

func createPrivate(path string) error {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	var attributes windows.SecurityAttributes
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	if attributes.SecurityDescriptor, err = ownerOnly(); err != nil {
		return err
	}
	return windows.CreateDirectory(name, &attributes)
}
