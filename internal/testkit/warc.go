package testkit

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Record is a WARC record, read with the standard library alone so that the
// archive's own code cannot vouch for itself.
type Record struct {
	textproto.MIMEHeader
	Block string
}

// Type returns the record's WARC-Type.
func (r Record) Type() string { return r.Get("WARC-Type") }

// URL returns the record's WARC-Target-URI or, for metadata, the URL that it is about.
func (r Record) URL() string {
	return strings.TrimPrefix(r.Get("WARC-Target-URI"), "metadata://sheaf.invalid/")
}

// WARCFiles lists the finished files of an archive.
func WARCFiles(tb testing.TB, archive string) []string {
	tb.Helper()
	files, err := filepath.Glob(filepath.Join(archive, "warcs", "*", "*.warc.gz"))
	Must(tb, err)
	return files
}

// Records is AllRecords without the folder aliases, which are no captures.
func Records(tb testing.TB, archive string) []Record {
	tb.Helper()
	return slices.DeleteFunc(AllRecords(tb, archive), func(r Record) bool { return r.Get("Sheaf-Alias-Of") != "" })
}

// AllRecords reads the finished files of an archive, in the order of WARC-Date.
func AllRecords(tb testing.TB, archive string) (records []Record) {
	tb.Helper()
	for _, name := range WARCFiles(tb, archive) {
		records = append(records, readWARC(tb, name)...)
	}
	slices.SortStableFunc(records, func(a, b Record) int { return strings.Compare(a.Get("WARC-Date"), b.Get("WARC-Date")) })
	return records
}

// JournalRecords reads the archive's own records, in the journal's finished files.
func JournalRecords(tb testing.TB, archive string) (records []Record) {
	tb.Helper()
	files, err := filepath.Glob(filepath.Join(archive, "warcs", "sheaf.journal", "*", "*.warc.gz"))
	Must(tb, err)
	for _, name := range files {
		records = append(records, readWARC(tb, name)...)
	}
	return slices.DeleteFunc(records, func(r Record) bool { return r.Type() == "warcinfo" })
}

func readWARC(tb testing.TB, name string) (records []Record) {
	tb.Helper()
	file, err := os.Open(name)
	Must(tb, err)
	defer file.Close()
	members, unzip := bufio.NewReader(file), new(gzip.Reader)
	for {
		if err = unzip.Reset(members); errors.Is(err, io.EOF) {
			return records
		}
		Must(tb, err)
		unzip.Multistream(false)
		member := textproto.NewReader(bufio.NewReader(unzip))
		version, lineErr := member.ReadLine()
		fields, headerErr := member.ReadMIMEHeader()
		rest, restErr := io.ReadAll(member.R)
		Must(tb, errors.Join(lineErr, headerErr, restErr))
		block, ended := strings.CutSuffix(string(rest), "\r\n\r\n")
		if version != "WARC/1.1" || !ended || strconv.Itoa(len(block)) != fields.Get("Content-Length") {
			tb.Fatalf("%s: a gzip member is not exactly one WARC 1.1 record: %q %v", name, version, fields)
		}
		records = append(records, Record{fields, block})
	}
}

// CountTypes counts an archive's records by WARC-Type.
func CountTypes(tb testing.TB, archive string) map[string]int {
	tb.Helper()
	counts := map[string]int{}
	for _, r := range Records(tb, archive) {
		counts[r.Type()]++
	}
	return counts
}

// Archived returns the site at baseURL as an archive last saw it, by path.
func Archived(tb testing.TB, archive, baseURL string) Files {
	tb.Helper()
	site, payloads := Files{}, Files{}
	for _, r := range Records(tb, archive) {
		path, err := url.PathUnescape(strings.TrimPrefix(r.URL(), baseURL+"/"))
		Must(tb, err)
		id := r.Get("WARC-Record-ID")
		switch r.Type() {
		case "resource":
			site[path], payloads[id] = r.Block, r.Block
		case "response":
			resp, err := http.ReadResponse(bufio.NewReader(strings.NewReader(r.Block)), nil)
			Must(tb, err)
			body, err := io.ReadAll(resp.Body)
			Must(tb, errors.Join(err, resp.Body.Close()))
			site[path], payloads[id] = string(body), string(body)
		case "revisit":
			original, found := payloads[r.Get("WARC-Refers-To")]
			if site[path] = original; !found {
				tb.Errorf("the revisit of %s refers to no earlier record", r.URL())
			}
		case "metadata":
			if strings.Contains(r.Block, `<header status="deleted">`) || strings.Contains(r.Block, `<rs:md change="deleted"`) {
				delete(site, path)
			}
		}
	}
	return site
}
