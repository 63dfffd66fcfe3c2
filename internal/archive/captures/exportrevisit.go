package captures

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// A standInKey names the revisits that can share one filled-in record. Replay tools may
// take that record's head for theirs, so they must be of the same request.
type standInKey struct {
	original                            recordPlace
	url, method, bodyDigest, collection string
}

// resolveRevisit changes the records of a revisit so that they refer to nothing outside
// the export. The first revisit of an outside original is filled in with the payload, and
// the URL's later ones refer to that.
func (x *Exporter) resolveRevisit(ctx context.Context, e Entry, records []ExportRecord) error {
	original, err := x.reader.Original(ctx, e)
	if err != nil {
		return err
	}
	if err := x.CheckOriginal(original); err != nil {
		return err
	}
	own := &records[slices.IndexFunc(records, func(r ExportRecord) bool { return r.Entry.Is(e) && r.Entry.Kind == KindRevisit && !r.IsAlias })]
	revisit, err := x.contentOf(*own)
	if err != nil {
		return err
	}

	key := standInKey{original.place(), e.URL, e.Method, e.BodyDigest, e.Collection}
	standIn, hasStandIn := x.standIns.Get(key)
	switch named := warc.URI(revisit.Fields, gowarc.WarcRefersToTargetURI); {
	case hasStandIn:
		referTo(revisit, standIn)
		own.rewritten = &revisit
	case !x.rules.Takes(original):
		if err := x.fillIn(ctx, own, revisit); err != nil {
			return err
		}
		x.standIns.Add(key, own.Entry)
	case named != "" && named != original.URL:
		// The one that it names is not held, and another record has the same payload.
		referTo(revisit, original)
		own.rewritten = &revisit
	default:
		return nil
	}
	renewAliases(records, own.rewritten.Fields)
	return nil
}

func (x *Exporter) contentOf(r ExportRecord) (warc.Record, error) {
	if r.rewritten != nil {
		return *r.rewritten, nil
	}
	return x.reader.readRecord(r.Entry)
}

func referTo(revisit warc.Record, original Entry) {
	revisit.Set(gowarc.WarcRefersTo, original.ID)
	revisit.Set(gowarc.WarcRefersToTargetURI, original.URL)
	revisit.Set(gowarc.WarcRefersToDate, warc.FormatDate(original.Time))
}

// renewAliases is needed because a folder alias names its page's original.
func renewAliases(records []ExportRecord, page *gowarc.WarcFields) {
	for i, record := range records {
		if !record.IsAlias {
			continue
		}
		id := record.Entry.ID
		if record.rewritten != nil {
			id = record.rewritten.ID()
		}
		alias := folderAlias(page)
		alias.Set(gowarc.WarcRecordID, id)
		records[i].rewritten = &alias
	}
}

// fillIn makes a response or resource of a revisit, with the same ID, URL and date.
func (x *Exporter) fillIn(ctx context.Context, own *ExportRecord, revisit warc.Record) error {
	e := own.Entry
	response, err := x.reader.Response(ctx, e)
	if err != nil {
		return err
	}
	defer response.Close()
	head, err := x.headOf(ctx, e, revisit, response)
	if err != nil {
		return err
	}
	payload, err := response.Payload()
	if err != nil {
		return err
	}
	block := x.newBlock()
	if _, err := io.Copy(block, io.MultiReader(bytes.NewReader(head), payload)); err != nil {
		return err
	}

	filled := warc.Record{Fields: revisit.Fields, Block: whole(block)}
	filled.Set(fieldFilledIn, cmp.Or(warc.URI(revisit.Fields, gowarc.WarcProfile), gowarc.ProfileIdenticalPayloadDigestV1_1))
	for _, name := range []string{
		gowarc.WarcProfile, gowarc.WarcRefersTo, gowarc.WarcRefersToTargetURI, gowarc.WarcRefersToDate, gowarc.WarcTruncated, gowarc.WarcBlockDigest,
		"WARC-Refers-To-Filename", "WARC-Refers-To-File-Offset", // Heritrix has written these
	} {
		filled.Fields.Delete(name)
	}
	filled.Fields.SetInt64(gowarc.ContentLength, block.Size())
	if head == nil {
		filled.Set(gowarc.WarcType, gowarc.Resource.String())
	} else {
		filled.Set(gowarc.WarcType, gowarc.Response.String())
		filled.Set(gowarc.ContentType, httpResponseType)
	}
	if e.Digest == "" || warc.IsOfNothing(e.Digest) {
		filled.Set(gowarc.WarcPayloadDigest, response.Original.Digest)
	}
	if response.Original.Kind == KindTruncated {
		filled.Set(gowarc.WarcTruncated, "unspecified")
	}

	row := rowOf(filled.Fields, filled.Open())
	own.Entry.Kind, own.Entry.Status, own.Entry.MIME, own.Entry.Digest = row.kind, row.status, row.mime, row.digest
	own.IsFilledIn = true
	own.rewritten = &filled
	return nil
}

// headOf returns the HTTP head with which a revisit is replayed, for a payload that has
// no chunk framing. It is nil for a resource that came by value.
func (x *Exporter) headOf(ctx context.Context, e Entry, revisit warc.Record, response *Response) ([]byte, error) {
	stated := warc.ReadResponse(revisit.Fields, revisit.Open())
	if stated.HasHead && stated.Status != http.StatusNotModified {
		rest, _ := io.Copy(io.Discard, stated.Framed) // it is in memory
		head, _ := io.ReadAll(io.LimitReader(revisit.Open(), revisit.Block.Size()-rest))
		return withoutFraming(head), nil
	}
	if e.Status != http.StatusNotModified && !warc.IsHTTP(revisit.Fields) {
		metadata, err := x.reader.Metadata(ctx, e)
		if metadata != nil || err != nil {
			return nil, err
		}
	}
	var head bytes.Buffer
	fmt.Fprintf(&head, "HTTP/1.1 %d %s\r\n", response.Status, http.StatusText(response.Status))
	_ = OwnHeader(e, response).Write(&head) // a Buffer cannot fail
	return withoutFraming(head.Bytes()), nil
}

// OwnHeader returns the header of a capture's response. If that is borrowed from another
// URL's record, it keeps only what describes the payload.
func OwnHeader(e Entry, response *Response) http.Header {
	if response.headURL == e.URL {
		return response.Header
	}
	header := http.Header{}
	for _, name := range []string{"Content-Type", "Content-Encoding", "Content-Language", "Content-Range"} {
		if values := response.Header[name]; values != nil {
			header[name] = values
		}
	}
	return header
}

// withoutFraming removes a head's Transfer-Encoding, and makes sure of its empty line.
func withoutFraming(head []byte) []byte {
	var kept []byte
	for line := range bytes.Lines(head) {
		name, _, _ := bytes.Cut(line, []byte(":"))
		if !bytes.EqualFold(name, []byte("Transfer-Encoding")) {
			kept = append(kept, line...)
		}
	}
	return append(bytes.TrimRight(kept, "\r\n"), "\r\n\r\n"...)
}
