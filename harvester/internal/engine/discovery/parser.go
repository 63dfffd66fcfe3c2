// Package discovery finds the links in what was captured, and hands them to a
// router. It does not know who will fetch them, or whether anyone will.
//
// A [Parser] does the slow part, outside any update. A [Follower] routes the links, inside one.
package discovery

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/agent"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

// Links are found faster than they are queued, so long lists would pile up. Only
// one page with more than this many is in memory after parsing.
const manyLinks = 1000

// A Page is what was learnt from a response. It must be released.
type Page struct {
	Status int
	Header http.Header
	SHA256 [sha256.Size]byte
	Links  []links.Link
	Tags   robots.Tags
	// Template is zero unless the Parser wants it.
	Template links.Template
	// IsUnchanged says that an endpoint reports it as it was in an earlier harvest.
	IsUnchanged bool

	// incomplete is why links may be missing.
	incomplete     error
	setsCookie     bool
	importPrefixes []links.ImportPrefix
	// textSum is a hash of a dated page's text without its numbers. It is 0 for other pages.
	textSum uint64
	release func()
}

// Release lets another page with many links be parsed.
func (p *Page) Release() {
	if p.release != nil {
		p.release()
		p.release = nil
	}
}

// Remarks returns what the crawl log should say about the page, or "".
func (p *Page) Remarks() (remarks string) {
	if p.incomplete != nil && p.Status/100 == 2 {
		remarks = fmt.Sprintf("links may be missing: %.200s", p.incomplete.Error())
	}
	if p.Tags.General.And(p.Tags.Named).NoIndex {
		remarks = job.JoinReasons(remarks, "it says noindex")
	}
	return remarks
}

// A Parser reads pages, within a bound on memory. It may be used by many goroutines.
type Parser struct {
	// WantsTemplates is for a harvest that may use a browser.
	WantsTemplates bool

	// Both are semaphores.
	parsing, longList chan struct{}
}

// NewParser returns one that parses a page on each core.
func NewParser() *Parser {
	return &Parser{parsing: make(chan struct{}, runtime.GOMAXPROCS(0)), longList: make(chan struct{}, 1)}
}

// ParseResponse reads a response or, for a 304, the latest capture that it stands for.
func (p *Parser) ParseResponse(ctx context.Context, j *job.Job, response *fetch.Recording, latest *captures.LatestCapture) *Page {
	if response.Status == http.StatusNotModified {
		return p.parseStored(ctx, j, latest, updatedHeader(latest.Header, response.Header))
	}
	page := p.Parse(j, response.Status, response.Header, response.Body())
	page.SHA256 = response.Payload.SHA256
	page.setsCookie = response.Header.Get("Set-Cookie") != ""
	return page
}

// updatedHeader returns a stored header with the changes that a 304 has brought.
func updatedHeader(stored, notModified http.Header) http.Header {
	header := stored.Clone()
	for name, values := range notModified {
		switch {
		case name == "Link":
			header[name] = append(header[name], values...) // a 304 may lack those that go with the page's type
		case !strings.HasPrefix(name, "Content-"):
			header[name] = values
		}
	}
	return header
}

// ParseCapture reads a capture that is reused without a request.
func (p *Parser) ParseCapture(ctx context.Context, j *job.Job, latest *captures.LatestCapture) *Page {
	// An endpoint may list millions of images, whose records need not be opened.
	if j.IsListed() && !mayHaveLinks(latest.Header) {
		return &Page{Status: latest.Status, Header: latest.Header}
	}
	return p.parseStored(ctx, j, latest, latest.RecordedHeader())
}

func (p *Parser) parseStored(ctx context.Context, j *job.Job, latest *captures.LatestCapture, header http.Header) *Page {
	var body io.ReadCloser
	var openErr error
	if mayHaveLinks(header) {
		body, openErr = latest.Open(context.WithoutCancel(ctx))
	}
	if openErr != nil {
		body = nil
	}
	if body != nil {
		defer body.Close()
	}
	page := p.Parse(j, latest.Status, header, body)
	page.SHA256 = latest.SHA256
	if openErr != nil {
		page.incomplete = openErr
	}
	return page
}

// Parse reads a header and a body, which may be nil.
func (p *Parser) Parse(j *job.Job, status int, header http.Header, body io.Reader) *Page {
	document := links.Document{URL: j.Target, Status: status, Header: header, Body: body, IsSitemap: j.Sitemap, Agent: agent.Token}
	document.OneRendition = true
	document.WantsTemplate = p.WantsTemplates
	document.OnlyItem = j.IsOfRecord()
	document.ImportPrefixes = j.ImportPrefixes
	if j.Part {
		document.Page, _ = url.Parse(j.Via) // nil will do
	}
	if status/100 == 3 && header.Get("Location") != "" {
		document.Body = nil // nobody sees it
	}
	var text *textHash
	if scope.IsDated(j.Target) {
		text = newTextHash()
		document.Text = text
	}

	page := p.extract(j, document)
	if text != nil {
		page.textSum = text.sum()
	}
	// An error page has the site's menu, but its relative links lead to more errors.
	if status >= http.StatusBadRequest && !j.Seed {
		keepsEmbeds := j.LastHop() == links.Navigation
		page.Links = slices.DeleteFunc(page.Links, func(l links.Link) bool { return !keepsEmbeds || l.Kind != links.Embed })
	}
	return page
}

func (p *Parser) extract(j *job.Job, document links.Document) *Page {
	p.parsing <- struct{}{}
	defer func() { <-p.parsing }()
	found := links.Extract(document)
	if document.Body != nil && document.Status == http.StatusOK && !document.OnlyItem && isPDF(document.Header) {
		inPDF, err := linksInPDF(document)
		found.Links = append(found.Links, inPDF...)
		found.Incomplete = err
	}
	page := &Page{Status: document.Status, Header: document.Header, Links: found.Links, Tags: found.Tags, incomplete: found.Incomplete}
	page.importPrefixes = found.ImportPrefixes
	page.Template = found.Template
	// A page that leads to an endpoint would keep the semaphore for a whole pull.
	if len(page.Links) > manyLinks && !j.MayFindEndpoint {
		p.longList <- struct{}{}
		page.release = func() { <-p.longList }
	}
	return page
}
