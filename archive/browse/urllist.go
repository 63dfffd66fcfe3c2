package browse

import (
	"net/http"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

const listedURLs = 1000

type urlsPage struct {
	Prefix string
	URLs   []listedURL
	More   bool
}

type listedURL struct {
	captures.URLSummary
	Address string
}

// urls lists the first URLs that begin with a prefix.
func (v *visit) urls(prefix *url.URL) error {
	summaries, err := v.finder.List(prefix.String(), archive.MatchPrefix).URLs(v.ctx, listedURLs+1)
	if err != nil {
		return err
	}
	p := urlsPage{Prefix: prefix.String(), More: len(summaries) > listedURLs}
	for _, summary := range summaries[:min(len(summaries), listedURLs)] {
		p.URLs = append(p.URLs, listedURL{summary, addressOf(archive.Entry{URL: summary.URL})})
	}
	return render(v, http.StatusOK, "urls", p)
}
