//go:build !linux

package boltfile

// Elsewhere the pages stay until the system needs the room.
func releasePages(_, _ uintptr) {}
