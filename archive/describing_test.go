package archive_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/describer"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/plugins"
)

// A recorder is a plugin that remembers the contents that it was given.
type recorder struct {
	version string
	// before, if not nil, may fail a run.
	before func(content string) error

	mu   sync.Mutex
	seen []string
}

func (r *recorder) Version() string { return r.version }

func (r *recorder) Describe(_ context.Context, resource *plugins.Resource) (plugins.Output, error) {
	content, err := io.ReadAll(resource.Open())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen = append(r.seen, string(content))
	if err == nil && r.before != nil {
		err = r.before(string(content))
	}
	return plugins.Output{Text: "seen"}, err
}

func (r *recorder) options() describer.Options {
	return describer.Options{Rules: []plugins.Rule{{Name: "recorder", Plugin: r}}}
}

// take returns the sorted contents since its last call.
func (r *recorder) take() string {
	defer func() { r.seen = nil }()
	return strings.Join(slices.Sorted(slices.Values(r.seen)), " ")
}

func describeAll(t *testing.T, a *archive.Archive, options describer.Options) describer.Totals {
	t.Helper()
	files, err := a.Files(t.Context())
	testkit.Must(t, err)
	totals, err := describer.Local(t.Context(), archivestore.Of(a), files, options)
	testkit.Must(t, err)
	return totals
}

func builtins(t *testing.T, names ...string) describer.Options {
	t.Helper()
	rules, err := describer.BuiltinRules(names)
	testkit.Must(t, err)
	return describer.Options{Rules: rules}
}

// describedByURL has the latest capture of each URL.
func describedByURL(t *testing.T, a *archive.Archive) map[string]captures.Described {
	t.Helper()
	var entries []archive.Entry
	for e, err := range a.Entries(t.Context(), archive.Selection{}) {
		testkit.Must(t, err)
		entries = append(entries, e)
	}
	described, err := archivestore.Of(a).Captures.Described(t.Context(), entries)
	testkit.Must(t, err)
	byURL := map[string]captures.Described{}
	for i, e := range entries {
		byURL[e.URL] = described[i]
	}
	return byURL
}

func TestEachVersionOfAPluginRunsOnceOnEachPayload(t *testing.T) {
	a := archivetest.New(t,
		archivetest.Page{URL: "http://a.test/", Body: "one"},
		archivetest.Page{URL: "http://a.test/copy", Body: "one"},
		archivetest.Page{URL: "http://a.test/", At: "2006", Body: "one", Revisit: true},
		archivetest.Page{URL: "http://a.test/packed", Header: "Content-Encoding: gzip\r\n", Body: archivetest.Gzip("two")},
		archivetest.Page{URL: "http://a.test/orphan", Body: "elsewhere", Revisit: true})
	archivetest.Add(t, a, "other", archivetest.Page{URL: "http://b.test/", Body: "one"})
	plugin := &recorder{version: "1"}

	totals := describeAll(t, a, plugin.options())
	if want := (describer.Totals{Captures: 6, Described: 2, Unresolved: 1}); totals != want || plugin.take() != "one two" {
		t.Errorf("the first run: %+v, want %+v", totals, want)
	}
	archivetest.Add(t, a, "other", archivetest.Page{URL: "http://b.test/new", Body: "three"}, archivetest.Page{URL: "http://b.test/old", Body: "one"})
	describeAll(t, a, plugin.options())
	if got := plugin.take(); got != "three" {
		t.Errorf("after an import it ran on %q, want only the new payload", got)
	}
	describeAll(t, a, builtins(t, "md5"))
	describeAll(t, a, plugin.options())
	if got := plugin.take(); got != "" {
		t.Errorf("after another plugin it ran again on %q", got)
	}
	plugin.version = "2"
	describeAll(t, a, plugin.options())
	if got := plugin.take(); got != "one three two" {
		t.Errorf("a new version ran on %q", got)
	}
	runs := describedByURL(t, a)["http://b.test/"].Archive.Summary().Runs
	if want := []description.Run{{Plugin: "md5", Version: "1"}, {Plugin: "recorder", Version: "2"}}; !slices.Equal(runs, want) {
		t.Errorf("the payload has %v, want %v", runs, want)
	}
}

