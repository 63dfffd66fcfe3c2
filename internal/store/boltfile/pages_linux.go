package boltfile

import "syscall"

// releasePages loses nothing, since the mapping is a read-only view of a file.
func releasePages(address, length uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, address, length, syscall.MADV_DONTNEED) // only advice
}
