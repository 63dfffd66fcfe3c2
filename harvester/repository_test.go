package harvester_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const repositoryPath = "/oai/request"

// formats has the records of another program's repository, by their metadataPrefix.
type formats map[string][]string

func item(number int, datestamp, metadata string) string {
	return fmt.Sprintf("<record><header><identifier>oai:%d</identifier><datestamp>%s</datestamp></header><metadata>%s</metadata></record>", number, datestamp, metadata)
}

func titled(number int, fields string) string {
	return item(number, "2020-01-01", fmt.Sprintf(`<dc xmlns="urn:dc"><title>Thesis %d</title>%s</dc>`, number, fields))
}

func recordURL(number int, prefix string) string {
	return fmt.Sprintf("%s?verb=GetRecord&identifier=oai%%3A%d&metadataPrefix=%s", repositoryPath, number, prefix)
}

func between(text, start, end string) string {
	_, rest, _ := strings.Cut(text, start)
	inside, _, _ := strings.Cut(rest, end)
	return inside
}

// ServeHTTP answers on 10 January 2020 at noon, after a warning from PHP.
func (f formats) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	verb, inside := r.FormValue("verb"), ""
	switch verb {
	case "Identify":
		inside = "<granularity>YYYY-MM-DDThh:mm:ssZ</granularity>"
	case "ListMetadataFormats":
		for _, prefix := range slices.Sorted(maps.Keys(f)) {
			namespace := map[string]string{"didl": "urn:mpeg:mpeg21:2002:02-DIDL-NS"}[prefix]
			inside += "<metadataFormat><metadataPrefix>" + prefix + "</metadataPrefix><metadataNamespace>" + namespace + "</metadataNamespace></metadataFormat>"
		}
	}
	for _, record := range f[r.FormValue("metadataPrefix")] {
		switch {
		case between(record, "<datestamp>", "<") < r.FormValue("from"):
		case verb == "ListIdentifiers":
			inside += "<header>" + between(record, "<header>", "</header>") + "</header>"
		case verb == "ListRecords" || between(record, "<identifier>", "<") == r.FormValue("identifier"):
			inside += strings.ReplaceAll(record, "NOW", time.Now().String())
		}
	}
	fmt.Fprintf(w, `<br /><b>Deprecated</b>: f()<?xml version="1.0"?><OAI-PMH><responseDate>2020-01-10T12:00:00Z</responseDate><%s>%s</%[1]s></OAI-PMH>`, verb, inside)
}

func newRepository(t *testing.T, f formats) *web {
	t.Helper()
	return newWeb(t, pages{repositoryPath + "*": f.ServeHTTP, "/bitstream/*": echo})
}

func fromRepository(prefixes ...string) harvester.Options {
	return harvester.Options{Mode: harvester.ModeAuto, URLs: []string{base + repositoryPath}, MetadataPrefixes: prefixes}
}

// wantFetched is wantAsked, but for the requests to the endpoint.
func (w *web) wantFetched(want string) {
	w.t.Helper()
	got := slices.DeleteFunc(w.asked(), func(url string) bool { return strings.HasPrefix(url, repositoryPath) })
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		w.t.Errorf("fetched %q, want %s", got, want)
	}
}

func (w *web) wantRecordsStored(want int) {
	w.t.Helper()
	if got := testkit.CountTypes(w.t, w.archive)["metadata"]; got != want {
		w.t.Errorf("%d metadata records, want %d", got, want)
	}
}

func TestABadRecordIsReportedAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	for reason, second := range map[string]string{
		"is not a date":      item(2, "", "<dc>kept</dc>"),
		"<i> is not closed":  titled(2, "<i>kept"),
		"begins no tag":      titled(2, "kept < 3"),
		"<dc> is not closed": titled(2, "<!-- kept"),
		"has no identifier":  strings.Replace(titled(2, "kept"), "oai:2", "", 1),
	} {
		w := newRepository(t, formats{"oai_dc": {titled(1, "R&D \x0b\xe9&nbsp;"), second, titled(3, "")}})
		w.crawl(fromRepository())
		w.wantFate(recordURL(1, "oai_dc"), crawllog.FateNew)
		w.wantFate(recordURL(3, "oai_dc"), crawllog.FateNew)
		w.wantNotice(reason)
		if log := fmt.Sprint(w.log(crawllog.ViewFates)); w.summary.Failed != 1 || !strings.Contains(log, reason) {
			t.Errorf("%d failed, want one with %q in %s", w.summary.Failed, reason, log)
		}
		if !strings.Contains(fmt.Sprint(testkit.Records(t, w.archive)), "kept") {
			t.Errorf("%s: the record is not stored", reason)
		}
	}
}

