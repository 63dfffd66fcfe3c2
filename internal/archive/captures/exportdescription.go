package captures

import (
	"context"
	"errors"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// descriptionOf returns the archive's description of a capture's payload, unless that was
// given lately. The record is made anew, since the stored one may name a URL that is
// closed or outside the export.
func (x *Exporter) descriptionOf(ctx context.Context, e Entry) ([]ExportRecord, error) {
	if x.hasDescriptions == nil {
		var one int
		found, err := index.First(ctx, x.reader.index, index.Into(&one), "SELECT 1 FROM descriptions LIMIT 1")
		if err != nil {
			return nil, err
		}
		x.hasDescriptions = &found
	}
	if !*x.hasDescriptions || !e.Kind.HasPayload() {
		return nil, nil
	}
	subject, err := x.reader.subject(ctx, e)
	if err != nil || x.described.Contains(PayloadKeyOf(subject)) {
		return nil, err
	}
	described := []Described{{Subject: subject}}
	if err := x.reader.addArchiveDescriptions(ctx, described); err != nil {
		return nil, err
	}
	stored := described[0].Archive
	if stored == nil {
		return nil, nil
	}
	x.described.Add(PayloadKeyOf(subject), true)

	added := e
	added.Kind = kindNone
	item, err := x.reader.ReadDescription(stored)
	if errors.Is(err, ErrDamaged) {
		added.WARC = stored.WARC
		added.Offset = stored.Offset
		x.rules.Damaged(added, err)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	subject.ID = e.ID
	subject.URL = e.URL
	record := descriptionRecord(subject, item, stored.Time)
	deriveID(record, Entry{ID: e.ID + stored.Time.String()})
	return []ExportRecord{{Entry: added, rewritten: &record}}, nil
}
