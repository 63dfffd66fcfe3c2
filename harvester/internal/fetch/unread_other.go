//go:build !unix

package fetch

import "net"

// hasUnreadInput cannot tell on this system. Stray bytes are then found before the
// next response, whose request is sent again.
func hasUnreadInput(net.Conn) bool { return false }
