package format

import (
	"bytes"
	"io"
	"regexp"

	"github.com/sheaf-archive/sheaf/internal/content/container"
)

const zipMagic, oleMagic = "PK\x03\x04", "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"

// Memory returns the most that [Identify] takes, in bytes, beyond the head that it
// reads of every file.
func Memory(content *io.SectionReader) int64 {
	magic := make([]byte, len(oleMagic))
	_, _ = content.ReadAt(magic, 0) // Identify reports any error
	if !bytes.HasPrefix(magic, []byte(zipMagic)) && string(magic) != oleMagic {
		return 0
	}
	return container.Memory(content.Size()) + 2*maxContentTypes
}

const maxContentTypes = 256 << 10

var mimeSyntax = regexp.MustCompile(`^application/[\w.+-]+$`)

// A telltale is a member that only one format has.
type telltale struct{ member, mime string }

func firstTelltale(c *container.Container, otherwise string, telltales ...telltale) string {
	for _, t := range telltales {
		if c.Has(t.member) {
			return t.mime
		}
	}
	return otherwise
}

func zipType(content *io.SectionReader) string {
	c, err := container.OpenZIP(content)
	if err != nil {
		return ZIP
	}
	// OpenDocument and EPUB say what they are.
	if declared, _ := c.Read("mimetype", 128); mimeSyntax.Match(declared) {
		return string(declared)
	}
	// Office Open XML may name its main part anything, but must declare it.
	parts, _ := c.Read("[Content_Types].xml", maxContentTypes)
	for _, mime := range []string{DOCX, PPTX, XLSX} {
		if bytes.Contains(parts, []byte(mime+".main+xml")) {
			return mime
		}
	}
	return firstTelltale(c, ZIP, telltale{"word/document.xml", DOCX}, telltale{"ppt/presentation.xml", PPTX},
		telltale{"xl/workbook.xml", XLSX}, telltale{"META-INF/MANIFEST.MF", "application/java-archive"})
}

func oleType(content *io.SectionReader) string {
	c, err := container.OpenOLE(content)
	if err != nil {
		return OLE
	}
	return firstTelltale(c, OLE, telltale{"WordDocument", DOC}, telltale{"PowerPoint Document", PPT},
		telltale{"Workbook", XLS}, telltale{"Book", XLS},
		telltale{"VisioDocument", "application/vnd.visio"}, telltale{"__properties_version1.0", "application/vnd.ms-outlook"})
}
