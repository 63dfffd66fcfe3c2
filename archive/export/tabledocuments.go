package export

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/internal/survey"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A linkRow is a row of TableLinks.
type linkRow struct {
	Source     string    `json:"source"      parquet:"source,dict"`
	Timestamp  time.Time `json:"timestamp"   parquet:"timestamp,timestamp(microsecond)"`
	Target     string    `json:"target"      parquet:"target,dict"`
	AnchorText *string   `json:"anchor_text" parquet:"anchor_text"`
	SourceHost string    `json:"source_host" parquet:"source_host,dict"`
	TargetHost string    `json:"target_host" parquet:"target_host,dict"`
	Collection string    `json:"collection"  parquet:"collection,dict"`
}

// A textRow is a row of TableText.
type textRow struct {
	URL        string    `json:"url"        parquet:"url"`
	Timestamp  time.Time `json:"timestamp"  parquet:"timestamp,timestamp(microsecond)"`
	Host       string    `json:"host"       parquet:"host,dict"`
	MIME       string    `json:"mime"       parquet:"mime,dict"`
	Digest     *string   `json:"digest"     parquet:"digest"`
	Collection string    `json:"collection" parquet:"collection,dict"`
	WARC       string    `json:"warc"       parquet:"warc,dict"`
	Offset     int64     `json:"offset"     parquet:"offset"`
	Title      *string   `json:"title"      parquet:"title"`
	Rendered   bool      `json:"rendered"   parquet:"rendered"`
	Problem    *string   `json:"problem"    parquet:"problem"`
	Text       *string   `json:"text"       parquet:"text"`
}

// A documentReader makes the rows that need the content of captures.
type documentReader struct {
	exporter  *exporter
	extractor *extract.Extractor
}

// A document is a capture with what was extracted from it.
type document struct {
	entry archive.Entry
	extract.Document
}

// read returns the documents of the captures that are wanted, and the outcomes of all.
func (r documentReader) read(ctx context.Context, batch []captures.Summary, wants func(archive.Entry) bool) ([]document, []outcome, error) {
	var documents []document
	var outcomes []outcome
	var last document
	for _, s := range batch {
		var err error
		if wants(s.Entry) {
			last, err = r.readAfter(ctx, last, s)
			if err == nil {
				documents = append(documents, last)
			}
		}
		if err != nil && !survey.IsFault(err) {
			return nil, nil, err
		}
		outcomes = append(outcomes, outcome{s.Entry, err})
	}
	return documents, outcomes, nil
}

// readAfter does not extract the same content again, as the revisits of a URL would have it.
func (r documentReader) readAfter(ctx context.Context, last document, s captures.Summary) (document, error) {
	if s.Entry.Kind == archive.KindRevisit {
		if err := r.exporter.reader().Complete(ctx, &s); err != nil {
			return document{}, err
		}
		if s.Entry.URL == last.entry.URL && s.Entry.Digest == last.entry.Digest && s.Entry.MIME == last.entry.MIME {
			return document{s.Entry, last.Document}, nil
		}
	}
	extracted, err := r.extractor.Of(ctx, s.Entry)
	if err == nil && extracted.Problem != "" {
		err = r.checkRecord(ctx, s.Entry)
	}
	if err != nil {
		return document{}, err
	}
	return document{s.Entry, extracted}, nil
}

// checkRecord tells damage to the archive from a file that was bad when it came.
func (r documentReader) checkRecord(ctx context.Context, e archive.Entry) error {
	original, err := r.exporter.reader().Original(ctx, e)
	if err != nil {
		return err
	}
	return r.exporter.records.CheckOriginal(original)
}

func (r documentReader) linkRows(ctx context.Context, batch []captures.Summary) (tablePart[linkRow], error) {
	mayHaveLinks := func(e archive.Entry) bool {
		return survey.IsFile(e) && (format.IsHTML(e.MIME) || e.MIME == format.Unknown)
	}
	documents, outcomes, err := r.read(ctx, batch, mayHaveLinks)
	part := tablePart[linkRow]{outcomes: outcomes}
	for _, d := range documents {
		all := linksOf(d)
		open := slices.DeleteFunc(all, func(row linkRow) bool { return r.exporter.rules.ClosesURL(row.Target, d.entry.Time) })
		part.rows = append(part.rows, open...)
		part.closedLinks += len(all) - len(open)
	}
	return part, err
}

// linksOf passes over the links within the page, and those that are not to the web.
func linksOf(d document) []linkRow {
	base, err := weburl.Parse(d.entry.URL)
	if err != nil {
		return nil
	}
	if declared, err := weburl.Resolve(base, d.Base); d.Base != "" && err == nil {
		base = declared
	}
	row := linkRow{Source: validText(d.entry.URL), Timestamp: d.entry.Time, SourceHost: hostOf(d.entry.URL), Collection: validText(d.entry.Collection)}
	var rows []linkRow
	for _, anchor := range d.Anchors {
		if strings.HasPrefix(anchor.Href, "#") {
			continue
		}
		target, err := weburl.Resolve(base, anchor.Href)
		if err != nil {
			continue
		}
		row.Target = validText(target.String())
		row.TargetHost = validText(target.Hostname())
		row.AnchorText = optionalText(anchor.Text)
		rows = append(rows, row)
	}
	return rows
}

func (r documentReader) textRows(ctx context.Context, batch []captures.Summary) (tablePart[textRow], error) {
	mayHaveText := func(e archive.Entry) bool { return survey.IsFile(e) || e.Kind == archive.KindMetadata }
	documents, outcomes, err := r.read(ctx, batch, mayHaveText)
	if err != nil {
		return tablePart[textRow]{}, err
	}
	part := tablePart[textRow]{outcomes: outcomes}
	for _, d := range documents {
		if !d.IsProse {
			continue
		}
		shown, err := r.shown(ctx, d)
		if err != nil {
			return tablePart[textRow]{}, err
		}
		e := d.entry
		part.rows = append(part.rows, textRow{
			URL:        validText(e.URL),
			Timestamp:  e.Time,
			Host:       hostOf(e.URL),
			MIME:       validText(d.MIME),
			Digest:     optionalText(e.Digest),
			Collection: validText(e.Collection),
			WARC:       validText(e.WARC),
			Offset:     e.Offset,
			Title:      optionalText(d.Title),
			Rendered:   shown.Text != d.Text,
			Problem:    optionalText(cmp.Or(d.Problem, shown.Problem)),
			Text:       optionalText(shown.Text),
		})
	}
	return part, nil
}

// shown has only a page's own text while anything that gave it more in a browser is closed.
func (r documentReader) shown(ctx context.Context, d document) (extract.Shown, error) {
	own := extract.Shown{Text: d.Text}
	if !format.IsHTML(d.MIME) {
		return own, nil
	}
	views, err := extract.ViewsWithText(ctx, r.exporter.archive, d.entry)
	if len(views) == 0 || err != nil {
		return own, err
	}
	shown, err := r.extractor.WithShown(d.Text, views)
	isClosed := func(key string) bool {
		closed, _ := r.exporter.rules.Closed(key, d.entry.Time)
		return closed
	}
	if slices.ContainsFunc(shown.Sources, isClosed) {
		return own, err
	}
	return shown, err
}
