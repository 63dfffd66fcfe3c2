package browsertest

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nlnwa/gowarc/v3"
)

// marshalWARC writes each response and then its request, as Browsertrix and warcio do.
func marshalWARC(exchanges []exchange) (string, error) {
	var warc strings.Builder
	for _, e := range exchanges {
		responseID, err := writeRecord(&warc, e.builder(gowarc.Response), e.response)
		if err != nil {
			return "", fmt.Errorf("recording the response of %s: %w", e.url, err)
		}
		request := e.builder(gowarc.Request)
		request.AddWarcHeader(gowarc.WarcConcurrentTo, responseID)
		if _, err := writeRecord(&warc, request, e.request); err != nil {
			return "", fmt.Errorf("recording the request for %s: %w", e.url, err)
		}
	}
	return warc.String(), nil
}

func (e exchange) builder(recordType gowarc.RecordType) gowarc.WarcRecordBuilder {
	builder := gowarc.NewRecordBuilder(recordType, gowarc.WithAddMissingContentLength(true), gowarc.WithAddMissingDigest(true))
	builder.AddWarcHeader(gowarc.WarcTargetURI, e.url)
	builder.AddWarcHeader(gowarc.WarcDate, e.began.UTC().Format("2006-01-02T15:04:05.000Z"))
	builder.AddWarcHeader(gowarc.ContentType, "application/http; msgtype="+recordType.String())
	return builder
}

// writeRecord writes one gzip member, and returns the record's WARC-Record-ID.
func writeRecord(w io.Writer, builder gowarc.WarcRecordBuilder, block []byte) (string, error) {
	if _, err := builder.Write(block); err != nil {
		return "", errors.Join(err, builder.Close())
	}
	record, _, err := builder.Build()
	if err != nil {
		return "", err
	}
	defer record.Close()
	member := gzip.NewWriter(w)
	if _, _, err := gowarc.NewMarshaler().Marshal(member, record, 0); err != nil {
		return "", err
	}
	return record.WarcHeader().Get(gowarc.WarcRecordID), member.Close()
}
