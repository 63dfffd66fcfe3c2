package format

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// byteClasses says which kinds of byte a text has.
type byteClasses struct{ high, c1, invalidUTF8 bool }

func (c byteClasses) encoding() string {
	switch {
	case !c.high:
		return "us-ascii"
	case !c.invalidUTF8:
		return "utf-8"
	case !c.c1:
		return "iso-8859-1"
	}
	return "unknown-8bit"
}

// WholeEncoding returns the encoding of all of content, of which [Identify] has seen only the beginning.
func (f Format) WholeEncoding(content *io.SectionReader) (string, error) {
	if content.Size() <= headSize || f.Encoding == Binary || strings.HasPrefix(f.Encoding, "utf-16") {
		return f.Encoding, nil
	}
	var classes byteClasses
	in := bufio.NewReaderSize(content, 32<<10)
	for {
		text, err := in.Peek(in.Size())
		isLast := errors.Is(err, io.EOF)
		if err != nil && !isLast {
			return "", err
		}
		if !isLast {
			text = charsets.WholeRunes(text)
		}
		controls, high, c1 := classify(text)
		if controls {
			return Binary, nil
		}
		classes.high = classes.high || high
		classes.c1 = classes.c1 || c1
		classes.invalidUTF8 = classes.invalidUTF8 || high && !utf8.Valid(text)
		if isLast {
			return classes.encoding(), nil
		}
		_, _ = in.Discard(len(text)) // they are buffered
	}
}
