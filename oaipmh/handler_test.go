package oaipmh_test

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func numbersIn(reply string) string {
	return strings.Join(submatches(`<identifier>oai:x:(\d)`, reply), "")
}

func tokenIn(reply string) string {
	return strings.Join(submatches(`<resumptionToken[^>]*>([^<]*)`, reply), "")
}

func TestWrongRequestsGetTheProtocolsError(t *testing.T) {
	const list = "verb=ListRecords&metadataPrefix=oai_dc"
	server := newShelf().serve(t)
	token := tokenIn(testkit.Get(t, server.URL+"?"+list).Body)
	tests := []struct{ name, query, want string }{
		{"no verb", "", "badVerb"},
		{"unknown verb", "verb=identify", "badVerb"},
		{"repeated verb", "verb=Identify&verb=Identify", "badVerb"},
		{"unknown argument", "verb=Identify&x%03%3C=1", "badArgument"},
		{"another verb's argument", "verb=ListSets&set=mime", "badArgument"},
		{"repeated argument", list + "&set=a&set=a", "badArgument"},
		{"From beside from", list + "&From=2016-08-20&from=2016-08-20", "badArgument"},
		{"Until is not forgiven", list + "&Until=2016-08-20", "badArgument"},
		{"empty argument", list + "&set=", "badArgument"},
		{"broken escape", list + "&set=%zz", "badArgument"},
		{"no format", "verb=ListRecords", "badArgument"},
		{"no identifier", "verb=GetRecord&metadataPrefix=oai_dc", "badArgument"},
		{"impossible format", "verb=ListRecords&metadataPrefix=a%20b", "badArgument"},
		{"impossible set", list + "&set=a::b", "badArgument"},
		{"mixed granularity", list + "&from=2016-08-20&until=2016-08-21T00:00:00Z", "badArgument"},
		{"from after until", list + "&from=2016-08-21&until=2016-08-20", "badArgument"},
		{"no such day", list + "&from=2016-02-30", "badArgument"},
		{"year zero", list + "&from=0000-01-01", "badArgument"},
		{"an offset", list + "&from=2016-08-20T00:00:00%2B01:00", "badArgument"},
		{"a fraction", list + "&from=2016-08-20T00:00:00.5Z", "badArgument"},
		{"token with a filter", "verb=ListRecords&set=mime&resumptionToken=" + token, "badArgument"},
		{"made-up token", "verb=ListRecords&resumptionToken=%22%3C%ff", "badResumptionToken"},
		{"cut token", "verb=ListRecords&resumptionToken=" + token[:len(token)-4], "badResumptionToken"},
		{"another verb's token", "verb=ListSets&resumptionToken=" + token, "badResumptionToken"},
		{"unknown format", "verb=ListIdentifiers&metadataPrefix=marc", "cannotDisseminateFormat"},
		{"unknown format of a record", "verb=GetRecord&identifier=oai:x:1&metadataPrefix=marc", "cannotDisseminateFormat"},
		{"unknown record", "verb=GetRecord&identifier=oai:x:9&metadataPrefix=oai_dc", "idDoesNotExist"},
		{"identifier that is no URI", "verb=ListMetadataFormats&identifier=%25z%22%20%23%23", "idDoesNotExist"},
		{"item without formats", "verb=ListMetadataFormats&identifier=oai:x:bare", "noMetadataFormats"},
		{"unknown set", list + "&set=maps", "noRecordsMatch"},
		{"the earliest day there is", list + "&until=0001-01-01", "noRecordsMatch"},
	}
	replies := testkit.Files{}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			reply := testkit.Get(t, server.URL+"?"+tt.query)
			replies[tt.name] = reply.Body
			if got := submatches(`<error code="(\w+)"`, reply.Body); reply.Status != http.StatusOK || len(got) != 1 || got[0] != tt.want {
				t.Errorf("%q: HTTP %d with %v, want 200 with %s", tt.query, reply.Status, got, tt.want)
			}
			if echoed, mayEcho := strings.Contains(reply.Body, "<request verb="), tt.want != "badVerb" && tt.want != "badArgument"; echoed != mayEcho {
				t.Errorf("%q: arguments echoed: %t, want %t", tt.query, echoed, mayEcho)
			}
		})
	}
	t.Run("valid XML", func(t *testing.T) { testkit.ValidateXML(t, replies) })
}