func TestARecordThatBreaksItsPageBlocksNoOther(t *testing.T) {
	t.Parallel()
	f := formats{"oai_dc": {titled(1, ""), titled(2, ""), titled(3, "")}}
	w := newWeb(t, pages{repositoryPath + "*": func(reply http.ResponseWriter, r *http.Request) {
		if r.FormValue("verb") == "ListRecords" || r.FormValue("identifier") == "oai:2" {
			reply.WriteHeader(http.StatusInternalServerError)
			return
		}
		f.ServeHTTP(reply, r)
	}})
	w.crawl(fromRepository())
	w.wantFate(recordURL(1, "oai_dc"), crawllog.FateNew)
	w.wantFate("oai:2", crawllog.FateFailed, "HTTP 500")
	w.wantFate(recordURL(3, "oai_dc"), crawllog.FateNew)
}

func TestEveryItemIsKeptIfTheRichestFormatCoversOnlySome(t *testing.T) {
	t.Parallel()
	w := newRepository(t, formats{"oai_dc": {titled(1, ""), titled(2, ""), titled(3, "")}, "mods": {titled(2, "")}, "local": {titled(3, "")}})
	w.crawl(fromRepository("mods", "marc"))
	w.wantNotice("does not offer marc")
	w.wantRecordsStored(1)
	w.crawl(fromRepository())
	for number := 1; number <= 3; number++ {
		w.wantFate(recordURL(number, "oai_dc"), crawllog.FateNew)
	}
	w.crawl(fromRepository("local", "oai_dc"))
	w.wantFate(recordURL(3, "local"), crawllog.FateNew)
	w.wantRecordsStored(5)
	if err := w.try(t.Context(), fromRepository("marc")); !strings.Contains(fmt.Sprint(err), "one of local, mods, oai_dc") {
		t.Errorf("a format that is not offered: %v", err)
	}
}

func TestARecordThatShowsLateIsFoundAndNothingIsStoredTwice(t *testing.T) {
	t.Parallel()
	first := item(1, "2020-01-10T10:00:00Z", `<mets><metsHdr CREATEDATE="NOW"/><FLocat href="/bitstream/1.pdf"/></mets>`)
	w := newRepository(t, formats{"mets": {first}})
	w.crawl(fromRepository())
	w.set(pages{repositoryPath + "*": formats{"mets": {first, item(2, "2020-01-10T11:00:00Z", "<mets/>")}}.ServeHTTP})
	w.crawl(fromRepository())
	w.request(repositoryPath + "?verb=ListRecords&metadataPrefix=mets&from=2020-01-08T12%3A00%3A00Z")
	w.wantFate(recordURL(2, "mets"), crawllog.FateNew)
	w.wantRecordsStored(2)
	w.wantFetched("")

	w.set(pages{repositoryPath + "*": formats{"mets": {strings.Replace(first, "T10", "T13", 1)}}.ServeHTTP})
	w.crawl(fromRepository())
	w.wantFetched("/bitstream/1.pdf")
}

func TestEverNewTokensEndWithAnError(t *testing.T) {
	t.Parallel()
	var tokens atomic.Int64
	w := newWeb(t, pages{repositoryPath + "*": func(reply http.ResponseWriter, r *http.Request) {
		r.Form = map[string][]string{"verb": {r.FormValue("verb")}, "metadataPrefix": {"oai_dc"}}
		formats{"oai_dc": {titled(1, "") + fmt.Sprintf("<resumptionToken>%d</resumptionToken>", tokens.Add(1))}}.ServeHTTP(reply, r)
	}})
	if err := w.try(t.Context(), fromRepository()); !strings.Contains(fmt.Sprint(err), "no new record") {
		t.Errorf("got %v, want an endless list", err)
	}
	w.wantRecordsStored(1)
}