func TestCapturesAreDescribedAsWhatTheyWereServedAs(t *testing.T) {
	const cutOff = `{"a": [1,2`
	a := archivetest.New(t,
		archivetest.Page{URL: "http://a.test/a.json", Type: "application/json", Body: cutOff},
		archivetest.Page{URL: "http://a.test/a.txt", Type: "text/plain", Body: cutOff},
		archivetest.Page{URL: "http://a.test/page", Type: "text/html; charset=iso-8859-1", Body: "<!DOCTYPE html><title>=\xC6r\xF8 &amp; <b></title>"},
		archivetest.Page{URL: "http://a.test/download", Type: "application/octet-stream", Body: "%PDF-1.4\nno more"},
		archivetest.Page{URL: "http://a.test/logo.png", Type: "image/png", Body: "<!DOCTYPE html><title>Not found</title>"})
	describeAll(t, a, builtins(t, "all"))
	described := describedByURL(t, a)
	for name, want := range map[string]string{
		"a.json":   `false false ""`,
		"a.txt":    `true false ""`,
		"page":     `true false "=Ærø & <b>"`,
		"download": `false false ""`,
		"logo.png": `false true ""`,
	} {
		facts := described["http://a.test/"+name].Facts()
		if got := fmt.Sprintf("%s %t %q", facts.WellFormed, facts.TypeMismatch, facts.Title); got != want || facts.Maker != description.MakerArchive {
			t.Errorf("%s: well-formed, mismatch and title are %s by %q, want %s", name, got, facts.Maker, want)
		}
	}
	if again := describeAll(t, a, builtins(t, "all")); again.Described != 0 {
		t.Errorf("a second run: %+v", again)
	}
}

func TestABadPayloadGetsAnErrorAndTheRunGoesOn(t *testing.T) {
	const packed = "Content-Encoding: gzip\r\n"
	a := archivetest.New(t,
		archivetest.Page{URL: "http://a.test/endless", Header: packed, Body: strings.Repeat(archivetest.Gzip(strings.Repeat("0", 1<<20)), 300)},
		archivetest.Page{URL: "http://a.test/forged", Header: packed, Body: archivetest.Gzip("text")[:12] + strings.Repeat("\xFF", 40)},
		archivetest.Page{URL: "http://a.test/crash", Body: "crash"},
		archivetest.Page{URL: "http://a.test/sound", Body: "sound"})
	plugin := &recorder{version: "1", before: func(content string) error {
		if content == "crash" {
			panic("out of range")
		}
		return nil
	}}
	if totals := describeAll(t, a, plugin.options()); totals.Described != 4 || totals.Failed != 3 || plugin.take() != "crash sound" {
		t.Errorf("the first run: %+v", totals)
	}
	described := describedByURL(t, a)
	for name, want := range map[string]string{"endless": "over 256 MiB", "forged": "cannot be decompressed", "crash": "out of range"} {
		item, err := archivestore.Of(a).Captures.ReadDescription(described["http://a.test/"+name].Archive)
		testkit.Must(t, err)
		if got := item.Plugins[0].Error; !strings.Contains(got, want) {
			t.Errorf("%s has the error %q, want %q", name, got, want)
		}
	}

	plugin.before = nil
	options := plugin.options()
	if totals := describeAll(t, a, options); totals.Described != 0 {
		t.Errorf("failures were tried again unasked: %+v", totals)
	}
	options.RetryBefore = time.Now()
	if totals := describeAll(t, a, options); totals.Described != 3 || totals.Failed != 2 || plugin.take() != "crash" {
		t.Errorf("a retry: %+v", totals)
	}
}