func TestRepositoryWithoutSetsOrSeconds(t *testing.T) {
	s := newShelf()
	s.sets = nil
	server := httptest.NewServer(&oaipmh.Handler{Repository: s, Granularity: oaipmh.Days})
	defer server.Close()
	for query, want := range map[string]string{
		"verb=ListSets": `code="noSetHierarchy"`,
		"verb=ListRecords&metadataPrefix=oai_dc&set=mime":                  `code="noSetHierarchy"`,
		"verb=ListRecords&metadataPrefix=oai_dc&from=2016-08-20T00:00:00Z": `code="badArgument"`,
		"verb=ListIdentifiers&metadataPrefix=oai_dc":                       "<datestamp>2016-08-19</datestamp>",
		"verb=Identify": "<granularity>YYYY-MM-DD</granularity>",
	} {
		if got := testkit.Get(t, server.URL+"?"+query).Body; !strings.Contains(got, want) {
			t.Errorf("%s: no %s in\n%s", query, want, got)
		}
	}
}

func TestListsSelectAndPage(t *testing.T) {
	server := newShelf().serve(t)
	for _, tt := range []struct{ name, filter, want string }{
		{"everything", "", "12|34"},
		{"a set holds through its token", "&set=mime:image", "13|4"},
		{"dates hold through the token", "&until=2016-08-20", "12|3"},
		{"one whole day", "&from=2016-08-20&until=2016-08-20", "23"},
		{"one second", "&from=2016-08-20T23:59:59Z&until=2016-08-20T23:59:59Z", "3"},
		{"before the earliest", "&from=1900-01-01", "12|34"},
		{"the paper's spelling", "&From=2016-08-21", "4"},
	} {
		for _, verb := range []string{"ListRecords", "ListIdentifiers"} {
			t.Run(tt.name+"/"+verb, func(t *testing.T) {
				reply := testkit.Get(t, server.URL+"?verb="+verb+"&metadataPrefix=oai_dc"+tt.filter).Body
				got := numbersIn(reply)
				if token := tokenIn(reply); token != "" {
					got += "|" + numbersIn(testkit.Get(t, server.URL+"?verb="+verb+"&resumptionToken="+token).Body)
				} else if strings.Contains(reply, "resumptionToken") {
					t.Errorf("a list of one page has a resumptionToken:\n%s", reply)
				}
				if got != tt.want {
					t.Errorf("%q: pages %s, want %s", tt.filter, got, tt.want)
				}
			})
		}
	}
	if reply := testkit.Get(t, server.URL+"?verb=ListRecords&metadataPrefix=oai_dc&From=2008-03-13").Body; !strings.Contains(reply, ` from="2008-03-13"`) {
		t.Errorf("From is not echoed as from:\n%s", reply)
	}
}

func TestTokensAreStatelessAndCounted(t *testing.T) {
	first := testkit.Get(t, newShelf().serve(t).URL+"?verb=ListRecords&metadataPrefix=oai_dc").Body
	if !regexp.MustCompile(`<resumptionToken completeListSize="4" cursor="0">[\w-]+</`).MatchString(first) {
		t.Fatalf("page one has no counted, URL-safe token:\n%s", first)
	}
	other := newShelf().serve(t)
	for range 2 {
		last := testkit.Get(t, other.URL+"?verb=ListRecords&resumptionToken="+tokenIn(first)).Body
		if numbersIn(last) != "34" || !strings.Contains(last, `<resumptionToken completeListSize="4" cursor="2"></resumptionToken>`) {
			t.Errorf("page two should have records 3 and 4 and an empty token:\n%s", last)
		}
	}
}

func TestManySetsComeInPages(t *testing.T) {
	s := newShelf()
	for i := range 2000 {
		s.sets = append(s.sets, oaipmh.Set{Spec: fmt.Sprint("s", i), Name: "x"})
	}
	server := s.serve(t)
	sets, err := (&oaipmh.Client{BaseURL: server.URL}).Sets(t.Context())
	if err != nil || len(sets) != 2002 || sets[2001].Spec != "s1999" || tokenIn(testkit.Get(t, server.URL+"?verb=ListSets").Body) == "" {
		t.Errorf("got %d sets and %v, want 2002 through tokens", len(sets), err)
	}
}

