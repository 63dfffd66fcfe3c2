package discovery

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/internal/content/pdf"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// What one PDF may take: its bytes, and its parsed objects.
const (
	maxPDFSize   = 32 << 20
	maxPDFMemory = 32 << 20
)

func isPDF(header http.Header) bool {
	return format.Canonical(format.Essence(header.Get("Content-Type"))) == "application/pdf"
}

// mayHaveLinks reports whether a body is worth opening.
func mayHaveLinks(header http.Header) bool {
	return isPDF(header) || links.MayHaveLinks(header.Get("Content-Type"))
}

// linksInPDF returns those that it could find, and why there may be more.
func linksInPDF(document links.Document) (found []links.Link, incomplete error) {
	// Or one file that trips the parser would end the crawl at each attempt to resume.
	defer func() {
		if cause := recover(); cause != nil {
			incomplete = fmt.Errorf("its parser crashed: %v", cause)
		}
	}()
	body, err := contentcoding.Decode(document.Body, document.Header.Values("Content-Encoding"))
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(body, maxPDFSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxPDFSize {
		return nil, fmt.Errorf("a PDF over %d MiB is not searched for links", maxPDFSize>>20)
	}
	if !bytes.Contains(content, []byte("/URI")) && !bytes.Contains(content, []byte("/ObjStm")) {
		return nil, nil // it has no link, and no compressed objects that could hide one
	}

	file := io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
	targets, err := pdf.ReadLinks(context.Background(), file, memory.NewMeter(maxPDFMemory))
	for _, target := range targets {
		if u, err := weburl.Resolve(document.URL, target); err == nil {
			found = append(found, links.Link{URL: u, Kind: links.Navigation})
		}
	}
	return found, err
}
