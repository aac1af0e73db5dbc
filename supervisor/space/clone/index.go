package clone

import (
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// writeIndex gives made an index, of version 2, that lists the clones as up to date. Git then leaves them alone, and
// would only write anew one whose entry was wrong. `git update-index --refresh` would hash them all again on one core,
// which takes longer than all the rest, and go-git cannot write a SHA-256 index.
func writeIndex(made git.Checkout, clones []blob) error {
	const longestName = 0xfff
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(clones)))
	for _, b := range clones {
		start := len(index)
		stamp := disk.StampOf(b.cloned)
		device, user, group := disk.Owner(b.cloned)
		for _, field := range []int64{
			stamp.Changed / 1e9, stamp.Changed % 1e9, stamp.Modified / 1e9, stamp.Modified % 1e9, device, int64(stamp.Inode),
			syscall.S_IFREG | int64(b.perm&0o755), user, group, stamp.Size,
		} {
			index = binary.BigEndian.AppendUint32(index, uint32(field))
		}
		id, err := hex.DecodeString(b.id)
		if err != nil {
			return err
		}
		index = append(index, id...)
		index = binary.BigEndian.AppendUint16(index, uint16(min(len(b.path), longestName)))
		index = append(index, b.path...)
		index = append(index, make([]byte, 8-(len(index)-start)%8)...)
	}
	checksum := git.NewHash(clones[0].id)
	checksum.Write(index)
	path := filepath.Join(made.GitDir, "index")
	if err := os.WriteFile(path, checksum.Sum(index), 0o666); err != nil {
		return err
	}
	// Git reads a file again if it is as new as the index. Nothing else writes here yet, and writeMissing replaces the index.
	later := time.Now().Add(time.Hour)
	return os.Chtimes(path, later, later)
}
