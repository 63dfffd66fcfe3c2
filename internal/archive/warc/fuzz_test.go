package warc_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// An import copies what Scan finds, so each copy must be one record with the same block.
func FuzzScan(f *testing.F) {
	const response = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
	arc := fmt.Sprintf("filedesc://a.arc 0.0.0.0 20050101000000 text/plain 4\n1 0\n\nhttp://a.test/a b 192.0.2.1 200501010000 text/html %d\n%s\n", len(response), response)
	record := fmt.Sprintf("WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: <http://a.test/>\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", len(response), response)
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := io.WriteString(zip, record)
	testkit.Must(f, err)
	testkit.Must(f, zip.Close())
	for _, seed := range []string{arc, record + "junk" + record, packed.String() + packed.String()[:40] + packed.String()} {
		f.Add(seed)
	}
	spools, encoder := spool.NewPool(f.TempDir()), new(warc.Encoder)
	f.Fuzz(func(t *testing.T, file string) {
		for found, err := range warc.Scan(testkit.Section(file), 0, spools) {
			if err != nil {
				continue
			}
			_, _ = io.Copy(io.Discard, warc.ReadResponse(found.Fields, found.Open()).Body) // it need only end
			want, _, err := warc.DigestOf(found.Open())
			testkit.Must(t, err)
			var copied bytes.Buffer
			testkit.Must(t, encoder.Copy(&copied, found, testkit.Section(file)))
			records := 0
			for again, err := range warc.Scan(testkit.Section(copied.String()), 0, spools) {
				testkit.Must(t, err)
				if got, _, _ := warc.DigestOf(again.Open()); got == want && again.IsMember {
					records++
				}
			}
			if records != 1 {
				t.Errorf("the record at %d was copied as %d records", found.Offset, records)
			}
		}
	})
}