func TestEveryVerbAnswersByGetAndPost(t *testing.T) {
	server, replies := newShelf().serve(t), testkit.Files{}
	undated := regexp.MustCompile(`<responseDate>[^<]*`)
	for _, query := range []string{
		"verb=Identify", "verb=ListMetadataFormats", "verb=ListSets", "verb=ListIdentifiers&metadataPrefix=oai_dc",
		"verb=ListRecords&metadataPrefix=oai_dc", "verb=GetRecord&metadataPrefix=oai_dc&identifier=oai%3Ax%3A3",
	} {
		get, post := testkit.Get(t, server.URL+"?"+query), httptest.NewRecorder()
		server.Config.Handler.ServeHTTP(post, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(query)))
		if strings.Contains(get.Body, "<error") || !strings.HasPrefix(get.Header.Get("Content-Type"), "text/xml") ||
			undated.ReplaceAllString(get.Body, "") != undated.ReplaceAllString(post.Body.String(), "") {
			t.Errorf("%s: GET gives\n%s\nand POST\n%s", query, get.Body, post.Body)
		}
		replies[query] = get.Body
	}
	put := httptest.NewRecorder()
	if server.Config.Handler.ServeHTTP(put, httptest.NewRequestWithContext(t.Context(), http.MethodPut, "/?verb=Identify", nil)); put.Code != http.StatusMethodNotAllowed {
		t.Errorf("PUT: status %d, want 405", put.Code)
	}
	testkit.ValidateXML(t, replies)
}

func TestCompressionOnlyWhenAsked(t *testing.T) {
	server := newShelf().serve(t)
	for accept, want := range map[string]string{
		"": "", "br": "", "gzip;q=0, identity": "", "identity, gzip;q=0.5": "",
		"GZIP": "gzip", "*": "gzip", "deflate, gzip": "gzip", "gzip;q=0.2, deflate": "deflate",
	} {
		reply := testkit.Get(t, server.URL+"?verb=Identify", "Accept-Encoding", accept)
		var body io.Reader = strings.NewReader(reply.Body)
		var err error
		switch got := reply.Header.Get("Content-Encoding"); {
		case got != want:
			t.Fatalf("Accept-Encoding %q: got %q, want %q", accept, got, want)
		case got == "gzip":
			body, err = gzip.NewReader(body)
		case got == "deflate":
			body, err = zlib.NewReader(body)
		}
		testkit.Must(t, err)
		if text, err := io.ReadAll(body); err != nil || !strings.HasSuffix(string(text), "</OAI-PMH>\n") {
			t.Errorf("Accept-Encoding %q: read %q and %v", accept, text, err)
		}
	}
}

func TestRepositoryFailuresNeverLookLikeAList(t *testing.T) {
	failAt := func(identifier string, err error) string {
		s := newShelf()
		s.fail = func(h oaipmh.Header) error {
			if h.Identifier == identifier {
				return err
			}
			return nil
		}
		return s.serve(t).URL
	}
	const list = "?verb=ListRecords&metadataPrefix=oai_dc"
	busy := testkit.Get(t, failAt("oai:x:1", &oaipmh.UnavailableError{Reason: "wait", RetryAfter: 1500 * time.Millisecond})+list)
	if busy.Status != http.StatusServiceUnavailable || busy.Header.Get("Retry-After") != "2" {
		t.Errorf("unavailable: got %+v, want 503 with Retry-After 2", busy)
	}
	if broken := testkit.Get(t, failAt("oai:x:1", errors.New("secret"))+list); broken.Status != http.StatusInternalServerError || strings.Contains(broken.Body, "secret") {
		t.Errorf("failure: got %+v, want 500 without the cause", broken)
	}
	client := &oaipmh.Client{BaseURL: failAt("oai:x:2", errors.New("disk"))}
	if _, err := client.ListRecords(oaipmh.Query{Prefix: "oai_dc"}).NextPage(t.Context(), ignore); err == nil {
		t.Error("a page that failed halfway was read without an error")
	}
}