func TestTheFilesThatRecordsNameAreFetched(t *testing.T) {
	t.Parallel()
	for prefix, shape := range map[string][2]string{
		"oai_dc": {"<dc>%s</dc>", "<dc:identifier>%s</dc:identifier>"},
		"mets":   {"<mets><fileSec>%s</fileSec></mets>", `<file><FLocat LOCTYPE="URL" xlink:href="%s"/></file>`},
		"ore":    {"<atom:entry>%s</atom:entry>", `<atom:link rel="http://www.openarchives.org/ore/terms/aggregates" href="%s"/>`},
		"didl":   {`<DIDL xmlns="urn:mpeg:mpeg21:2002:02-DIDL-NS"><Item>%s</Item></DIDL>`, `<Component><Resource ref="%s"/></Component>`},
	} {
		t.Run(prefix, func(t *testing.T) {
			var files string
			for _, url := range []string{base + "/bitstream/1.pdf", base + "/bitstream/2.pdf", base + "/bitstream/closed.pdf", "http://other.test/3.pdf"} {
				files += fmt.Sprintf(shape[1], url)
			}
			w := newRepository(t, formats{prefix: {item(1, "2020-01-01", fmt.Sprintf(shape[0], files))}})
			w.set(pages{"/robots.txt": text("User-agent: *\nDisallow: /bitstream/closed\nSitemap: " + base + "/map")})
			w.crawl(fromRepository())
			w.wantFetched("/bitstream/1.pdf /bitstream/2.pdf")
			w.wantFate("/bitstream/2.pdf", crawllog.FateNew, "Via:"+base+recordURL(1, prefix))
			w.wantFate("/bitstream/closed.pdf", crawllog.FateLeftOut, "robots.txt")
			w.wantFate("http://other.test/3.pdf", crawllog.FateLeftOut, "outside the scope")
		})
	}
}

func TestALandingPageLeadsToItsFilesButNotToItsSite(t *testing.T) {
	t.Parallel()
	w := newRepository(t, formats{"oai_dc": {titled(1, "<identifier>"+base+"/handle/1</identifier>")}})
	w.set(pages{
		"/handle/1": redirect("/items/1"), "/logo.png": echo,
		"/items/1": html(`<meta name="citation_pdf_url" content="/bitstream/a.pdf"><link rel="item" href="/bitstream/b.csv"><link rel="collection" href="/all">`+
			`<img src="/logo.png">`+linksTo("/", "/browse"), "Link", `</bitstream/c.zip>; rel="item", </links>; rel="linkset", </ada>; rel="author"`),
		"/links": serve(http.StatusOK, `{"linkset":[{"item":[{"href":"/bitstream/d.txt"}],"license":[{"href":"/licence"}]}]}`, "Content-Type", "application/linkset+json"),
	})
	w.crawl(fromRepository())
	w.wantFetched("/bitstream/a.pdf /bitstream/b.csv /bitstream/c.zip /bitstream/d.txt /handle/1 /items/1 /links /logo.png")
}

func TestALandingPagesFileThatFailsIsFetchedByTheNextHarvest(t *testing.T) {
	t.Parallel()
	w := newRepository(t, formats{"oai_dc": {titled(1, "<identifier>"+base+"/items/1</identifier>")}})
	w.set(pages{
		"/items/1":         html(`<meta name="citation_pdf_url" content="/bitstream/a.pdf">`),
		"/bitstream/a.pdf": serve(http.StatusServiceUnavailable, ""),
	})
	w.crawl(fromRepository())
	w.wantFate("/bitstream/a.pdf", crawllog.FateFailed)

	w.set(pages{"/bitstream/a.pdf": echo})
	w.crawl(fromRepository())
	w.wantFetched("/bitstream/a.pdf")
	w.crawl(fromRepository())
	w.wantFetched("")
}

func TestAFileIsNotLostIfTheHarvestEndsAfterItsRecord(t *testing.T) {
	t.Parallel()
	w := newRepository(t, formats{"oai_dc": {titled(1, "<identifier>"+base+"/1.pdf</identifier>")}})
	ctx, interrupt := context.WithCancel(t.Context())
	w.set(pages{"/1.pdf": func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	}})
	if err := w.try(ctx, fromRepository()); err == nil {
		t.Fatal("the harvest was not interrupted")
	}
	// The queue is lost, and the record is too old to be listed again.
	options := fromRepository()
	options.Restart = true
	w.set(pages{"/1.pdf": serve(http.StatusInternalServerError, "")})
	w.crawl(options)
	w.wantFate("/1.pdf", crawllog.FateFailed)
	w.set(pages{"/1.pdf": echo})
	w.crawl(options)
	w.wantFetched("/1.pdf")
	w.crawl(options)
	w.wantFetched("")
}

