package browse

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/archive/search"
)

const listedSkips = 1000

func (v *visit) engine() (search.Engine, error) {
	if v.options.Search == nil {
		return nil, refusal{http.StatusServiceUnavailable, "This archive has no search index that can be used. The server's log says why."}
	}
	return v.options.Search, nil
}

// searchRequest reads the parameters, which also go by NutchWAX's names.
func (v *visit) searchRequest() (r search.Request, err error) {
	parameters := v.r.URL.Query()
	r = search.Request{
		Query: cmp.Or(parameters.Get("q"), parameters.Get("query")), DedupField: search.DedupField(parameters.Get("dedupField")),
		Reverse: parameters.Get("reverse") == "true", Closed: v.finder.Closed,
	}
	if name := parameters.Get("collection"); name != "" {
		r.Query = strings.TrimSpace(r.Query + " " + query.Filter(query.Collection, name))
	}
	if order := parameters.Get("sort"); order != "" {
		r.Query += " sort:" + order
	}
	for _, p := range []struct {
		name string
		into *int
	}{{"start", &r.Start}, {"hitsPerPage", &r.Count}, {"count", &r.Count}, {"hitsPerDup", &r.HitsPerDup}} {
		if parameters.Get(p.name) != "" {
			if *p.into, err = number(parameters, p.name); err != nil {
				return r, err
			}
		}
	}
	if parameters.Get("hitsPerDup") == "0" {
		r.DedupField = search.DedupNone
	}
	return r, nil
}

func (v *visit) runSearch() (search.Request, *search.Results, error) {
	engine, err := v.engine()
	if err != nil {
		return search.Request{}, nil, err
	}
	r, err := v.searchRequest()
	if err != nil {
		return r, nil, err
	}
	results, err := engine.Search(v.ctx, r)
	return r, results, err
}

// asRefusal is for programs, which get a malformed query's message as text.
func asRefusal(err error) error {
	if fault, isMalformed := errors.AsType[*search.RequestError](err); isMalformed {
		return badRequest("%s", fault)
	}
	return err
}

type searchPage struct {
	Query string
	Fault *queryFault
	*search.Results
	Start          int
	Chart          chart
	FacetLists     []facetList
	Previous, Next string
	parameters     url.Values
}

// A queryFault has the query in three parts.
type queryFault struct{ Before, At, After, Message string }

type facetList struct {
	Name   string
	Values []facetValue
}

type facetValue struct {
	search.Count
	Label, Link string
}

func (v *visit) search() error {
	p := searchPage{parameters: v.r.URL.Query()}
	wantsJSON := cmp.Or(p.parameters.Get("output"), p.parameters.Get("format")) == "json"
	if strings.TrimSpace(p.parameters.Get("q")+p.parameters.Get("query")+p.parameters.Get("collection")) == "" && !wantsJSON {
		return render(v, http.StatusOK, "search", p)
	}
	request, results, err := v.runSearch()
	if wantsJSON && err == nil {
		v.w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(v.w).Encode(results) // the client has gone
		return nil
	}
	p.Query, p.Start, p.Results = request.Query, request.Start, results
	if fault, isMalformed := errors.AsType[*search.RequestError](err); isMalformed && !wantsJSON {
		p.Fault = &queryFault{fault.Query[:fault.Start], fault.Query[fault.Start:fault.End], fault.Query[fault.End:], fault.Message}
		return render(v, http.StatusBadRequest, "search", p)
	} else if err != nil {
		return asRefusal(err)
	}
	p.addNavigation(cmp.Or(request.Count, search.DefaultCount))
	return render(v, http.StatusOK, "search", p)
}

func (p *searchPage) addNavigation(count int) {
	if p.Start > 0 {
		p.Previous = p.With("start", strconv.Itoa(max(0, p.Start-count)))
	}
	if p.Start+count < p.Total {
		p.Next = p.With("start", strconv.Itoa(p.Start+count))
	}
	for _, facet := range []struct {
		name   string
		field  query.Field
		counts []search.Count
	}{{"Site", query.Site, p.Facets.Sites}, {"Type", query.Type, p.Facets.Types}, {"Year", query.Date, p.Facets.Years}, {"Collection", query.Collection, p.Facets.Collections}} {
		list := facetList{Name: facet.name}
		for _, c := range facet.counts {
			value := facetValue{c, c.Value, p.Narrowed(string(facet.field), c.Value)}
			if facet.field == query.Type && len(c.Value) > 24 {
				value.Label = query.ShortType(c.Value)
			}
			list.Values = append(list.Values, value)
		}
		p.FacetLists = append(p.FacetLists, list)
	}
	var counts []timeCount
	for _, month := range p.Facets.Months {
		if start, err := time.Parse("200601", month.Value); err == nil {
			counts = append(counts, timeCount{start, month.Captures})
		}
	}
	p.Chart = chartOf(counts, func(digits string) string { return p.Narrowed(string(query.Date), digits) })
}

// With returns this search from its first hit on, with some parameters changed.
// They come as names and values in turn, and an empty value removes one.
func (p searchPage) With(changes ...string) string {
	parameters := maps.Clone(p.parameters)
	parameters.Set("q", p.Query)
	for _, name := range []string{"start", "query", "sort", "collection"} {
		parameters.Del(name)
	}
	for i := 0; i+1 < len(changes); i += 2 {
		if parameters.Set(changes[i], changes[i+1]); changes[i+1] == "" {
			parameters.Del(changes[i])
		}
	}
	return "/search?" + parameters.Encode()
}

func (p searchPage) adding(field, value string) string {
	term := query.Filter(query.Field(field), value)
	if strings.Contains(" "+p.Query+" ", " "+term+" ") {
		return p.Query
	}
	return p.Query + " " + term
}

// Narrowed returns this search with one more filter.
func (p searchPage) Narrowed(field, value string) string { return p.With("q", p.adding(field, value)) }

// FromSite returns this search within a site, with one hit for each URL.
func (p searchPage) FromSite(site string) string {
	return p.With("q", p.adding(string(query.Site), site), "dedupField", "", "hitsPerDup", "")
}

// Versions returns this search within a URL, with every version.
func (p searchPage) Versions(address string) string {
	return p.With("q", p.adding(string(query.ExactURL), strings.ReplaceAll(address, `"`, "%22")), "dedupField", "", "hitsPerDup", "0")
}

// Reversed returns this search in the other order.
func (p searchPage) Reversed() string {
	if p.parameters.Get("reverse") == "true" {
		return p.With("reverse", "")
	}
	return p.With("reverse", "true")
}

// Feed returns this search as RSS.
func (p searchPage) Feed() string { return "/open" + strings.TrimPrefix(p.With(), "/") }

// replayPath is exact to the microsecond where the URL has other versions.
func replayPath(h search.Hit) string {
	stamp := h.Timestamp
	if h.OtherVersions > 0 && h.Time.Nanosecond() > 0 {
		stamp = timestamp.Precise(h.Time)
	}
	return stamp + "/" + addressOf(archive.Entry{URL: h.URL})
}

type skippedPage struct {
	Skipped []search.Skipped
	More    bool
}

func (v *visit) skipped() error {
	engine, err := v.engine()
	if err != nil {
		return err
	}
	var p skippedPage
	for s, err := range engine.Skipped(v.ctx) {
		if err != nil {
			return err
		} else if p.More = len(p.Skipped) == listedSkips; p.More {
			break
		} else if !v.explainer.isClosed(s.URL, s.Time) {
			p.Skipped = append(p.Skipped, s)
		}
	}
	return render(v, http.StatusOK, "skipped", p)
}
