// Package export writes a part of an archive for other programs and for people:
// as WACZ, as CDXJ, or as plain files.
//
// An export stands on its own. Where a revisit's bytes are held under another URL
// or date, WACZ and CDXJ have that capture too. Memory grows with the number of those,
// of the folders whose index pages were pulled, and of the requests other than GET.
package export

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// ErrNothing means that the selection has no capture.
var ErrNothing = errors.New("no capture matches; check the collection, site and dates")

// Options may be zero, to export everything.
type Options struct {
	archive.Selection
	// Unresolved, if not nil, is told of each revisit that is left out because its
	// bytes are not in the archive.
	Unresolved func(archive.Entry)
}

// Exported counts what was written.
type Exported struct {
	Captures int `json:"captures"`
	// Originals are outside the selection, and were added for its revisits.
	Originals  int `json:"originals"`
	Unresolved int `json:"unresolved"`
}

type exporter struct {
	Options
	archive *archive.Archive
	totals  Exported
}

func (x *exporter) leaveOut(e archive.Entry) {
	if x.totals.Unresolved++; x.Unresolved != nil {
		x.Unresolved(e)
	}
}

type place struct {
	warc   string
	offset int64
}

// each visits the selection and the originals that it needs, in the order of key
// and time. What a running harvest adds meanwhile is left out.
func (x *exporter) each(ctx context.Context, visit func(archive.Entry) error) error {
	x.Reverse = false
	files, err := x.archive.Files(ctx)
	if err != nil {
		return err
	}
	sizes := map[string]int64{}
	for _, file := range files {
		sizes[file.Name] = file.Size
	}
	originals, orphans, err := x.survey(ctx, sizes)
	if err != nil {
		return err
	}
	x.totals.Originals = len(originals)
	for e, err := range x.archive.Entries(ctx, x.Selection) {
		for ; err == nil && len(originals) > 0 && inOrder(originals[0], e) <= 0; originals = originals[1:] {
			err = visit(originals[0])
		}
		if err == nil && e.Offset < sizes[e.WARC] && !orphans[place{e.WARC, e.Offset}] {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	for _, e := range originals {
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func inOrder(a, b archive.Entry) int {
	return cmp.Or(strings.Compare(a.Key, b.Key), a.Time.Compare(b.Time))
}

// survey finds the originals outside the selection, and the revisits that have none.
func (x *exporter) survey(ctx context.Context, sizes map[string]int64) (originals []archive.Entry, orphans map[place]bool, err error) {
	outside, orphans := map[place]archive.Entry{}, map[place]bool{}
	for e, err := range x.archive.Entries(ctx, x.Selection) {
		if err != nil {
			return nil, nil, err
		}
		isExported := e.Kind.HasPayload() || e.Kind == archive.KindMetadata
		if !isExported || e.Offset >= sizes[e.WARC] {
			continue
		}
		original, err := x.archive.Original(ctx, e)
		if errors.Is(err, archive.ErrNoOriginal) {
			orphans[place{e.WARC, e.Offset}] = true
			x.leaveOut(e)
			continue
		} else if err != nil {
			return nil, nil, err
		}
		if x.totals.Captures++; !original.Is(e) && !x.Has(original) {
			outside[place{original.WARC, original.Offset}] = original
		}
	}
	if x.totals.Captures == 0 {
		return nil, nil, ErrNothing
	}
	return slices.SortedFunc(maps.Values(outside), inOrder), orphans, nil
}

// CDXJ writes a sorted index that points into the archive's own WARC files.
func CDXJ(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	x := &exporter{Options: options, archive: a}
	index := &cdxjIndex{captures: spool.NewPool("").New()}
	defer index.close()
	err := x.each(ctx, func(e archive.Entry) error {
		if !e.Kind.HasPayload() {
			return nil
		}
		alias, err := archivestore.Of(a).Captures.FolderAlias(ctx, e)
		if err != nil {
			return err
		}
		if alias != nil {
			index.addUnsorted(*alias)
		}
		return index.add(e)
	})
	if err != nil {
		return x.totals, err
	}
	return x.totals, index.writeTo(w)
}
