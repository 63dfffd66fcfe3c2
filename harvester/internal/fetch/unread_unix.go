//go:build unix

package fetch

import (
	"net"
	"syscall"
)

// hasUnreadInput reports whether bytes, or the end of the stream, have arrived on an
// idle socket. It does not wait, since Go's sockets are non-blocking.
func hasUnreadInput(socket net.Conn) bool {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return true
	}
	var peekErr error
	err = raw.Control(func(fd uintptr) {
		var first [1]byte
		_, _, peekErr = syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK)
	})
	return err != nil || peekErr == nil
}
