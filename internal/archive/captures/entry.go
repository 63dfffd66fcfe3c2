package captures

import (
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
)

// Kind is what a record says of its URL.
type Kind string

// The kinds.
const (
	KindContent   Kind = "content"
	KindTruncated Kind = "truncated"
	// KindRevisit says that the payload is that of another record.
	KindRevisit Kind = "revisit"
	// KindMetadata is an OAI-PMH record with no resource beside it.
	KindMetadata Kind = "metadata"
	KindDeletion Kind = "deletion"

	// kindNone only accompanies another record.
	kindNone Kind = ""
)

// HasPayload reports whether an entry of this kind can be replayed.
func (k Kind) HasPayload() bool { return k == KindContent || k == KindTruncated || k == KindRevisit }

// An Entry is a line of the capture index: one record about one URL.
type Entry struct {
	// Key is the URL in SURT form, which is the same for several spellings and for all methods.
	Key, URL string
	Time     time.Time
	// Method is that of the request, and GET if the capture has no request record.
	Method string
	// BodyDigest is the SHA-256 of the request's body, written like Digest. It is empty
	// if there was none.
	BodyDigest string
	Kind       Kind
	Status     int
	MIME       string
	// Digest is the payload's, after its algorithm and a colon. It is empty for
	// some revisits by other programs.
	Digest     string
	ID         string
	Collection string
	// WARC is the file's path under the folder warcs.
	WARC           string
	Offset, Length int64

	file int64
	crc  uint32
	// encodedBody is the request's body as it is in a CDX key.
	encodedBody string
}

func (e Entry) isPlainGET() bool { return e.Method == http.MethodGet && e.BodyDigest == "" }

// CDXKey returns an entry's key in a CDX file, and the request's body as it is in
// that key. Unlike the entry's own Key it has any other method than GET, and the body.
func CDXKey(e Entry) (key, encodedBody string) {
	if e.Method == http.MethodGet || e.Method == "" {
		return e.Key, ""
	}
	return requestkey.CDX(e.Method, e.URL, e.encodedBody), e.encodedBody
}

// Is reports whether two entries are of one record.
func (e Entry) Is(other Entry) bool { return e.WARC == other.WARC && e.Offset == other.Offset }

// selectEntries begins a query for scanEntry, and needs a condition. CROSS JOIN
// makes SQLite start from records.
const (
	selectEntries = "SELECT " + entryColumns + fromEntries
	entryColumns  = `key, url, time, method, body_digest, kind, status, mime, digest, records.id, collection, name, "offset", length, warc, crc, encoded_body`
	fromEntries   = " FROM records CROSS JOIN warcs WHERE warc = warcs.id AND "
)

// columns returns where entryColumns are scanned to, followed by more.
func (e *Entry) columns(micros *int64, more ...any) []any {
	return append([]any{
		&e.Key, &e.URL, micros, &e.Method, &e.BodyDigest, &e.Kind, &e.Status, &e.MIME, &e.Digest, &e.ID,
		&e.Collection, &e.WARC, &e.Offset, &e.Length, &e.file, &e.crc, &e.encodedBody,
	}, more...)
}

func scanEntry(row index.Row, e *Entry) error {
	var micros int64
	err := row.Scan(e.columns(&micros)...)
	e.Time = time.UnixMicro(micros).UTC()
	return err
}

// hasDigest is the condition for the content records with the digest $1. It uses
// the index "payloads". The || keeps SQLite from putting $1 in place of the
// column, which would hide that index from it.
const hasDigest = "kind = 'content' AND substr(digest, 8, 12) = substr($1, 8, 12) AND digest || '' = $1"
