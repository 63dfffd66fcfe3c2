package validate

import (
	"bufio"
	"io"
)

// A cursor reads a file from start to end, and knows where it is.
type cursor struct {
	*bufio.Reader
	source *io.SectionReader
}

func (c *check) cursor() cursor {
	source := c.Open()
	return cursor{bufio.NewReaderSize(source, int(min(c.Size, 8<<10))), source}
}

func (c cursor) offset() int64 {
	read, _ := c.source.Seek(0, io.SeekCurrent) // which cannot fail
	return read - int64(c.Buffered())
}

// take returns the next few bytes. After an error they are zero.
func (c cursor) take(n int) ([]byte, error) {
	taken := make([]byte, n)
	_, err := io.ReadFull(c, taken)
	return taken, err
}

func (c cursor) skip(n int) error {
	_, err := c.Discard(n)
	return err
}
