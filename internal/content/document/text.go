package document

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/container"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// MaxUnpacked is how much of a document is read for its text, once unpacked.
const MaxUnpacked = 64 << 20

var (
	errBloated   = errors.New("it unpacks to more than 64 MiB")
	errEncrypted = errors.New("it needs a password")

	textPart = regexp.MustCompile(`^(?:word/(?:document|footnotes|endnotes|header|footer)\d*|ppt/(?:slides|notesSlides)/[^/]+|xl/sharedStrings|content)\.xml$`)
)

// HasText reports whether Text reads a type.
func HasText(mime string) bool {
	return slices.Contains([]string{format.DOC, format.PPT, format.DOCX, format.PPTX, format.XLSX, format.RTF}, mime) ||
		strings.HasPrefix(mime, format.OpenDocumentPrefix)
}

// Text returns a document's text, a line for each paragraph. It stops soon after
// it has limit bytes. With an error it may still return some.
func Text(ctx context.Context, content *io.SectionReader, mime string, limit int) (string, error) {
	switch mime {
	case format.RTF:
		source, err := io.ReadAll(io.NewSectionReader(content, 0, MaxUnpacked))
		return rtfBody(source, rtfNumber(source[:min(len(source), 256)], "ansicpg"), limit), err
	case format.DOC, format.PPT:
		c, err := container.OpenOLE(content)
		if err != nil {
			return "", err
		} else if mime == format.DOC {
			return wordText(c, limit)
		}
		return slideText(c, limit)
	}
	c, err := container.OpenZIP(content)
	if err != nil {
		return "", err
	}
	return zippedText(ctx, c, limit)
}

func zippedText(ctx context.Context, c *container.Container, limit int) (string, error) {
	parts := slices.DeleteFunc(slices.Clone(c.Names()), func(name string) bool { return !textPart.MatchString(name) })
	// The body before its notes, and slide2 before slide10.
	rank := func(name string) string {
		return fmt.Sprintf("%t %04d %s", !strings.Contains(name, "/slides/") && !strings.Contains(name, "/document"), len(name), name)
	}
	slices.SortFunc(parts, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	var text bytes.Buffer
	left := int64(MaxUnpacked)
	for _, name := range parts {
		part, err := c.Read(name, left+1)
		if left -= int64(len(part)); left < 0 {
			return "", errBloated
		}
		if err == nil {
			err = appendXMLText(ctx, &text, part, name == "content.xml", limit)
		}
		if err != nil {
			return text.String(), fmt.Errorf("%s: %w", name, err)
		} else if text.Len() > limit {
			break
		}
	}
	return text.String(), nil
}

// appendXMLText takes what is in Office's t elements, or in OpenDocument's
// paragraphs and headings.
func appendXMLText(ctx context.Context, text *bytes.Buffer, part []byte, isOpenDocument bool, limit int) error {
	tokens := charsets.NewXMLDecoder(bytes.NewReader(part))
	holdsText := func(name string) bool {
		return name == "t" && !isOpenDocument || isOpenDocument && (name == "p" || name == "h")
	}
	for inside := 0; text.Len() <= limit && ctx.Err() == nil; {
		// Raw tokens keep no stack, which deep nesting would bloat.
		token, err := tokens.RawToken()
		switch t := token.(type) {
		case nil:
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		case xml.StartElement:
			if holdsText(t.Name.Local) {
				inside++
			} else if slices.Contains([]string{"tab", "br", "cr", "s", "line-break", "note"}, t.Name.Local) {
				text.WriteByte(' ')
			}
		case xml.EndElement:
			if holdsText(t.Name.Local) {
				inside--
			}
			if slices.Contains([]string{"p", "h", "si", "note-citation"}, t.Name.Local) && !bytes.HasSuffix(text.Bytes(), []byte("\n")) {
				text.WriteByte('\n')
			}
		case xml.CharData:
			if inside > 0 {
				text.Write(t)
			}
		}
	}
	return ctx.Err()
}
