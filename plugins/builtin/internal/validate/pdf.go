package validate

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/internal/content/pdf"
)

var (
	pdfHeader  = regexp.MustCompile(`%PDF-[12]\.\d`)
	pdfTrailer = regexp.MustCompile(`startxref\s+(\d+)\s+%%EOF[\s\x00]*$`)
	pdfXRef    = regexp.MustCompile(`^\s*(xref|\d+\s+\d+\s+obj)`)
)

func (c *check) pdf(ctx context.Context) error {
	c.checks("header", "that the trailer points to a cross-reference table")
	c.skips("page contents, fonts, images and conformance to PDF/A")
	headerAt, xref, err := c.pdfFrame()
	if err != nil {
		return err
	}
	file, err := pdf.Open(ctx, c.Open(), c.meter)
	if errors.Is(err, pdf.ErrTooLarge) || errors.Is(err, pdf.ErrEncrypted) {
		c.skips("all objects: " + err.Error())
		return nil
	}
	if errors.Is(err, memory.ErrLimit) {
		return c.skipsIfLimited(err, "all objects")
	}
	const rules = "objects against the standard, by pdfcpu's relaxed rules"
	c.checks("syntax of every object", "that compressed streams inflate")
	if err != nil {
		return malformed(xref, "this table or an object that it lists cannot be read: %v", err)
	}
	if err := c.pdfObjects(ctx, file, headerAt); err != nil {
		return err
	}
	err = file.CheckObjects(ctx)
	if errors.Is(err, memory.ErrLimit) {
		return c.skipsIfLimited(err, rules)
	}
	c.checks(rules)
	if err != nil {
		c.invalid(nowhere, "%v", err)
	}
	return nil
}

// pdfFrame checks what pdfcpu would silently repair, and returns the offsets of
// the header and the last cross-reference table.
func (c *check) pdfFrame() (headerAt, xref int64, err error) {
	const reach = 1024
	read := func(offset int64) []byte {
		data, readErr := io.ReadAll(io.NewSectionReader(c.Open(), offset, reach))
		err = errors.Join(err, readErr)
		return data
	}
	header, trailer := pdfHeader.FindIndex(read(0)), pdfTrailer.FindSubmatch(read(max(0, c.Size-reach)))
	switch {
	case err != nil:
		return 0, 0, err
	case header == nil:
		return 0, 0, c.notA("PDF")
	case trailer == nil:
		return 0, 0, malformed(c.Size, "the file is cut off, or does not end with startxref and %%%%EOF")
	}
	// Offsets count from the header, even if something precedes it.
	xref, _ = strconv.ParseInt(string(trailer[1]), 10, 64)
	if xref = min(xref, c.Size) + int64(header[0]); !pdfXRef.Match(read(xref)) && err == nil {
		return 0, 0, malformed(min(xref, c.Size), "startxref points here, where there is no cross-reference table")
	}
	return int64(header[0]), xref, err
}
