package export

import (
	"bufio"
	"context"
	"encoding/json"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/collection"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// A document goes with the captures. It has a line of JSON for each value.
const documentSuffix = ".jsonl"

// An extent describes a collection, and the part of it that is exported.
type extent struct {
	Name string `json:"name"`
	collection.About
	Captures int       `json:"captures"`
	Earliest time.Time `json:"earliest"`
	Latest   time.Time `json:"latest"`
}

func (x *exporter) extend(e archive.Entry) {
	part := x.extents[e.Collection]
	if part == nil {
		part = &extent{Name: e.Collection, Earliest: e.Time, Latest: e.Time}
		x.extents[e.Collection] = part
	}
	part.Captures++
	if e.Time.Before(part.Earliest) {
		part.Earliest = e.Time
	}
	if e.Time.After(part.Latest) {
		part.Latest = e.Time
	}
}

// soleCollection returns "" if captures of several were exported.
func (x *exporter) soleCollection() string {
	for name := range x.extents {
		if len(x.extents) == 1 {
			return name
		}
	}
	return ""
}

func (x *exporter) about(ctx context.Context, name string) (collection.About, error) {
	all, err := collection.All(ctx, x.archive)
	for _, c := range all {
		if c.Name == name {
			return c.About, nil
		}
	}
	return collection.About{}, err
}

// eachDocument visits those that are not empty. Call it after the captures.
func (x *exporter) eachDocument(ctx context.Context, visit func(name string, content *spool.Spool) error) error {
	type document struct {
		name  string
		write func(context.Context, *json.Encoder) error
	}
	log := &logWriter{exporter: x, store: archivestore.Of(x.archive), campaigns: map[string]bool{}, sites: map[string]bool{}}
	documents := []document{{"collections", x.writeCollections}, {"log", log.writeLog}}
	if x.IncludeClosed {
		documents = append(documents, document{"closures", x.writeClosures}, document{"orders", log.writeOrders})
	}
	for _, d := range documents {
		content := x.spools.New()
		err := fill(ctx, content, d.write)
		if err == nil && content.Size() > 0 {
			err = visit(d.name, content)
		}
		content.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

func fill(ctx context.Context, content *spool.Spool, write func(context.Context, *json.Encoder) error) error {
	out := bufio.NewWriterSize(content, bufferSize)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	if err := write(ctx, lines); err != nil {
		return err
	}
	return out.Flush()
}

func (x *exporter) writeCollections(ctx context.Context, lines *json.Encoder) error {
	all, err := collection.All(ctx, x.archive)
	if err != nil {
		return err
	}
	for _, c := range all {
		part := x.extents[c.Name]
		if part == nil {
			continue
		}
		part.About = c.About
		if err := lines.Encode(part); err != nil {
			return err
		}
	}
	return nil
}

// writeClosures takes the decisions about any selected capture. The whole archive has them all.
func (x *exporter) writeClosures(ctx context.Context, lines *json.Encoder) error {
	history, err := access.History(ctx, x.archive)
	if err != nil {
		return err
	}
	for _, d := range history {
		concerns, err := x.concerns(ctx, d.Target)
		if err == nil && concerns {
			err = lines.Encode(d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) isWhole() bool {
	return x.Collection == "" && x.URL == "" && x.From.IsZero() && x.Until.IsZero()
}

func (x *exporter) concerns(ctx context.Context, target access.Target) (bool, error) {
	if x.isWhole() {
		return true, nil
	}
	for e, err := range target.Entries(ctx, x.archive) {
		if err != nil || x.Has(e) {
			return true, err
		}
	}
	return false, nil
}
