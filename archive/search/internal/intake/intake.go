// Package intake decides what of a capture goes into a search index, whichever engine keeps it.
package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/internal/words"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/pronom"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Wants reports whether an entry is to be found by searching.
func Wants(e archive.Entry) bool {
	if e.Kind == archive.KindMetadata {
		return true
	}
	return e.Kind.HasPayload() && (e.Status == http.StatusOK || e.Status == http.StatusNotModified && e.Kind == archive.KindRevisit)
}

// A Fingerprint stands for a content.
type Fingerprint [12]byte

// FingerprintOf is the same for entries with the same payload.
func FingerprintOf(e archive.Entry) Fingerprint {
	identity := e.Digest
	switch {
	case e.Kind == archive.KindMetadata:
		identity = "record " + cmp.Or(e.Digest, e.ID)
	case e.Kind == archive.KindTruncated:
		identity += " truncated" // some programs give the digest of the whole
	case e.Digest == "" || warc.IsOfNothing(e.Digest):
		identity += " " + e.MIME
	}
	sum := sha256.Sum256([]byte(identity))
	return Fingerprint(sum[:])
}

// Tokens are the words of a text, each followed by a space.
type Tokens struct {
	Joined string
	Count  int
}

// TokensOf folds a text into its words.
func TokensOf(text string) Tokens {
	joined, count := words.Join(text)
	return Tokens{joined, count}
}

// Content is what was read of a capture. Its Document has no Text if that is cheap to read again.
type Content struct {
	Document    extract.Document
	Title, Body Tokens
	Links       []Link
}

// NewExtractor takes the default signatures and timeout for zero values.
func NewExtractor(a *archive.Archive, signatures []string, timeout time.Duration) (*extract.Extractor, error) {
	formats, err := pronom.Open(signatures...)
	if err != nil {
		return nil, err
	}
	extractor := extract.New(a)
	extractor.Formats, extractor.Timeout = formats, cmp.Or(timeout, extract.DefaultTimeout)
	return extractor, nil
}

// Read fails only where the machine is at fault. A fault of the capture is its Document's Problem.
func Read(ctx context.Context, extractor *extract.Extractor, targets Targets, e archive.Entry) (Content, error) {
	d, err := readDocument(ctx, extractor, e)
	if err != nil {
		return Content{}, err
	}
	c := contentOf(d)
	c.Links = targets.linksOf(e, d)
	return c, nil
}

func readDocument(ctx context.Context, extractor *extract.Extractor, e archive.Entry) (extract.Document, error) {
	if err := ctx.Err(); err != nil {
		return extract.Document{}, err
	}
	d, err := extractor.Of(ctx, e)
	if ctx.Err() != nil || errors.Is(err, extract.ErrMachine) {
		return extract.Document{}, errors.Join(ctx.Err(), err)
	}
	if err != nil {
		d = extract.Document{MIME: e.MIME, Problem: err.Error()}
	}
	return d, nil
}

func contentOf(d extract.Document) Content {
	c := Content{Document: d, Title: TokensOf(d.Title), Body: TokensOf(d.Text)}
	c.Document.Anchors = nil
	if d.IsCheap {
		c.Document.Text = ""
	}
	return c
}

// SiteOf returns a URL's host, with any port that is not the usual one.
func SiteOf(address string) string {
	if u, err := weburl.Parse(address); err == nil {
		return u.Host
	} else if u, err := url.Parse(address); err == nil {
		return strings.ToLower(u.Host)
	}
	return ""
}
