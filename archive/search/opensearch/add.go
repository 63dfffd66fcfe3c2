package opensearch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
)

// More than there are cores, since each waits for the store.
const readsAtOnce = 8

// An addition is one file on its way into the index.
type addition struct {
	*Index
	extractor *extract.Extractor
	bulk      bulk
	progress  search.Progress
	waits     bool
	// renderings has those that were added.
	renderings map[intake.Fingerprint]bool
}

// Add makes the captures of a WARC file searchable, and may be repeated. If it
// waits, the file has revisits or rendered texts whose captures the archive lacks so far.
func (x *Index) Add(ctx context.Context, warc string, options search.UpdateOptions) (_ search.Progress, waits bool, _ error) {
	extractor, err := intake.NewExtractor(x.archive, options.Signatures, options.Timeout)
	if err != nil {
		return search.Progress{}, false, err
	}
	defer extractor.Close()
	a := &addition{Index: x, extractor: extractor, bulk: bulk{client: x.client}, renderings: map[intake.Fingerprint]bool{}}
	if err = a.addFile(ctx, warc); err == nil {
		err = a.bulk.flush(ctx)
	}
	if err == nil && a.progress.Captures+len(a.renderings) > 0 {
		err = x.order(ctx, http.MethodPost, "/"+x.name+"/_refresh", nil)
	}
	return a.progress, a.waits, err
}

func (a *addition) addFile(ctx context.Context, warc string) error {
	for offset := int64(0); ; {
		entries, err := archivestore.Of(a.archive).Captures.EntriesAndTextsIn(ctx, warc, offset)
		if err != nil || len(entries) == 0 {
			return err
		}
		// A file that is out of reach is no reason to give up its captures.
		if err := archivestore.Of(a.archive).Captures.CopyRecord(ctx, io.Discard, entries[0]); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return err
		}
		offset = entries[len(entries)-1].Offset + 1
		if err := a.addTexts(ctx, entries); err != nil {
			return err
		}
		for some := range slices.Chunk(slices.DeleteFunc(entries, func(e archive.Entry) bool { return !intake.Wants(e) }), 4*readsAtOnce) {
			if err := a.addEntries(ctx, some); err != nil {
				return err
			}
		}
	}
}

type reading struct {
	intake.Content
	entry, original archive.Entry
	unresolved      error
}

func (a *addition) addEntries(ctx context.Context, entries []archive.Entry) error {
	// While a service is down, sound captures look damaged.
	outage := archivestore.Of(a.archive).WatchServices()
	readings := make([]reading, len(entries))
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for i, e := range entries {
		r := &readings[i]
		r.entry, r.original = e, e
		group.Go(func() (err error) {
			if e.Kind == archive.KindRevisit {
				r.original, r.unresolved = a.archive.Original(ctx, e)
			}
			if r.unresolved == nil {
				r.Content, err = intake.Read(ctx, a.extractor, intake.Targets{}, e)
			}
			return err
		})
	}
	err := cmp.Or(group.Wait(), outage(), ctx.Err())
	for i := 0; i < len(readings) && err == nil; i++ {
		err = a.write(ctx, readings[i])
	}
	return err
}

func placeOf(e archive.Entry) intake.Fingerprint {
	place := sha256.Sum256(fmt.Append(nil, e.Offset, " ", e.WARC))
	return intake.Fingerprint(place[:])
}

func captureID(e archive.Entry) string { return fmt.Sprintf("%x", placeOf(e)) }

func (a *addition) write(ctx context.Context, r reading) error {
	e := r.entry
	if errors.Is(r.unresolved, archive.ErrNoOriginal) {
		a.waits = true
		return nil
	} else if r.unresolved != nil {
		return a.skip(ctx, placeOf(e), e, r.unresolved.Error())
	}
	a.progress.Captures++
	if err := a.bulk.add(ctx, captureID(e), captureOf(e, r.Content)); err != nil || e.Kind == archive.KindRevisit && e.Key == r.original.Key {
		return err
	}
	a.progress.Extracted++
	for _, l := range r.Links {
		// The key and time are those of the link's page, for closures.
		link := document{Kind: kindLink, Target: uint64(l.ID) >> intake.LinkBits, Links: withOpenings(l.Tokens), Keys: []string{sortable(e.Key)}, Micros: e.Time.UnixMicro()}
		if err := a.bulk.addLink(ctx, l.ID, link); err != nil {
			return err
		}
	}
	if r.Document.Problem == "" {
		return nil
	}
	return a.skip(ctx, intake.FingerprintOf(r.original), e, r.Document.Problem)
}

func (a *addition) skip(ctx context.Context, content intake.Fingerprint, e archive.Entry, problem string) error {
	a.progress.Skipped++
	return a.bulk.add(ctx, fmt.Sprintf("skipped-%x", content), document{Kind: kindSkipped, Address: e.URL, Micros: e.Time.UnixMicro(), WARC: e.WARC, Offset: e.Offset, Problem: problem})
}
