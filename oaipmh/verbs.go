package oaipmh

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/web/keepalive"
)

const setsPerPage = 1000

// An exchange answers one well-formed request from a Repository.
type exchange struct {
	*response
	repository Repository
	headOnly   bool
	clock      func() (time.Time, error)
	keepAlive  *keepalive.Timer
}

func (x exchange) answer(ctx context.Context) error {
	switch x.request.verb {
	case verbIdentify:
		return x.identify(ctx)
	case verbListMetadataFormats:
		return x.listFormats(ctx)
	case verbListSets:
		return x.listSets(ctx)
	case verbGetRecord:
		return x.getRecord(ctx)
	default:
		return x.list(ctx)
	}
}

func (x exchange) identify(ctx context.Context) error {
	id, err := x.repository.Identify(ctx)
	if err != nil {
		return err
	}
	id.BaseURL, id.Granularity = x.baseURL, x.granularity
	id.Compressions = []string{encodingGzip, encodingDeflate}
	id.Deletions = cmp.Or(id.Deletions, DeletionsNotKept)
	x.begin()
	x.identity(id)
	return nil
}

func (x exchange) listFormats(ctx context.Context) error {
	formats, err := x.repository.Formats(ctx, x.request.identifier)
	if err != nil {
		return err
	}
	if len(formats) == 0 {
		return errorf(NoMetadataFormats, "no metadata is available for this item")
	}
	x.begin()
	for _, f := range formats {
		x.format(f)
	}
	return nil
}

func (x exchange) sets(ctx context.Context) ([]Set, error) {
	sets, err := x.repository.Sets(ctx)
	if err == nil && len(sets) == 0 {
		err = errorf(NoSetHierarchy, "this repository has no sets")
	}
	return sets, err
}

func (x exchange) listSets(ctx context.Context) error {
	start, err := bookmarkOf(x.request, x.granularity)
	if err != nil {
		return err
	}
	sets, err := x.sets(ctx)
	if err != nil {
		return err
	}
	if start.cursor >= len(sets) {
		return errorf(BadResumptionToken, "the sets have changed; start the list again")
	}
	end, next := min(start.cursor+setsPerPage, len(sets)), ""
	if end < len(sets) {
		next = strconv.Itoa(end)
	}
	x.begin()
	for _, s := range sets[start.cursor:end] {
		x.set(s)
	}
	start.listSize = len(sets)
	x.resumption(start, end-start.cursor, next)
	return nil
}

func (x exchange) checkFormat(ctx context.Context, identifier, prefix string) error {
	formats, err := x.repository.Formats(ctx, identifier)
	if err != nil {
		return err
	}
	prefixes := make([]string, len(formats))
	for i, f := range formats {
		prefixes[i] = f.Prefix
	}
	if !slices.Contains(prefixes, prefix) {
		return errorf(CannotDisseminateFormat, "there is no format %s; use one of: %s", prefix, strings.Join(prefixes, ", "))
	}
	return nil
}

func (x exchange) getRecord(ctx context.Context) error {
	identifier, prefix := x.request.identifier, x.request.query.Prefix
	if err := x.checkFormat(ctx, identifier, prefix); err != nil {
		return err
	}
	var record Record
	var err error
	x.keepAlive.Waiting(func() { record, err = x.repository.Record(ctx, identifier, prefix) })
	if err != nil {
		return err
	}
	return x.item(record)
}

func (x exchange) item(r Record) error {
	defer r.close()
	x.begin()
	switch {
	case x.headOnly:
	case x.request.verb == verbListIdentifiers:
		x.header(r.Header)
	default:
		x.record(r, "")
	}
	x.sent++
	x.flushNowAndThen()
	return x.err
}

func (x exchange) list(ctx context.Context) error {
	start, err := bookmarkOf(x.request, x.granularity)
	if err != nil {
		return err
	}
	req := ListRequest{Query: start.request.query, HeadersOnly: x.request.verb == verbListIdentifiers, Position: start.position}
	if err := x.checkFormat(ctx, "", req.Prefix); err != nil {
		return err
	}
	if err := x.refresh(ctx, req); err != nil {
		return err
	}
	if req.Set != "" {
		if _, err := x.sets(ctx); err != nil {
			return err
		}
	}
	// The schema forbids an empty page, so go on until one has a record.
	for {
		page, err := x.repository.List(ctx, req)
		if err != nil {
			return err
		}
		if req.Position == "" {
			start.listSize = page.ListSize
			x.out.Header().Set(listSizeHeader, strconv.Itoa(page.ListSize))
		}
		sent, err := x.items(page)
		switch {
		case err != nil:
			return err
		case sent > 0:
			x.resumption(start, sent, page.Next)
			return nil
		case page.Next == "":
			return errorf(NoRecordsMatch, "no record matches these dates and this set")
		}
		req.Position = page.Next
	}
}

func (x exchange) refresh(ctx context.Context, req ListRequest) (err error) {
	refresher, ok := x.repository.(Refresher)
	if !ok {
		return nil
	}
	x.keepAlive.Waiting(func() { err = refresher.Refresh(ctx, req) })
	if err == nil && !x.begun() {
		// Or the next list would repeat all that the refresh has found.
		x.now, err = x.clock()
	}
	return err
}

func (x exchange) items(page Page) (sent int, err error) {
	if page.Records == nil {
		return 0, nil
	}
	x.keepAlive.Waiting(func() {
		for record, recordErr := range page.Records {
			err = recordErr
			if err == nil {
				x.keepAlive.Writing(func() { err = x.item(record) })
			}
			if err != nil {
				return
			}
			sent++
			if x.headOnly {
				return
			}
		}
	})
	return sent, err
}
