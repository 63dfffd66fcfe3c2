package captures

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// This file has the shapes that records need for replay tools to show them rightly.

// metadataPrefix comes before the URL in the target of a metadata record, which pywb
// would otherwise replay in place of the page. Its keys ignore the scheme, so the
// host must differ too.
const metadataPrefix = "metadata://sheaf.invalid/"

// aliasMIME marks the row of a folder alias in the index.
const aliasMIME = "warc/revisit"

const httpResponseType = "application/http;msgtype=response"

// subjectOf returns the URL of the capture that a record belongs to.
func subjectOf(fields *gowarc.WarcFields) string {
	if isFolderAlias(fields) {
		return fields.Get(fieldAliasOf)
	}
	target := warc.URI(fields, gowarc.WarcTargetURI)
	if isType(fields, gowarc.Metadata) {
		return strings.TrimPrefix(target, metadataPrefix)
	}
	return target
}

// readResponse is warc.ReadResponse, and also knows a 304 whose head is in the next record.
func readResponse(fields *gowarc.WarcFields, block io.Reader) warc.Response {
	response := warc.ReadResponse(fields, block)
	if isType(fields, gowarc.Revisit) && fields.Has(fieldResponseStatus) {
		response.Status = http.StatusNotModified
		response.HasHead = true
	}
	return response
}

// splitNotModified takes a revisit whose block is the head of a 304, which replay
// tools would send to a browser that has nothing cached. It moves that head into a
// metadata record. confirmedHead takes its place, and is nearly always empty.
func splitNotModified(revisit warc.Record, confirmedHead []byte) (emptied, head warc.Record) {
	head = warc.New(gowarc.Metadata, warc.Date(revisit.Fields, gowarc.WarcDate), revisit.Block)
	head.Set(gowarc.WarcTargetURI, metadataPrefix+subjectOf(revisit.Fields))
	head.Set(gowarc.WarcRefersTo, revisit.ID())
	head.Set(gowarc.ContentType, httpResponseType)

	emptied = warc.Record{Fields: revisit.Fields, Block: whole(bytes.NewReader(confirmedHead))}
	emptied.Fields.SetInt64(gowarc.ContentLength, emptied.Block.Size())
	emptied.Fields.Delete(gowarc.WarcBlockDigest)
	if len(confirmedHead) == 0 {
		emptied.Fields.Delete(gowarc.ContentType)
	}
	emptied.Set(fieldResponseStatus, strconv.Itoa(http.StatusNotModified))
	return emptied, head
}

// headToRepeat returns the block for the revisit of a 304. confirmed is the URL's last
// response in full. With an empty block, replay tools send the original's head, which
// will not do if the same bytes first came with another status or type.
func (r *Reader) headToRepeat(confirmed *Entry, original Entry) []byte {
	if confirmed == nil || confirmed.Kind != KindRevisit {
		return nil
	}
	if confirmed.Status == original.Status && confirmed.MIME == original.MIME {
		return nil
	}
	record, err := r.readRecord(*confirmed)
	if err != nil {
		return nil // the original's head is better than none
	}
	head, _ := io.ReadAll(record.Open()) // it is in memory
	return head
}

// indexPages are the files that a server gives for a folder, in the order that it tries them.
func indexPages() []string { return []string{"index.html", "index.htm"} }

// folderURL returns the URL of the folder whose index page an address is, or "".
func folderURL(address string) string {
	nameStart := strings.LastIndexByte(address, '/') + 1
	if !slices.Contains(indexPages(), address[nameStart:]) || strings.Contains(address, "?") {
		return ""
	}
	return address[:nameStart]
}

// folderAlias returns a revisit that shows a pulled index page at its folder's URL,
// which an endpoint does not list. page is a resource, response or revisit record.
func folderAlias(page *gowarc.WarcFields) warc.Record {
	address := subjectOf(page)
	alias := warc.New(gowarc.Revisit, warc.Date(page, gowarc.WarcDate), whole(bytes.NewReader(nil)))
	alias.Set(gowarc.WarcTargetURI, folderURL(address))
	alias.Set(fieldAliasOf, address)
	alias.Set(gowarc.WarcProfile, gowarc.ProfileIdenticalPayloadDigestV1_1)
	alias.Set(gowarc.WarcPayloadDigest, page.Get(gowarc.WarcPayloadDigest))
	if isType(page, gowarc.Revisit) {
		for _, name := range []string{gowarc.WarcRefersTo, gowarc.WarcRefersToTargetURI, gowarc.WarcRefersToDate} {
			alias.Set(name, page.Get(name))
		}
		return alias
	}
	alias.Set(gowarc.WarcRefersTo, page.Get(gowarc.WarcRecordID))
	alias.Set(gowarc.WarcRefersToTargetURI, address)
	alias.Set(gowarc.WarcRefersToDate, page.Get(gowarc.WarcDate))
	return alias
}

func isFolderAlias(fields *gowarc.WarcFields) bool {
	return isType(fields, gowarc.Revisit) && fields.Has(fieldAliasOf)
}
