package export

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/survey"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
)

// A captureRow is a row of TableCaptures. Users' scripts count on the names and the order, so add at the end.
type captureRow struct {
	URL        string    `json:"url"         parquet:"url"`
	Timestamp  time.Time `json:"timestamp"   parquet:"timestamp,timestamp(microsecond)"`
	Status     *int64    `json:"status"      parquet:"status"`
	MIME       string    `json:"mime"        parquet:"mime,dict"`
	Size       *int64    `json:"size"        parquet:"size"`
	Digest     *string   `json:"digest"      parquet:"digest"`
	Collection string    `json:"collection"  parquet:"collection,dict"`
	WARC       string    `json:"warc"        parquet:"warc,dict"`
	Offset     int64     `json:"offset"      parquet:"offset"`
	Title      *string   `json:"title"       parquet:"title"`
	PUID       *string   `json:"puid"        parquet:"puid,dict"`
	WellFormed *bool     `json:"well_formed" parquet:"well_formed"`
	Valid      *bool     `json:"valid"       parquet:"valid"`

	Host   string `json:"host"   parquet:"host,dict"`
	Method string `json:"method" parquet:"method,dict"`
	Kind   string `json:"kind"   parquet:"kind,dict"`
	Length int64  `json:"length" parquet:"length"`

	DescribedBy   *string  `json:"described_by"   parquet:"described_by,dict"`
	Format        *string  `json:"format"         parquet:"format,dict"`
	FormatVersion *string  `json:"format_version" parquet:"format_version,dict"`
	DetectedMIME  *string  `json:"detected_mime"  parquet:"detected_mime,dict"`
	WrongType     *bool    `json:"wrong_type"     parquet:"wrong_type"`
	Problem       *string  `json:"problem"        parquet:"problem"`
	Author        *string  `json:"author"         parquet:"author"`
	Created       *string  `json:"created"        parquet:"created"`
	Language      *string  `json:"language"       parquet:"language,dict"`
	Pages         *int64   `json:"pages"          parquet:"pages"`
	Width         *int64   `json:"width"          parquet:"width"`
	Height        *int64   `json:"height"         parquet:"height"`
	Duration      *float64 `json:"duration"       parquet:"duration"`
	Codecs        *string  `json:"codecs"         parquet:"codecs,dict"`
	Latitude      *float64 `json:"latitude"       parquet:"latitude"`
	Longitude     *float64 `json:"longitude"      parquet:"longitude"`
}

// captureRows keeps a revisit whose original is missing, since all but its size and title are known.
func (x *exporter) captureRows(ctx context.Context, batch []captures.Summary) (tablePart[captureRow], error) {
	described, err := survey.Describe(ctx, x.reader(), batch)
	part := tablePart[captureRow]{rows: make([]captureRow, 0, len(described)), outcomes: make([]outcome, 0, len(described))}
	for i := range described {
		d := &described[i]
		if errors.Is(d.Fault, archive.ErrNoOriginal) {
			d.Fault = nil
		}
		if d.Fault == nil {
			part.rows = append(part.rows, captureRowOf(d))
		}
		part.outcomes = append(part.outcomes, outcome{d.Entry, d.Fault})
	}
	return part, err
}

func captureRowOf(d *survey.Described) captureRow {
	e, facts := &d.Entry, &d.Facts
	row := captureRow{
		URL:        validText(e.URL),
		Timestamp:  e.Time,
		Status:     optional(int64(e.Status)),
		MIME:       validText(e.MIME),
		Digest:     optionalText(e.Digest),
		Collection: validText(e.Collection),
		WARC:       validText(e.WARC),
		Offset:     e.Offset,
		Title:      optionalText(cmp.Or(d.Title, facts.Title)),
		PUID:       optionalText(facts.PUID),
		WellFormed: verdictOf(facts.WellFormed),
		Valid:      verdictOf(facts.Valid),

		Host:   hostOf(e.URL),
		Method: validText(e.Method),
		Kind:   string(e.Kind),
		Length: e.Length,

		DescribedBy:   optional(string(facts.Maker)),
		Format:        optionalText(facts.FormatName),
		FormatVersion: optionalText(facts.FormatVersion),
		DetectedMIME:  optionalText(facts.DetectedMIME),
		Problem:       optionalText(facts.Problem),
		Author:        optionalText(facts.Author),
		Created:       optionalText(facts.Created),
		Language:      optionalText(facts.Language),
		Pages:         optional(facts.Pages),
		Width:         optional(facts.Width),
		Height:        optional(facts.Height),
		Duration:      finite(optional(facts.DurationSeconds)),
		Codecs:        optionalText(facts.Codecs),
		Latitude:      finite(facts.Latitude),
		Longitude:     finite(facts.Longitude),
	}
	if d.Size >= 0 {
		row.Size = &d.Size
	}
	if facts.DetectedMIME != "" {
		row.WrongType = &facts.TypeMismatch
	}
	return row
}

func verdictOf(v description.Verdict) *bool {
	if v == description.VerdictUnknown {
		return nil
	}
	return new(v == description.VerdictTrue)
}

// finite drops the numbers that a forged file may state, and JSON cannot.
func finite(number *float64) *float64 {
	if number == nil || math.IsNaN(*number) || math.IsInf(*number, 0) {
		return nil
	}
	return number
}
