package harvester_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// origin is a site and its endpoint, with a clock and faults that the test sets.
// A real Caddy is harvested by the tests of the sheaf command.
type origin struct {
	t       *testing.T
	archive string
	notices []string
	server  *httptest.Server

	mu          sync.Mutex
	now         time.Time
	files       map[string]version // by identifier
	stateID     string
	prefixes    []string
	granularity oaipmh.Granularity
	endpoint    string // its path
	link        string
	requests    []string
	// tamper may change a reply. It runs with mu held.
	tamper func(request string, reply *httptest.ResponseRecorder)
}

type version struct {
	content string
	stamp   time.Time
	deleted bool
}

const base = "http://site.test"

func day(n int) time.Time { return time.Date(2020, 1, n, 12, 0, 0, 0, time.UTC) }

func on(n int) oaipmh.Datestamp { return oaipmh.NewDatestamp(day(n), oaipmh.Days) }

// newOrigin has the files a to e, stamped on days 1 to 5. Today is day 10.
func newOrigin(t *testing.T) *origin {
	t.Helper()
	o := &origin{
		t: t, archive: t.TempDir(), now: day(10), files: map[string]version{}, stateID: "one", endpoint: "/oai",
		prefixes: []string{crate.PrefixDC, crate.PrefixDIDL, crate.PrefixCrateRef, crate.PrefixCrate},
	}
	for i, name := range strings.Fields("a b c d e") {
		o.files[base+"/"+name] = version{content: "content of " + name, stamp: day(1 + i)}
	}
	o.server = httptest.NewServer(o)
	t.Cleanup(o.server.Close)
	return o
}

// set changes the origin between or during harvests.
func (o *origin) set(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
}

