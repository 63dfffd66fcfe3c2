package captures

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/google/uuid"
	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// reshape returns a stored record of a capture in today's shapes, which those of the
// first release lack.
func (r *Reader) reshape(ctx context.Context, stored, capture Entry) ([]ExportRecord, error) {
	switch {
	case stored.isAlias():
		return []ExportRecord{{Entry: stored.atFolder(), IsAlias: true}}, nil
	case stored.Kind == KindRevisit && stored.Status == http.StatusNotModified:
		return r.exportNotModified(ctx, stored)
	case !stored.Kind.HasPayload() && stored.MIME == xmlType:
		return r.exportMetadata(ctx, stored, capture)
	}
	return []ExportRecord{{Entry: stored}}, nil
}

// FolderAlias returns the stored record that shows a capture at its folder's URL, as
// a revisit of that URL. It returns nil if there is none.
func (r *Reader) FolderAlias(ctx context.Context, e Entry) (*Entry, error) {
	if folderURL(e.URL) == "" {
		return nil, nil
	}
	records, err := r.Records(ctx, e)
	for _, record := range records {
		if record.isAlias() {
			alias := record.atFolder()
			return &alias, nil
		}
	}
	return nil, err
}

func (e Entry) isAlias() bool { return e.Kind == kindNone && e.MIME == aliasMIME }

func (e Entry) atFolder() Entry {
	e.URL = folderURL(e.URL)
	e.Key = surt.Key(e.URL)
	e.Kind = KindRevisit
	return e
}

func (r *Reader) exportNotModified(ctx context.Context, e Entry) ([]ExportRecord, error) {
	revisit, err := r.readRecord(e)
	if err != nil {
		return nil, err
	}
	// Another program's revisit may not say enough to find its original's head.
	namesOriginal := strings.HasPrefix(e.Digest, "sha256:") && revisit.Fields.Has(gowarc.WarcRefersToDate)
	if revisit.Fields.Has(fieldResponseStatus) || !namesOriginal {
		return []ExportRecord{{Entry: e}}, nil
	}
	original, err := r.Original(ctx, e)
	if err != nil {
		return nil, err
	}
	confirmed, err := r.confirmedBy(ctx, e, original.Digest)
	if err != nil {
		return nil, err
	}
	emptied, head := splitNotModified(revisit, r.headToRepeat(confirmed, original))
	deriveID(head, e)
	emptied.Set(gowarc.WarcConcurrentTo, head.ID())
	added := e
	added.Kind = kindNone
	return []ExportRecord{{Entry: e, rewritten: &emptied}, {Entry: added, rewritten: &head}}, nil
}

// exportMetadata takes a record that may be a CRATE, and the capture that it belongs to.
func (r *Reader) exportMetadata(ctx context.Context, e, capture Entry) ([]ExportRecord, error) {
	fields, err := r.readFields(e)
	if err != nil {
		return nil, err
	}
	if itemOf(fields) == nil || !surt.IsWeb(warc.URI(fields, gowarc.WarcTargetURI)) {
		return []ExportRecord{{Entry: e}}, nil
	}
	metadata, err := r.readRecord(e)
	if err != nil {
		return nil, err
	}
	metadata.Set(gowarc.WarcTargetURI, metadataPrefix+e.URL)
	records := []ExportRecord{{Entry: e, rewritten: &metadata}}
	if !capture.Kind.HasPayload() || folderURL(capture.URL) == "" {
		return records, nil
	}

	folder := capture.atFolder()
	crawled, err := r.firstEntry(ctx, "key = $1 AND url = $2 AND collection = $3 AND kind != ''", folder.Key, folder.URL, folder.Collection)
	if crawled != nil || err != nil {
		return records, err
	}
	page, err := r.readFields(capture)
	if err != nil {
		return nil, err
	}
	alias := folderAlias(page)
	deriveID(alias, capture)
	return append(records, ExportRecord{Entry: folder, IsAlias: true, rewritten: &alias}), nil
}

// deriveID gives a record that is added to a capture the same ID in every export.
func deriveID(added warc.Record, capture Entry) {
	name := capture.ID + added.Fields.Get(gowarc.WarcType)
	added.Fields.SetId(gowarc.WarcRecordID, uuid.NewSHA1(uuid.NameSpaceURL, []byte(name)).URN())
}

func (r *Reader) readFields(e Entry) (*gowarc.WarcFields, error) {
	stored, err := r.openRecord(e.WARC, e.Offset)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	return stored.stream.Fields, nil
}

// readRecord reads a record without a payload into memory.
func (r *Reader) readRecord(e Entry) (warc.Record, error) {
	stored, err := r.openRecord(e.WARC, e.Offset)
	if err != nil {
		return warc.Record{}, err
	}
	defer stored.Close()
	block, err := io.ReadAll(stored.stream.Block)
	if err != nil {
		return warc.Record{}, stored.explain(err)
	}
	return warc.Record{Fields: stored.stream.Fields, Block: whole(bytes.NewReader(block))}, nil
}
