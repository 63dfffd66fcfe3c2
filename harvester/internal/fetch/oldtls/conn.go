// Package oldtls is a client for TLS 1.0 to 1.2 that does not authenticate the server.
// It reaches servers that crypto/tls refuses: those with a malformed certificate, a
// short RSA key or SHA-1 signatures. crypto/tls can be made to accept some of these,
// but only by GODEBUG, which weakens the whole process.
//
// Treat a Conn like plain HTTP. It checks no certificate and no signature, and makes no
// effort against timing attacks, so never send a secret over it.
package oldtls

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
)

type recordType uint8

const (
	recordChangeCipherSpec recordType = 20
	recordAlert            recordType = 21
	recordHandshake        recordType = 22
	recordData             recordType = 23
)

const (
	recordHeaderSize = 5
	maxPlaintext     = 16 << 10
	maxCiphertext    = maxPlaintext + 2048
	// So many records in a row may be empty, or warnings.
	maxIgnoredRecords = 32

	alertWarning     = 1
	alertCloseNotify = 0
)

// A Conn is for one goroutine. Closing it closes the socket, with no alert.
type Conn struct {
	net.Conn
	// Weaknesses are what the handshake showed that crypto/tls or a browser would refuse.
	Weaknesses []string

	in      *bufio.Reader
	version uint16
	// reading and writing are nil until the cipher has been changed.
	reading, writing protection
	readSequence     uint64
	writeSequence    uint64
	unread           []byte
	readErr          error
}

func (c *Conn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 && c.readErr == nil {
		c.unread, c.readErr = c.readRecord(recordData)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, c.readErr
}

func (c *Conn) Write(p []byte) (int, error) {
	if _, err := c.Conn.Write(c.appendRecords(nil, recordData, p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (c *Conn) appendRecords(out []byte, kind recordType, content []byte) []byte {
	for fragment := range slices.Chunk(content, maxPlaintext) {
		if c.writing != nil {
			fragment = c.writing.seal(recordContext{c.writeSequence, kind, c.version}, fragment)
			c.writeSequence++
		}
		out = append(out, byte(kind))
		out = binary.BigEndian.AppendUint16(out, c.version)
		out = binary.BigEndian.AppendUint16(out, uint16(len(fragment)))
		out = append(out, fragment...)
	}
	return out
}

// readRecord returns the content of the next record that has any, which must be of a type.
func (c *Conn) readRecord(want recordType) ([]byte, error) {
	for range maxIgnoredRecords {
		kind, content, err := c.readAnyRecord()
		switch {
		case err != nil:
			return nil, err
		case len(content) == 0:
		case kind == want:
			return content, nil
		case kind != recordAlert || len(content) != 2:
			return nil, fmt.Errorf("tls: unexpected record of type %d", kind)
		case content[1] == alertCloseNotify:
			return nil, io.EOF
		case content[0] != alertWarning:
			return nil, fmt.Errorf("tls: the server sent alert %d", content[1])
		}
	}
	return nil, errors.New("tls: too many records with no content")
}

func (c *Conn) readAnyRecord() (recordType, []byte, error) {
	var header [recordHeaderSize]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return 0, nil, err
	}
	kind := recordType(header[0])
	length := binary.BigEndian.Uint16(header[3:])
	if length > maxCiphertext {
		return 0, nil, errors.New("tls: a record is too long")
	}
	content := make([]byte, length)
	_, err := io.ReadFull(c.in, content)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil || c.reading == nil {
		return kind, content, err
	}
	content, err = c.reading.open(recordContext{c.readSequence, kind, c.version}, content)
	c.readSequence++
	return kind, content, err
}
