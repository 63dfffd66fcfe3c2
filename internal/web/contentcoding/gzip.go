package contentcoding

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

const gzipMagic = "\x1F\x8B"

// A gzipReader ignores what follows the last member, as browsers do. Scripts often
// print a line end or a comment after their compressed output.
type gzipReader struct {
	in     *bufio.Reader
	member *gzip.Reader
	err    error
}

func newGzipReader(body io.Reader) (io.Reader, error) {
	in := bufio.NewReader(body)
	member, err := gzip.NewReader(in)
	if err != nil {
		return nil, err
	}
	member.Multistream(false)
	return &gzipReader{in: in, member: member}, nil
}

func (g *gzipReader) Read(p []byte) (n int, _ error) {
	for n == 0 && len(p) > 0 && g.err == nil {
		n, g.err = g.member.Read(p)
		if errors.Is(g.err, io.EOF) {
			g.err = g.nextMember()
		}
	}
	return n, g.err
}

func (g *gzipReader) nextMember() error {
	start, err := g.in.Peek(len(gzipMagic))
	if err != nil {
		return err
	}
	if string(start) != gzipMagic {
		return io.EOF
	}
	err = g.member.Reset(g.in)
	g.member.Multistream(false)
	return err
}
