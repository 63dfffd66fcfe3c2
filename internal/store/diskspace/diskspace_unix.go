//go:build !windows

// Package diskspace tells how much room a folder has.
package diskspace

import "golang.org/x/sys/unix"

// Free returns the bytes that this user may still write below dir.
func Free(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // their types vary by system
}
