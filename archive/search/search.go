// Package search finds captures by their text, their URLs and the links to them.
//
// An [Index] lives in the archive's folder, holds nothing that the WARC files do
// not, and is searchable while [Index.Update] adds to it. Titles and snippets are
// plain text from strangers: escape them.
package search

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/query"
)

// An Engine answers searches.
type Engine interface {
	// Search gives a *RequestError for a malformed request.
	Search(ctx context.Context, r Request) (*Results, error)
	// Skipped yields the first capture of each content whose text is not all indexed.
	Skipped(ctx context.Context) iter.Seq2[Skipped, error]
}

// The number of hits in one answer.
const (
	DefaultCount = 10
	MaxCount     = 1000
)

// DedupField is what makes hits duplicates of each other.
type DedupField string

// The fields. With DedupSite, a URL is still shown only once.
const (
	DedupURL  DedupField = "url"
	DedupSite DedupField = "site"
	// DedupNone shows every version.
	DedupNone DedupField = "none"
)

// A Request needs only its Query. It then gets one hit for each URL by relevance
// or, if the query says sort:date, every version from the earliest on. DedupNone
// likewise implies the order of date.
type Request struct {
	Query string
	// Start is the number of hits to pass over.
	Start, Count int
	DedupField   DedupField
	// HitsPerDup is how many duplicates are shown. The default is 1.
	HitsPerDup int
	Reverse    bool
	// Closed adds to the archive's own closures. Closed captures are in no hit, total or
	// facet, and the text of their links finds nothing.
	Closed *access.Rules
}

// Results are one page of hits.
type Results struct {
	// Total counts the hits of all pages, and Captures their versions too.
	Total    int    `json:"total"`
	Captures int    `json:"captures"`
	Hits     []Hit  `json:"hits"`
	Facets   Facets `json:"facets"`

	// Partial says that the index is known to lack some of the archive.
	Partial bool `json:"partial"`

	// These are as the request turned out.
	DedupField DedupField `json:"dedup_field"`
	ByDate     bool       `json:"by_date"`
	Reverse    bool       `json:"reverse"`
}

// A Hit is one capture.
type Hit struct {
	URL       string    `json:"url"`
	Timestamp string    `json:"timestamp"`
	Time      time.Time `json:"time"`
	Title     string    `json:"title"`
	// Route is the fragment, such as #/tides, under which an application shows what was found.
	Route string `json:"route,omitempty"`
	// Snippet is the Fragments put together.
	Snippet    string     `json:"snippet"`
	Fragments  []Fragment `json:"fragments"`
	Collection string     `json:"collection"`
	// WARC is the file's path under the archive's folder warcs.
	WARC   string `json:"warc"`
	Offset int64  `json:"offset"`
	Site   string `json:"site"`
	Type   string `json:"type"`
	Format string `json:"format,omitempty"`
	// OtherVersions counts the URL's other matching captures, and MoreFromSite the
	// site's other matching URLs.
	OtherVersions int `json:"other_versions"`
	MoreFromSite  int `json:"more_from_site"`
	// Score is the sum of the Explanation's values.
	Score       float64  `json:"score"`
	Explanation []Reason `json:"explanation"`
}

// A Fragment is a part of a snippet.
type Fragment struct {
	Text  string `json:"text"`
	Match bool   `json:"match,omitempty"`
}

// A Reason is what one term in one field adds to a score: the product of Weight,
// Rarity and Frequency.
type Reason struct {
	Term  string `json:"term"`
	Field string `json:"field"`
	// Count is how often the term is there, up to 255.
	Count  int     `json:"count"`
	Weight float64 `json:"weight"`
	Rarity float64 `json:"rarity"`
	// Frequency grows ever more slowly with Count, and falls with the field's length.
	Frequency float64 `json:"frequency"`
	Value     float64 `json:"value"`
}

func (r Reason) String() string {
	return fmt.Sprintf("%.2f for %s, %d in %s: weight %g × rarity %.2f × frequency %.2f", r.Value, r.Term, r.Count, r.Field, r.Weight, r.Rarity, r.Frequency)
}

// Facets count the matching captures. Years and Months are in order and complete;
// the others have the largest few.
type Facets struct {
	Sites       []Count `json:"sites"`
	Types       []Count `json:"types"`
	Collections []Count `json:"collections"`
	Years       []Count `json:"years"`
	// Months are written YYYYMM.
	Months []Count `json:"months"`
}

// Count is one value of a facet.
type Count struct {
	Value    string `json:"value"`
	Captures int    `json:"captures"`
}

// A RequestError says what to mend. The fault is Query[Start:End], which is empty
// if it lies elsewhere in the request.
type RequestError struct {
	Query      string
	Start, End int
	Message    string
}

func (e *RequestError) Error() string {
	if strings.TrimSpace(e.Query[e.Start:e.End]) == "" {
		return e.Message
	}
	return fmt.Sprintf("at character %d of the query, %s: %s", len([]rune(e.Query[:e.Start]))+1, e.Query[e.Start:e.End], e.Message)
}

// Validate explains what is wrong with a request, without looking at an archive.
func (r Request) Validate() error {
	_, err := r.plan()
	return err
}

// Settle fills in a request's defaults for an Engine, and says whether its hits go by date.
func (r Request) Settle() (settled Request, byDate bool, err error) {
	p, err := r.plan()
	return p.Request, p.byDate, err
}

// A plan is a request with its query parsed and its defaults filled in.
type plan struct {
	Request
	parsed query.Query
	byDate bool
}

func (r Request) plan() (plan, error) {
	parsed, fault := query.Parse(r.Query)
	switch {
	case fault != nil:
		return plan{}, &RequestError{Query: r.Query, Start: fault.Start, End: fault.End, Message: fault.Message}
	case r.Start < 0 || r.Count < 0 || r.Count > MaxCount || r.HitsPerDup < 0:
		return plan{}, &RequestError{Message: fmt.Sprintf("a page has 1 to %d hits, and no number may be negative", MaxCount)}
	case r.DedupField == "exacturl": // as NutchWAX called it
		r.DedupField = DedupURL
	case r.DedupField == "" && r.HitsPerDup == 0 && parsed.Order == query.ByDate:
		r.DedupField = DedupNone
	case r.DedupField != "" && r.DedupField != DedupURL && r.DedupField != DedupSite && r.DedupField != DedupNone:
		return plan{}, &RequestError{Message: fmt.Sprintf("duplicates cannot be grouped by %q; use url, site or none", r.DedupField)}
	}
	r.DedupField, r.HitsPerDup, r.Count = cmp.Or(r.DedupField, DedupURL), cmp.Or(r.HitsPerDup, 1), cmp.Or(r.Count, DefaultCount)
	r.Reverse = r.Reverse != parsed.Reverse
	return plan{r, parsed, parsed.Order == query.ByDate || parsed.Order == "" && r.DedupField == DedupNone}, nil
}
