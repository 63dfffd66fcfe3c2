package fetch

import (
	"bufio"
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"time"
)

const (
	stallTimeout = 2 * time.Minute
	// A body with unusable framing has ended once the server is silent for this long.
	unknownEndTimeout = 10 * time.Second
	maxHeadSize       = 256 << 10
)

var (
	errLongHead   = Permanent(errors.New("the response's headers are longer than 256 KiB"))
	errStrayBytes = errors.New("the connection has bytes left from an earlier response")
	errSpool      = errors.New("keeping the response")
)

// A connection counts what it receives, and can copy it to a tap.
type connection struct {
	destination
	peer             netip.Addr // not known through a proxy
	socket           net.Conn
	raw              net.Conn // beneath any TLS
	in               *bufio.Reader
	certificateFault string
	idleSince        time.Time
	idle             *list.Element

	tap      io.Writer
	received int64 // since the request was sent
	limit    int64
	// endsAfter, if not 0, is how long a silence counts as the end of the response.
	endsAfter time.Duration
	// isReused says that the connection has carried an earlier response.
	isReused bool
}

// close skips the close_notify alert of TLS, which could block.
func (c *connection) close() { _ = c.transport().Close() }

// transport returns the connection beneath any TLS.
func (c *connection) transport() net.Conn {
	if c.raw != nil {
		return c.raw
	}
	return c.socket
}

func (c *connection) send(request []byte, tap io.Writer) error {
	c.tap = tap
	c.received = 0
	c.endsAfter = 0
	c.limit = maxHeadSize
	if err := c.socket.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return err
	}
	_, err := c.socket.Write(request)
	return err
}

func (c *connection) headEnded() { c.limit = math.MaxInt64 }

// consumed is how much of what was received has been parsed.
func (c *connection) consumed() int64 { return c.received - int64(c.in.Buffered()) }

func (c *connection) Read(p []byte) (int, error) {
	if c.received > c.limit {
		return 0, errLongHead
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(cmp.Or(c.endsAfter, stallTimeout))) // it fails only when closed, and Read says how
	n, err := c.socket.Read(p)
	c.received += int64(n)
	if c.tap != nil {
		if _, err := c.tap.Write(p[:n]); err != nil {
			return n, Permanent(fmt.Errorf("%w: %w", errSpool, err))
		}
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	if c.endsAfter > 0 {
		return n, io.EOF
	}
	return n, fmt.Errorf("the server sent nothing for %s", stallTimeout)
}