// put writes a file, or deletes it if content is empty, and lets an hour pass.
func (o *origin) put(name, content string) {
	o.files[base+"/"+name] = version{content: content, stamp: o.now, deleted: content == ""}
	o.now = o.now.Add(time.Hour)
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.requests = append(o.requests, r.RequestURI)
	reply := httptest.NewRecorder()
	switch file, found := o.files["http://"+r.Host+r.URL.Path]; {
	case r.URL.Path == o.endpoint:
		now := func() (time.Time, error) { return o.now, nil }
		(&oaipmh.Handler{Repository: o, BaseURL: base + o.endpoint, Granularity: o.granularity, Now: now}).ServeHTTP(reply, r)
	case found && !file.deleted:
		reply.Body.WriteString(file.content)
	default:
		reply.Header().Set("Link", o.link)
		http.NotFound(reply, r)
	}
	if o.tamper != nil {
		o.tamper(r.RequestURI, reply)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

func (o *origin) Identify(context.Context) (oaipmh.Identity, error) {
	return oaipmh.Identity{Descriptions: [][]byte{crate.StateIDXML(o.stateID, "x")}}, nil
}

func (o *origin) Formats(context.Context, string) (formats []oaipmh.Format, _ error) {
	for _, prefix := range o.prefixes {
		formats = append(formats, oaipmh.Format{Prefix: prefix})
	}
	return formats, nil
}

func (o *origin) Sets(context.Context) ([]oaipmh.Set, error) {
	return []oaipmh.Set{{Spec: "name"}}, nil
}

func (o *origin) Record(_ context.Context, identifier, prefix string) (oaipmh.Record, error) {
	file, found := o.files[identifier]
	if !found {
		return oaipmh.Record{}, oaipmh.IDDoesNotExist
	}
	item := crate.Item{Identifier: identifier, MIMEType: "text/plain", Fixity: &crate.Fixity{Length: int64(len(file.content)), SHA256: sha256.Sum256([]byte(file.content))}}
	if strings.HasSuffix(identifier, ".html") {
		item.MIMEType = "text/html"
	}
	var metadata bytes.Buffer
	var err error
	switch prefix {
	case crate.PrefixCrateRef:
		metadata.Write(item.XML())
	case crate.PrefixCrate, crate.PrefixDIDL:
		_, err = item.WriteInline(&metadata, strings.NewReader(file.content))
	default:
		metadata.Write(crate.DublinCore{Title: []string{file.content}}.XML())
	}
	header := oaipmh.Header{Identifier: identifier, Datestamp: file.stamp, Deleted: file.deleted, Sets: []string{"name:" + identifier[len(identifier)-1:]}}
	return oaipmh.Record{Header: header, Metadata: &metadata}, err
}

// List gives two records to a page, by identifier, as many repositories do.
func (o *origin) List(ctx context.Context, req oaipmh.ListRequest) (page oaipmh.Page, _ error) {
	var records []oaipmh.Record
	for _, identifier := range slices.Sorted(maps.Keys(o.files)) {
		r, _ := o.Record(ctx, identifier, req.Prefix)
		if identifier > req.Position && req.Covers(r.Datestamp) && oaipmh.InSet(r.Sets[0], req.Set) {
			records = append(records, r)
		}
	}
	if page.ListSize = len(records); len(records) > 2 {
		records, page.Next = records[:2], records[1].Identifier
	}
	page.Records = func(yield func(oaipmh.Record, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
	return page, nil
}

// run harvests, and returns the counts that are not zero, and any error.
func (o *origin) run(ctx context.Context, options harvester.Options) string {
	o.set(func() { o.requests, o.notices = nil, nil })
	if options.URLs == nil {
		options.URLs = []string{base + o.endpoint}
	}
	options.Archive, options.ConnectTo = o.archive, []string{"*=" + o.server.Listener.Addr().String()}
	options.Notice = func(text string) { o.notices = append(o.notices, text) }
	s, err := harvester.Run(ctx, options)
	var parts []string
	for i, n := range []int{s.New, s.Changed, s.Unchanged, s.Deleted, s.Failed, s.LeftOut} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", strings.Fields("new changed unchanged deleted failed left-out")[i]))
		}
	}
	if err != nil {
		parts = append(parts, "error: "+err.Error())
	}
	return strings.Join(parts, ", ")
}

func (o *origin) harvest(options harvester.Options, want string) {
	o.t.Helper()
	if got := o.run(o.t.Context(), options); got != want {
		o.t.Fatalf("harvest: %q, want %q\nrequests: %q\nnotices: %q", got, want, o.asked(""), o.notices)
	}
}

// asked returns the last harvest's requests that contain some text.
func (o *origin) asked(text string) []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.requests), func(request string) bool { return !strings.Contains(request, text) })
}

func (o *origin) wantAsked(text string, times int) {
	o.t.Helper()
	if got := o.asked(text); len(got) != times {
		o.t.Errorf("%d requests with %q, want %d among %q", len(got), text, times, o.asked(""))
	}
}

func (o *origin) wantNotice(text string) {
	o.t.Helper()
	if !strings.Contains(strings.Join(o.notices, "\n"), text) {
		o.t.Errorf("no notice with %q among %q", text, o.notices)
	}
}

func (o *origin) wantRecords(kind string, want int) {
	o.t.Helper()
	if got := testkit.CountTypes(o.t, o.archive); got[kind] != want {
		o.t.Errorf("records: %v, want %d of type %s", got, want, kind)
	}
}

func (o *origin) wantArchiveEqualsSite() {
	o.t.Helper()
	want := testkit.Files{}
	for identifier, file := range o.files {
		if name, own := strings.CutPrefix(identifier, base+"/"); own && !file.deleted {
			want[name] = file.content
		}
	}
	if differences := testkit.Archived(o.t, o.archive, base).Diff(want); differences != nil {
		o.t.Errorf("the archive: %q", differences)
	}
	_, err := archive.Verify(o.t.Context(), o.archive, func(d archive.Damage) { o.t.Errorf("verify: %+v", d) })
	testkit.Must(o.t, err)
}

func replaceIn(reply *httptest.ResponseRecorder, old, replacement string) {
	reply.Body = bytes.NewBufferString(strings.ReplaceAll(reply.Body.String(), old, replacement))
}
