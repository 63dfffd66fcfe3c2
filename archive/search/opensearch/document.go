package opensearch

import (
	"encoding/hex"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/internal/words"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
)

type field string

const (
	fieldID, fieldScore, fieldKind                        field = "_id", "_score", "kind"
	fieldTitle, fieldBody, fieldURL, fieldLinks           field = "title", "body", "url", "links"
	fieldPage, fieldTarget, fieldWARC, fieldOffset        field = "page", "target", "warc", "offset"
	fieldMicros, fieldMonth, fieldCollection, fieldFormat field = "micros", "month", "collection", "format"
	fieldSite, fieldSiteNames, fieldType, fieldTypeNames  field = "site", "site_names", "type", "type_names"
)

const kindCapture, kindLink, kindSkipped, kindPlain = "capture", "link", "skipped", "plain"

// A blocklist's rule is compared with this many bytes of a key.
const longestKey = 2048

// A document is a capture, a link, or a note that a content was skipped.
type document struct {
	Kind string `json:"kind"`

	// The tokens of each field are searched, and not stored.
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	URL   string `json:"url,omitempty"`
	Links string `json:"links,omitempty"`

	Keys       []string `json:"key,omitempty"`
	Page       int64    `json:"page,omitempty"`
	Target     uint64   `json:"target,omitempty"`
	Micros     int64    `json:"micros"`
	Month      string   `json:"month,omitempty"`
	WARC       string   `json:"warc,omitempty"`
	Offset     int64    `json:"offset"`
	Site       string   `json:"site,omitempty"`
	SiteNames  []string `json:"site_names,omitempty"`
	Type       string   `json:"type,omitempty"`
	TypeNames  []string `json:"type_names,omitempty"`
	Collection string   `json:"collection,omitempty"`
	Format     string   `json:"format,omitempty"`

	// The rest is only stored. If IsCheap, Text is read again from the WARC file.
	Address    string `json:"address,omitempty"`
	Heading    string `json:"heading,omitempty"`
	Text       string `json:"text,omitempty"`
	IsCheap    bool   `json:"is_cheap,omitempty"`
	IsRendered bool   `json:"is_rendered,omitempty"`
	Problem    string `json:"problem,omitempty"`
}

func captureOf(e archive.Entry, c intake.Content) document {
	site, d := intake.SiteOf(e.URL), c.Document
	return document{
		Kind: kindCapture, Title: withOpenings(c.Title.Joined), Body: withOpenings(c.Body.Joined), URL: withOpenings(intake.TokensOf(query.URLText(e.URL)).Joined),
		Keys: []string{sortable(e.Key)}, Page: pageOf(e.Key), Target: intake.TargetOf(e.Key), Micros: e.Time.UnixMicro(), Month: e.Time.Format("200601"), WARC: e.WARC, Offset: e.Offset,
		Site: site, SiteNames: query.SiteNames(site), Type: d.MIME, TypeNames: query.TypeNames(d.MIME), Collection: e.Collection, Format: d.PUID,
		Address: e.URL, Heading: d.Title, Text: d.Text, IsCheap: d.IsCheap,
	}
}

func pageOf(key string) int64 { return int64(intake.Hash(key)>>1) | 1 }

// sortable keeps the order of bytes, which Java's strings would not.
func sortable(key string) string { return hex.EncodeToString([]byte(key[:min(len(key), longestKey)])) }

// withOpenings puts the first character of a pair in the pair's place too, so
// that one character is found without a search by prefix.
func withOpenings(joined string) string {
	var out strings.Builder
	out.Grow(len(joined))
	for token := range strings.SplitAfterSeq(joined, " ") {
		if opening := words.Opening(strings.TrimSuffix(token, " ")); opening != "" {
			out.WriteString(opening + "|")
		}
		out.WriteString(token)
	}
	return out.String()
}
