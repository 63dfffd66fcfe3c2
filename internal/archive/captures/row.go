package captures

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A recordRow is a record's row in the index.
type recordRow struct {
	place                                warc.Place
	id, url, key, mime, digest, refersTo string

	kind    Kind
	time    time.Time
	status  int
	item    *pulls.Item
	request requestKey
	// isPart says that it is a 206 with less than the whole resource.
	isPart   bool
	measures measures
	// description is nil unless the record is a CRATE that an archive has made.
	description *descriptionRow

	// The rest is not stored.
	isRequest bool
	// concurrent has the IDs in WARC-Concurrent-To. In a file of ours it names the
	// next record of the same capture.
	concurrent []string
	// partnerOffset is that of the request or response which joinRequests has paired it with.
	partnerOffset int64
}

// rowOf derives a row from its record, and joinRequests then adds the request.
// Writing, recovery and import all use the two, so the index can hold nothing that
// the WARC files do not.
func rowOf(fields *gowarc.WarcFields, block io.Reader) recordRow {
	r, response := rowOfHead(fields, block)
	if r.holdsPayload() && r.digest == "" {
		r.digest = warc.SHA1Of(response.Body)
	}
	return r
}

// measuredRowOf is rowOf for a record that is about to be indexed. One whose chunks
// broke off gets no measures.
func measuredRowOf(fields *gowarc.WarcFields, block io.Reader) recordRow {
	r, response := rowOfHead(fields, block)
	if !r.holdsPayload() {
		return r
	}
	if r.digest != "" {
		r.measures, _ = measure(response.Body, response.Size, response.Header)
		return r
	}
	r.digest = warc.SHA1While(response.Body, func(payload io.Reader) {
		r.measures, _ = measure(payload, response.Size, response.Header)
	})
	return r
}

func (r *recordRow) holdsPayload() bool { return r.kind == KindContent || r.kind == KindTruncated }

// rowOfHead leaves any payload unread, in the response.
func rowOfHead(fields *gowarc.WarcFields, block io.Reader) (recordRow, warc.Response) {
	r := recordRow{
		id:         warc.ID(fields, gowarc.WarcRecordID),
		url:        subjectOf(fields),
		mime:       format.Essence(fields.Get(gowarc.ContentType)),
		digest:     warc.NormalDigest(fields.Get(gowarc.WarcPayloadDigest)),
		time:       warc.Date(fields, gowarc.WarcDate),
		refersTo:   warc.ID(fields, gowarc.WarcRefersTo),
		item:       itemOf(fields),
		request:    plainGET(),
		isRequest:  isType(fields, gowarc.Request),
		concurrent: warc.ConcurrentIDs(fields),
	}
	if r.url != "" {
		page, _ := RenderedPage(r.url)
		r.key = surt.Key(page)
	}
	if r.isRequest {
		r.request = requestKeyOf(block)
	}
	if isFolderAlias(fields) {
		// It only accompanies its index page, which replay finds by itself.
		r.mime = aliasMIME
		r.refersTo = ""
		return r, warc.Response{}
	}
	r.kind = r.kindBy(fields)
	if !r.kind.HasPayload() {
		r.digest = cmp.Or(r.digest, warc.NormalDigest(fields.Get(gowarc.WarcBlockDigest)))
		r.description = descriptionRowOf(fields, block)
		return r, warc.Response{}
	}
	response := readResponse(fields, block)
	r.status = response.Status
	r.isPart = IsPart(response.Status, response.Header)
	r.mime = format.Essence(response.Header.Get("Content-Type"))
	return r, response
}

// looseKey needs joinRequests to have been called.
func (r *recordRow) looseKey() int64 {
	return int64(requestkey.LooseToStore(r.request.method, r.url, r.request.body.Loose))
}

// IsPart reports whether a response is a 206 with less than the whole resource.
func IsPart(status int, header http.Header) bool {
	if status != http.StatusPartialContent {
		return false
	}
	var last, size int64
	_, err := fmt.Sscanf(header.Get("Content-Range"), "bytes 0-%d/%d", &last, &size)
	return err != nil || last != size-1
}

func isType(fields *gowarc.WarcFields, recordType gowarc.RecordType) bool {
	return fields.Get(gowarc.WarcType) == recordType.String()
}

func (r *recordRow) kindBy(fields *gowarc.WarcFields) Kind {
	hasContent := isType(fields, gowarc.Resource) || isType(fields, gowarc.Response)
	switch {
	case !surt.IsWeb(r.url):
		return kindNone
	case hasContent && warc.IsPartial(fields):
		return KindTruncated
	case hasContent:
		return KindContent
	case isType(fields, gowarc.Revisit) && warc.RepeatsPayload(fields):
		return KindRevisit
	case r.item != nil && r.item.Deleted:
		return KindDeletion
	case r.item != nil && r.refersTo == "":
		return KindMetadata
	}
	return kindNone
}

// A fileRow is a WARC file's row in the index.
type fileRow struct {
	name, collection string
	// size is how much of the file is indexed.
	size int64
}

// indexRecords returns the change that lists synced records of a file, and the
// OAI-PMH items in them. run is the one that wrote them, or 0 if that is not known.
func indexRecords(file fileRow, rows []recordRow, run int64) index.Change {
	imported := isImported(file.name)
	return func(ctx context.Context, t *database.Transaction) {
		t.Exec(ctx, `INSERT INTO warcs (name, collection, size, imported) VALUES (?, ?, ?, ?)
			ON CONFLICT (name) DO UPDATE SET size = excluded.size`, file.name, file.collection, file.size, imported)
		var fileID int64
		t.Find(ctx, "SELECT id FROM warcs WHERE name = ?", file.name, &fileID)
		var times []int64
		for _, r := range rows {
			if r.kind.HasPayload() {
				times = append(times, r.time.UnixMicro())
			}
			t.Exec(ctx, "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
				fileID, r.place.Offset, r.place.Length, r.place.CRC, r.id, string(r.kind), r.url, r.time.UnixMicro(),
				r.status, r.mime, r.digest, r.refersTo, r.key, r.request.method, r.request.body.Digest,
				r.request.body.Encoded, r.looseKey(), r.isPart, r.measures.size, r.measures.title)
			if r.description != nil {
				r.description.insert(ctx, t, fileID, r)
			}
			if r.item != nil && !imported {
				pulls.Index(ctx, t, file.collection, r.item, r.url, run)
			}
		}
		if len(times) > 0 {
			t.Exec(ctx, `UPDATE warcs SET captures = captures + ?1, earliest = min(coalesce(earliest, ?2), ?2), latest = max(coalesce(latest, ?3), ?3)
				WHERE id = ?4`, len(times), slices.Min(times), slices.Max(times), fileID)
		}
	}
}
