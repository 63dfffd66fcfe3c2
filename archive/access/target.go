package access

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// Scope says how much a Target takes in.
type Scope string

// The scopes.
const (
	// ScopePrefix takes every URL that begins like the target's.
	ScopePrefix Scope = "prefix"
	// ScopeExact takes one page. A folder and its index page count as one.
	ScopeExact Scope = "exact"
	// ScopeDomain takes a host with its subdomains and other ports.
	ScopeDomain Scope = "domain"
)

// A Target is what a closure is about.
type Target struct {
	URL   string `json:"url"`
	Scope Scope  `json:"scope"`
	// Link is the replay link from which URL was taken, if any. That is closed too,
	// since an archive may hold captures of another archive.
	Link string `json:"link,omitempty"`
}

// String returns the target as it can be typed.
func (t Target) String() string {
	if t.Scope != ScopeDomain {
		return t.URL
	}
	_, host, _ := strings.Cut(t.URL, "://")
	return "*." + strings.TrimSuffix(host, "/")
}

// isNamedBy reports whether typed, which has no ScopeExact, is a spelling of t.
func (t Target) isNamedBy(typed Target) bool {
	if t.Scope == ScopeExact {
		return typed.Scope != ScopeDomain && surt.Key(t.URL) == surt.Key(typed.URL)
	}
	return t.Scope == typed.Scope && surt.Prefix(t.URL) == surt.Prefix(typed.URL)
}

// spans returns the target's keys, in order and without overlaps.
func (t Target) spans() []surt.Span {
	if t.Scope == ScopeDomain {
		return surt.Domain(t.URL)
	}
	var spans []surt.Span
	for _, address := range t.spellings() {
		if t.Scope != ScopeExact {
			spans = append(spans, surt.Below(address)...)
		}
		// A prefix that ends in ? is about the page's queries alone.
		if t.Scope == ScopeExact || !strings.HasSuffix(address, "?") {
			spans = append(spans, pageSpans(address)...)
		}
		// Punctuation at the end may be that of the sentence from which it was copied.
		if bare := strings.TrimRight(address, `.:!')]`); bare != address {
			spans = append(spans, pageSpans(bare)...)
		}
	}
	return merged(spans)
}

// spellings has the URL with its accents both composed and not, which look the same.
func (t Target) spellings() []string {
	plain := unescapeLetters(t.URL)
	spellings := []string{t.URL, norm.NFC.String(plain), norm.NFD.String(plain)}
	if t.Link != "" {
		spellings = append(spellings, t.Link)
	}
	return spellings
}

// pageSpans has the keys under which replay finds one page.
func pageSpans(address string) []surt.Span {
	spans := []surt.Span{surt.Only(surt.Key(address))}
	if strings.Contains(address, "?") {
		return spans
	}
	indexPages := []string{"index.html", "index.htm"}
	nameStart := strings.LastIndexByte(address, '/') + 1
	if slices.Contains(indexPages, strings.ToLower(address[nameStart:])) {
		return append(spans, surt.Only(surt.Key(address[:nameStart])))
	}
	for _, name := range indexPages {
		spans = append(spans, surt.Only(surt.Key(strings.TrimSuffix(address, "/")+"/"+name)))
	}
	return spans
}

func merged(spans []surt.Span) []surt.Span {
	slices.SortFunc(spans, func(a, b surt.Span) int { return strings.Compare(a.First, b.First) })
	var apart []surt.Span
	for _, span := range spans {
		last := len(apart) - 1
		if last >= 0 && span.First < apart[last].End {
			apart[last].End = max(apart[last].End, span.End)
		} else {
			apart = append(apart, span)
		}
	}
	return apart
}
