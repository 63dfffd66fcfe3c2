package browse

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"html"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/search"
)

const (
	openSearchNamespace = "http://a9.com/-/spec/opensearch/1.1/"
	searchNamespace     = "urn:sheaf:search:1"
	rssType             = "application/rss+xml"
	descriptionType     = "application/opensearchdescription+xml"
)

type rssFeed struct {
	XMLName    xml.Name `xml:"rss"`
	Version    string   `xml:"version,attr"`
	OpenSearch string   `xml:"xmlns:opensearch,attr"`
	Sheaf      string   `xml:"xmlns:sheaf,attr"`

	Title        string    `xml:"channel>title"`
	Link         string    `xml:"channel>link"`
	Description  string    `xml:"channel>description"`
	TotalResults int       `xml:"channel>opensearch:totalResults"`
	StartIndex   int       `xml:"channel>opensearch:startIndex"`
	ItemsPerPage int       `xml:"channel>opensearch:itemsPerPage"`
	Query        rssQuery  `xml:"channel>opensearch:Query"`
	Items        []rssItem `xml:"channel>item"`
}

type rssQuery struct {
	Role        string `xml:"role,attr"`
	SearchTerms string `xml:"searchTerms,attr"`
}

type rssItem struct {
	Title string `xml:"title"`
	Link  string `xml:"link"`
	GUID  string `xml:"guid"`
	// Description is HTML, as RSS has it.
	Description string `xml:"description"`
	Date        string `xml:"pubDate"`

	URL           string   `xml:"sheaf:url"`
	Timestamp     string   `xml:"sheaf:timestamp"`
	Site          string   `xml:"sheaf:site"`
	Type          string   `xml:"sheaf:type"`
	Collection    string   `xml:"sheaf:collection"`
	WARC          string   `xml:"sheaf:warc"`
	Offset        int64    `xml:"sheaf:offset"`
	OtherVersions int      `xml:"sheaf:otherVersions"`
	MoreFromSite  int      `xml:"sheaf:moreFromSite"`
	Score         float64  `xml:"sheaf:score"`
	Explanation   []string `xml:"sheaf:explanation"`
}

func (v *visit) openSearch() error {
	request, results, err := v.runSearch()
	if err != nil {
		return asRefusal(err)
	}
	feed := rssFeed{
		Version: "2.0", OpenSearch: openSearchNamespace, Sheaf: searchNamespace,
		Title: "Web archive: " + request.Query, Link: v.origin.String() + "/search?" + v.r.URL.Query().Encode(), Description: "Captures that match the search",
		TotalResults: results.Total, StartIndex: request.Start, ItemsPerPage: cmp.Or(request.Count, search.DefaultCount), Query: rssQuery{"request", request.Query},
	}
	for _, h := range results.Hits {
		link := v.origin.String() + "/web/" + replayPath(h) + h.Route
		item := rssItem{
			Title: cmp.Or(h.Title, h.URL), Link: link, GUID: link, Description: markedHTML(h.Fragments), Date: h.Time.Format(time.RFC1123Z),
			URL: h.URL, Timestamp: h.Timestamp, Site: h.Site, Type: h.Type, Collection: h.Collection, WARC: h.WARC, Offset: h.Offset,
			OtherVersions: h.OtherVersions, MoreFromSite: h.MoreFromSite, Score: h.Score,
		}
		for _, reason := range h.Explanation {
			item.Explanation = append(item.Explanation, reason.String())
		}
		feed.Items = append(feed.Items, item)
	}
	return writeXML(v, rssType, feed)
}

func markedHTML(fragments []search.Fragment) string {
	var out strings.Builder
	for _, f := range fragments {
		if f.Match {
			fmt.Fprintf(&out, "<b>%s</b>", html.EscapeString(f.Text))
		} else {
			out.WriteString(html.EscapeString(f.Text))
		}
	}
	return out.String()
}

type searchDescription struct {
	XMLName     xml.Name `xml:"http://a9.com/-/spec/opensearch/1.1/ OpenSearchDescription"`
	ShortName   string
	Description string
	URLs        []searchTemplate `xml:"Url"`
}

type searchTemplate struct {
	Type        string `xml:"type,attr"`
	IndexOffset int    `xml:"indexOffset,attr"`
	Template    string `xml:"template,attr"`
}

func (v *visit) openSearchDescription() error {
	const parameters = "?q={searchTerms}&start={startIndex?}&count={count?}"
	return writeXML(v, descriptionType, searchDescription{ShortName: "Web archive", Description: "Full-text search of archived websites", URLs: []searchTemplate{
		{Type: "text/html", Template: v.origin.String() + "/search" + parameters}, {Type: rssType, Template: v.origin.String() + "/opensearch" + parameters},
	}})
}

func writeXML[T rssFeed | searchDescription](v *visit, contentType string, document T) error {
	text, err := xml.MarshalIndent(document, "", " ")
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	_, _ = fmt.Fprintf(v.w, "%s%s\n", xml.Header, text) // the client has gone
	return nil
}
