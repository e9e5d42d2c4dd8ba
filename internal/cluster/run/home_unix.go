//go:build unix

package run

import (
	"fmt"
	"os"
	"syscall"
)

// folderID returns a folder's inode. Unlike its path, device and host, that is the same wherever its disk is mounted.
func folderID(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprint("inode ", info.Sys().(*syscall.Stat_t).Ino), nil
}
