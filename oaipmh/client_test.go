package oaipmh_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func ignore(*oaipmh.Received) error { return nil }

// script answers requests in turn, a byte at a time, and keeps their queries.
type script struct {
	replies []testkit.Reply
	queries []string
}

func (s *script) Do(req *http.Request) (*http.Response, error) {
	s.queries = append(s.queries, req.URL.RawQuery)
	reply := s.replies[min(len(s.queries), len(s.replies))-1]
	body := io.NopCloser(iotest.OneByteReader(strings.NewReader(reply.Body)))
	return &http.Response{StatusCode: max(reply.Status, http.StatusOK), Header: reply.Header, Body: body}, nil
}

func scripted(replies ...testkit.Reply) (*oaipmh.Client, *script) {
	s := &script{replies: replies}
	return &oaipmh.Client{BaseURL: "http://repo.test/oai", HTTP: s}, s
}

func envelope(inside string) testkit.Reply {
	return testkit.Reply{Body: `<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/" xmlns:x="urn:x">` +
		`<responseDate>2020-01-02T08:49:05+05:45</responseDate><request/>` + inside + `</OAI-PMH>`}
}

func page(metadata, token string) testkit.Reply {
	return envelope(`<ListRecords><record><header><identifier>a</identifier><datestamp>2020-01-01</datestamp></header>` +
		metadata + `</record>` + token + `</ListRecords>`)
}