func TestRecordsAreSearchedAndExported(t *testing.T) {
	t.Parallel()
	w := newRepository(t, formats{"oai_dc": {titled(1, "<description>Levees & dykes</description>"), titled(2, "<relation>http://other.test/2.pdf</relation>")}})
	w.crawl(fromRepository())
	a, err := archive.Open(t.Context(), w.archive)
	testkit.Must(t, err)
	defer a.Close()
	index, err := search.Open(t.Context(), a)
	testkit.Must(t, err)
	defer index.Close()
	_, err = index.Update(t.Context(), search.UpdateOptions{})
	testkit.Must(t, err)
	results, err := index.Search(t.Context(), search.Request{Query: "dykes"})
	testkit.Must(t, err)
	if hits := results.Hits; len(hits) != 1 || hits[0].Title != "Thesis 1" || short(hits[0].URL) != recordURL(1, "oai_dc") {
		t.Errorf("found %+v, want the first record", hits)
	}
	pages, err := browse.New(a, browse.Options{})
	testkit.Must(t, err)
	defer pages.Close()
	reply := httptest.NewRecorder()
	pages.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/web/2020/"+base+recordURL(1, "oai_dc"), nil))
	if reply.Code != http.StatusOK || !strings.Contains(reply.Body.String(), "Levees & dykes") {
		t.Errorf("the hit's page: %d %.300s", reply.Code, reply.Body)
	}

	dir := filepath.Join(t.TempDir(), "out")
	exported, err := export.Files(t.Context(), dir, a, export.Options{})
	testkit.Must(t, err)
	if manifest := testkit.ReadFile(t, dir, "manifest.jsonl"); exported.Captures != 2 || !strings.Contains(manifest, `"links":["http://other.test/2.pdf"]`) {
		t.Errorf("exported %+v with the manifest\n%s", exported, manifest)
	}
	var packed strings.Builder
	if exported, err = export.WACZ(t.Context(), &packed, a, export.Options{}); err != nil || exported.Captures != 2 {
		t.Errorf("a WACZ of the records: %+v, %v", exported, err)
	}
}

func TestAResourceSyncUpdateWithNoHashAndTheSameLastmodIsFetched(t *testing.T) {
	t.Parallel()
	for _, attributes := range []string{`change="updated"`, `change="updated" datetime="2020-01-0%dT00:00:00Z"`} {
		w, options := syncSource(t), harvester.Options{Mode: harvester.ModeOAI, URLs: []string{base + "/.well-known/resourcesync"}}
		w.set(pages{"/rs/all1": syncList("urlset", `capability="resourcelist"`, syncEntry("url", "/a", "2020-01-01", ""))})
		w.crawl(options)
		var changes []string
		for _, day := range []string{"3", "4"} {
			changes = append(changes, syncEntry("url", "/a", "2020-01-01", strings.Replace(attributes, "%d", day, 1)))
			w.set(pages{"/rs/changes": syncList("urlset", `capability="changelist" from="2020-01-01T00:00:00Z"`, changes...), "/a": text(day)})
			w.crawl(options)
			w.wantPulled("0 new, 1 changed, 0 deleted, 0 failed", testkit.Files{"a": day})
		}
		w.crawl(options)
		w.wantAsked("/.well-known/resourcesync /rs/caps /rs/changes")
		options.Collection = "anew"
		options.Full = true
		w.crawl(options)
		w.wantAsked("/.well-known/resourcesync /rs/caps /rs/changes /rs/all /rs/all1 /a")
	}
}

func TestAListedResourceThatRedirectsIsFetched(t *testing.T) {
	t.Parallel()
	w := syncSource(t)
	w.set(pages{"/a": redirect("/moved"), "/moved": text("a"), "/b": redirect("/c")})
	w.crawl(harvester.Options{Mode: harvester.ModeOAI, URLs: []string{base + "/.well-known/resourcesync"}})
	w.wantFate("/a", crawllog.FateNew, "Status:302")
	w.wantFate("/moved", crawllog.FateNew, "Via:"+base+"/a")
	w.wantFate("/c", crawllog.FateNew)
}

func TestAResourceSyncListThatIsAlmostXMLIsRead(t *testing.T) {
	t.Parallel()
	w := syncSource(t)
	list := syncList("urlset", `capability="resourcelist"`, syncEntry("url", "/d?x&y", "\x0b", `type="&nbsp;"`))
	w.set(pages{"/d?x&y": echo, "/rs/all1": func(reply http.ResponseWriter, r *http.Request) {
		fmt.Fprint(reply, `<br /><b>Deprecated</b>: f()<?xml version="1.1"?>`)
		list(reply, r)
	}})
	w.crawl(harvester.Options{Mode: harvester.ModeOAI, URLs: []string{base + "/.well-known/resourcesync"}})
	w.wantFate("/d?x&y", crawllog.FateNew)
}