func TestADamagedCaptureIsNamedAndDescribedOnceItIsRepaired(t *testing.T) {
	a := archivetest.New(t, archivetest.Page{URL: "http://a.test/a", Body: "damaged"}, archivetest.Page{URL: "http://a.test/b", Body: "sound"})
	subject := describedByURL(t, a)["http://a.test/a"].Subject
	file := filepath.Join(a.Dir(), "warcs", subject.WARC)
	sound, err := os.ReadFile(file)
	testkit.Must(t, err)
	damaged := slices.Clone(sound)
	damaged[subject.Offset+subject.Length-6] ^= 1 // in the gzip checksum
	testkit.Must(t, os.Chmod(file, 0o644))
	testkit.Must(t, os.WriteFile(file, damaged, 0o644))

	plugin := &recorder{version: "1"}
	options := plugin.options()
	var named []string
	options.Damaged = func(d archive.Damage) { named = append(named, d.URL) }
	if totals := describeAll(t, a, options); totals.Damaged != 1 || plugin.take() != "sound" || !slices.Equal(named, []string{subject.URL}) {
		t.Errorf("with damage: %+v, naming %q", totals, named)
	}
	testkit.Must(t, os.WriteFile(file, sound, 0o644))
	if totals := describeAll(t, a, options); totals.Damaged != 0 || plugin.take() != "damaged" {
		t.Errorf("after the repair: %+v", totals)
	}
}

func TestAnInterruptedRunKeepsWhatItHasDescribed(t *testing.T) {
	var pages []archivetest.Page
	for i := range 700 {
		pages = append(pages, archivetest.Page{URL: fmt.Sprint("http://a.test/", i), Body: fmt.Sprint(i)})
	}
	a := archivetest.New(t, pages...)
	files, err := a.Files(t.Context())
	testkit.Must(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	plugin := &recorder{version: "1", before: func(content string) error {
		if content == "600" {
			interrupt()
		}
		return nil
	}}
	first, err := describer.Local(ctx, archivestore.Of(a), files, plugin.options())
	if !errors.Is(err, context.Canceled) || first.Described < 500 || first.Failed > 0 {
		t.Fatalf("the interrupted run: %+v, %v", first, err)
	}
	if rest := describeAll(t, a, (&recorder{version: "1"}).options()); first.Described+rest.Described != len(pages) || rest.Described == 0 {
		t.Errorf("the two runs described %d and %d of %d", first.Described, rest.Described, len(pages))
	}
}

func TestDescriptionsSurviveARebuildAndGoWithAnExport(t *testing.T) {
	const page = "<!DOCTYPE html><title>The levee</title>"
	a := archivetest.New(t, archivetest.Page{URL: "http://a.test/private-name", Body: page})
	archivetest.Add(t, a, "public", archivetest.Page{URL: "http://b.test/", Body: page, Revisit: true})
	describeAll(t, a, builtins(t, "default"))
	testkit.Must(t, a.Close())
	a, err := archive.Rebuild(t.Context(), a.Dir())
	testkit.Must(t, err)
	defer a.Close()
	if totals := describeAll(t, a, builtins(t, "default")); totals.Described != 0 {
		t.Errorf("after a rebuild: %+v", totals)
	}

	var exported strings.Builder
	_, err = export.WARC(t.Context(), &exported, a, export.Options{Selection: archive.Selection{Collection: "public"}})
	testkit.Must(t, err)
	receiver := archivetest.New(t)
	dir := testkit.Files{"public.warc.gz": exported.String()}.Write(t, t.TempDir())
	_, err = receiver.Import(t.Context(), filepath.Join(dir, "public.warc.gz"), archive.ImportOptions{})
	testkit.Must(t, err)
	received := describedByURL(t, receiver)["http://b.test/"]
	if title := received.Facts().Title; title != "The levee" {
		t.Fatalf("the receiver has the title %q", title)
	}
	item, err := archivestore.Of(receiver).Captures.ReadDescription(received.Archive)
	testkit.Must(t, err)
	if item.Identifier != "http://b.test/" || item.Ref != item.Identifier {
		t.Errorf("the description names %s and %s, which are outside the export", item.Identifier, item.Ref)
	}
}
