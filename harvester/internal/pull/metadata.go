package pull

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/content/biblio"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// DSpace, EPrints and aggregators put the time of the request into each record.
var timeOfRequest = regexp.MustCompile(`(?s)(?:CREATEDATE|LASTMODDATE|harvestDate)="[^"]*"|DIDLInfo[\s>].*?DIDLInfo>`)

// storeMetadata stores a record as it came, under its GetRecord URL. One that is
// damaged is stored too, and reported as failed.
func (s *recordStore) storeMetadata(ctx context.Context, r *oaipmh.Received, metadata io.WriterTo) error {
	record := s.spools.New()
	handedOver := false
	defer func() {
		if !handedOver {
			record.Close()
		}
	}()
	if err := writeRecord(record, r, metadata); err != nil {
		return err
	}
	source, fingerprint, err := readBack(record)
	if err != nil {
		return err
	}
	content := biblio.Read(source)
	fault := cmp.Or(r.Fault, content.Fault)
	header := r.Header
	if header.Identifier == "" {
		header.Identifier = unidentified + fingerprint
		fault = errors.New("it has no identifier")
	}
	address := s.recordURL(header.Identifier)

	// With no resource there is nothing to revisit, even in a full pull.
	isStored, err := s.skipIfSeenSince(ctx, header, fingerprint, 0)
	if err != nil {
		return err
	}
	s.addLinks(content.Links, address, isStored)
	if isStored {
		return nil
	}
	capture := captures.Capture{URL: address, Time: time.Now(), Metadata: record, Release: record.Close}
	if fault != nil {
		capture.Log = crawllog.Entry{Fate: crawllog.FateFailed, Reason: fault.Error() + "; it is stored as received"}
		s.observer.Notice(fmt.Sprintf("%s: %s: %s", crawllog.FateFailed, header.Identifier, capture.Log.Reason))
	}
	handedOver = true
	return s.add(ctx, header, fingerprint, capture)
}

// unidentified begins the name that is given to a record without an identifier.
const unidentified = "unidentified:"

// readBack returns as much of a record as is parsed, and the fingerprint of all of it.
func readBack(record *spool.Spool) (source []byte, fingerprint string, _ error) {
	in := record.Reader()
	source = make([]byte, min(record.Size(), biblio.MaxSize+1))
	if _, err := io.ReadFull(in, source); err != nil {
		return nil, "", err
	}
	hash := sha256.New()
	hash.Write(timeOfRequest.ReplaceAll(source, nil))
	if _, err := io.Copy(hash, in); err != nil {
		return nil, "", err
	}
	return source, hex.EncodeToString(hash.Sum(nil)[:16]), nil
}

// addLinks has the links of a new or changed record fetched again, and those of an
// unchanged one only if the archive lacks them.
func (s *recordStore) addLinks(references []string, via string, isUnchanged bool) {
	// Sheaf's own endpoint has formats for its resources, so any other is wanted for itself.
	if s.isSheaf {
		return
	}
	since := time.Now()
	if isUnchanged && s.recheckBefore == 0 {
		since = time.Unix(0, 0)
	}
	for _, reference := range references {
		s.links.add(reference, via, since)
	}
}
