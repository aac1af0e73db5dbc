package disk

import "errors"

// Linux has no call that clones by name. CloneFile's copy uses copy_file_range,
// which shares blocks where the file system can.
func cloneByName(_, _ string) error { return errors.ErrUnsupported }