func TestListsFollowTokens(t *testing.T) {
	const first = "verb=ListRecords&metadataPrefix=oai_dc"
	token := func(text string) testkit.Reply { return page("", "<resumptionToken>"+text+"</resumptionToken>") }
	tests := []struct {
		name    string
		replies []testkit.Reply
		want    []string
		err     string
	}{
		{"no token", []testkit.Reply{page("", "")}, []string{first}, ""},
		{"empty token", []testkit.Reply{page("", "<resumptionToken/>")}, []string{first}, ""},
		{"blank token", []testkit.Reply{token("\n ")}, []string{first}, ""},
		{"no records", []testkit.Reply{envelope(`<error code="noRecordsMatch"/>`)}, []string{first}, ""},
		{"token to escape", []testkit.Reply{token("a+b&amp;c d"), token("")}, []string{first, "verb=ListRecords&resumptionToken=a%2Bb%26c%20d"}, ""},
		{"token comes back", []testkit.Reply{token("t1"), token("t2"), token("t1")},
			[]string{first, "verb=ListRecords&resumptionToken=t1", "verb=ListRecords&resumptionToken=t2"}, `repeats a resumption token: "t1"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			client, server := scripted(tt.replies...)
			err := client.ListRecords(oaipmh.Query{Prefix: "oai_dc"}).Each(t.Context(), ignore)
			if !slices.Equal(server.queries, tt.want) || (err == nil) != (tt.err == "") || !strings.Contains(fmt.Sprint(err), tt.err) {
				t.Errorf("sent %q and got %v, want %q and %q", server.queries, err, tt.want, tt.err)
			}
		})
	}
}

func TestBusyServerIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(page("", "<resumptionToken>t</resumptionToken>"),
			testkit.Reply{Status: 429, Header: http.Header{"Retry-After": {"7"}}},
			testkit.Reply{Status: 503, Header: http.Header{"Retry-After": {"Mon, 10 Aug 2026 17:47:38 GMT"}, "Date": {"Mon, 10 Aug 2026 17:47:08 GMT"}}},
			page("", ""))
		start := time.Now()
		err := client.ListRecords(oaipmh.Query{Prefix: "oai_dc"}).Each(t.Context(), ignore)
		if waited := time.Since(start); err != nil || waited != 37*time.Second || len(slices.Compact(server.queries)) != 2 {
			t.Errorf("waited %s, sent %q, got %v; want 37s and the same request again", waited, server.queries, err)
		}
		client, _ = scripted(testkit.Reply{Status: 503})
		if _, err := client.Identify(t.Context()); !strings.Contains(fmt.Sprint(err), "HTTP 503") {
			t.Errorf("a server that stays busy gave %v", err)
		}
	})
}

func TestBrokenRepliesNameTheirURL(t *testing.T) {
	whole := page("<metadata><a>text</a></metadata>", "").Body
	for want, reply := range map[string]testkit.Reply{
		"not OAI-PMH: it begins with <html>": {Body: "<!doctype html><html><body>Oops"},
		"not OAI-PMH":                        {Body: ""},
		"HTTP 502":                           {Status: 502, Body: whole},
		"neither ListRecords nor an error":   envelope(""),
		"has no identifier":                  {Body: strings.Replace(whole, ">a<", "><", 1)},
		"more than 4 MiB":                    page("", "<resumptionToken>"+strings.Repeat("x", 5<<20)),
	} {
		client, _ := scripted(reply)
		err := client.ListRecords(oaipmh.Query{Prefix: "oai_dc"}).Each(t.Context(), ignore)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.HasPrefix(text, "http://repo.test/oai?verb=ListRecords") {
			t.Errorf("got %v, want the URL and %q", err, want)
		}
	}
	for cut := range len(whole) {
		client, _ := scripted(testkit.Reply{Body: whole[:cut]})
		if err := client.ListRecords(oaipmh.Query{Prefix: "oai_dc"}).Each(t.Context(), ignore); err == nil {
			t.Errorf("a reply cut to %q passed for a whole one", whole[:cut])
		}
	}
}

func TestMetadataArrivesAsADocumentOfItsOwn(t *testing.T) {
	const inherited = ` xmlns="http://www.openarchives.org/OAI/2.0/" xmlns:x="urn:x"`
	const tricky = "<b c='>'/><!-- </metadata> ' --><![CDATA[</metadata>]]]]><?p </metadata>?>\x03&nbsp;<metadata></metadata>"
	for _, tt := range []struct{ name, sent, want string }{
		{"namespaces of the root", "<metadata>\n<x:a/>\n</metadata>", "<x:a" + inherited + "/>"},
		{"its own declarations win", `<metadata><a xmlns="urn:a" xmlns:x="urn:y"></a></metadata>`, `<a xmlns="urn:a" xmlns:x="urn:y"></a>`},
		{"false ends", "<metadata><a>" + tricky + "</a></metadata>", "<a" + inherited + ">" + tricky + "</a>"},
		{"empty", "<metadata/>", ""},
		{"absent", "", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			client, _ := scripted(page(tt.sent+`<about><p xmlns="urn:p"/></about>`, ""))
			visits := 0
			testkit.Must(t, client.ListRecords(oaipmh.Query{Prefix: "x"}).Each(t.Context(), func(r *oaipmh.Received) error {
				visits++
				got, readErr := io.ReadAll(r.Metadata)
				about, err := r.About()
				if string(got) != tt.want || len(about) != 1 || !strings.HasPrefix(string(about[0]), `<p xmlns="urn:p"`) {
					t.Errorf("got %q and about %q, want %q and one about", got, about, tt.want)
				}
				return errors.Join(readErr, err)
			}))
			if visits != 1 {
				t.Errorf("%d records, want 1", visits)
			}
		})
	}
}

func TestLatin1AndOffsetsAreRead(t *testing.T) {
	reply := envelope("<Identify><repositoryName>caf\xe9</repositoryName></Identify>")
	reply.Body = `<?xml version="1.0" encoding="ISO-8859-1"?>` + reply.Body
	client, _ := scripted(reply, page("", ""))
	if id, err := client.Identify(t.Context()); err != nil || id.Name != "café" || id.Granularity != oaipmh.Days {
		t.Errorf("got %+v and %v, want café with days", id, err)
	}
	info, err := client.ListRecords(oaipmh.Query{Prefix: "x"}).NextPage(t.Context(), ignore)
	if want := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC); err != nil || !info.ResponseDate.Equal(want) {
		t.Errorf("got %v and %v, want %v", info.ResponseDate, err, want)
	}
}

func TestClientUndoesCompression(t *testing.T) {
	handler, encoding := &oaipmh.Handler{Repository: newShelf()}, make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		encoding <- w.Header().Get("Content-Encoding")
	}))
	defer server.Close()
	id, err := (&oaipmh.Client{BaseURL: server.URL}).Identify(t.Context())
	if used := <-encoding; err != nil || used != "gzip" || id.Name != "A shelf \uFFFD\uFFFD]]>" {
		t.Errorf("got %q and %v with encoding %q", id.Name, err, used)
	}
}

func TestRepliesOfOtherServers(t *testing.T) {
	dir := testkit.Shared(t, "oai-responses")
	describe := func(out *[]string) func(*oaipmh.Received) error {
		return func(r *oaipmh.Received) error {
			line := fmt.Sprint(r.Identifier, " ", r.Datestamp.Format(time.DateOnly), " ", r.Sets, " ", r.Deleted)
			doc := etree.NewDocument()
			_, err := doc.ReadFrom(r.Metadata)
			if title := doc.FindElement("//title"); title != nil {
				line += " " + title.NamespaceURI() + " " + title.Text()
			}
			*out = append(*out, line)
			return err
		}
	}
	read := func(c *oaipmh.Client, verb string) string {
		var out []string
		var info oaipmh.PageInfo
		var err error
		switch verb {
		case "ListSets":
			var sets []oaipmh.Set
			sets, err = c.Sets(t.Context())
			for _, s := range sets {
				out = append(out, s.Spec+"="+s.Name)
			}
		case "GetRecord":
			err = c.GetRecord(t.Context(), "x", "oai_dc", describe(&out))
		case "ListIdentifiers":
			info, err = c.ListIdentifiers(oaipmh.Query{Prefix: "oai_dc"}).NextPage(t.Context(), describe(&out))
		default:
			info, err = c.ListRecords(oaipmh.Query{Prefix: "oai_dc"}).NextPage(t.Context(), describe(&out))
		}
		if refusal, ok := errors.AsType[*oaipmh.Error](err); ok {
			return refusal.Error()
		}
		testkit.Must(t, err)
		return strings.TrimSpace(fmt.Sprint(len(out), " ", out[len(out)-1], " ", info.ListSize, " ", info.Token))
	}
	tests := map[string]struct{ verb, want string }{
		"bnf-root-namespaces.xml": {"ListRecords", "1 oai:bnf.fr:gallica/ark:/12148/bpt6k5440618t 2010-06-09 [gallica:theme:8:80 gallica:typedoc:periodiques:fascicules] false " +
			"http://purl.org/dc/elements/1.1/ Le Poème. Publication mensuelle 2402263 1!53691!20513471!2505879!100!2402263!oai_dc"},
		"dspace-getrecord-deleted.xml": {"GetRecord", "1 hdl:1765/1160 2004-02-16 [1:1 1:1] true 0"},
		"dspace-listidentifiers.xml":   {"ListIdentifiers", "16 hdl:1765/325 2003-04-29 [1:1] false 0"},
		"dspace-listsets.xml":          {"ListSets", "10 2:3=World Database of Happiness -  Summary reports 0"},
		"scielo-sets-cdata.xml":        {"ListSets", "2 setTwo=First CDATA, Set 2 with CDATA 0"},
		"nsdl-badverb.xml":             {"ListRecords", "badVerb: The verb 'NotExist' is illegal"},
		"sickle-undefined-error.xml":   {"ListRecords", "undefinedError"},
		"zenodo-422.yaml":              {"GetRecord", "idDoesNotExist: No matching identifier"},
	}
	entries, err := os.ReadDir(dir)
	testkit.Must(t, err)
	for _, entry := range entries {
		if entry.IsDir() || entry.Name() == "SOURCES.md" {
			continue
		}
		reply := testkit.Reply{Body: testkit.ReadFile(t, dir, entry.Name())}
		if start := strings.Index(reply.Body, "<?xml-stylesheet"); strings.HasSuffix(entry.Name(), ".yaml") {
			body, _, _ := strings.Cut(reply.Body[start:], "recorded_at")
			reply = testkit.Reply{Status: 422, Header: http.Header{"Retry-After": {"59"}}, Body: body}
		}
		client, server := scripted(reply)
		if got := read(client, tests[entry.Name()].verb); got != tests[entry.Name()].want || len(server.queries) != 1 {
			t.Errorf("%s in %d requests:\n got %s\nwant %s", entry.Name(), len(server.queries), got, tests[entry.Name()].want)
		}
	}
}

func TestErrorWithHTTP422IsReadAsUsual(t *testing.T) {
	reply := envelope(`<error code="badArgument">one</error><error code="cannotDisseminateFormat"/>`)
	reply.Status = http.StatusUnprocessableEntity
	client, _ := scripted(reply)
	if _, err := client.Formats(t.Context(), ""); !errors.Is(err, oaipmh.BadArgument) || !errors.Is(err, oaipmh.CannotDisseminateFormat) {
		t.Errorf("got %v, want both codes", err)
	}
}
