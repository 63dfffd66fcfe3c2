// Package collection lists an archive's collections, and keeps what their curators
// say about them.
//
// A description is stored in the archive's WARC files. Its text is as it was typed: escape it.
package collection

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
)

const edits journal.Kind[Edit] = "collections"

// MaxText is the most bytes that one part of a description may have.
const MaxText = 64 << 10

// About is what a curator says about a collection.
type About struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Curator     string `json:"curator"`
	Rights      string `json:"rights"`
}

// A Collection is the captures that have one name.
type Collection struct {
	Name string `json:"name"`
	About
	// Captures are from Earliest to Latest. Closed ones are counted.
	Captures int       `json:"captures"`
	Earliest time.Time `json:"earliest,omitzero"`
	Latest   time.Time `json:"latest,omitzero"`
	// Size is that of its WARC Files, of which some were Imported.
	Size     int64 `json:"size"`
	Files    int   `json:"files"`
	Imported int   `json:"imported"`
}

// Sum returns the figures of some collections together.
func Sum(collections []Collection) Collection {
	var sum Collection
	for _, c := range collections {
		sum.add(c)
	}
	return sum
}

func (c *Collection) add(part Collection) {
	c.Captures += part.Captures
	c.Size += part.Size
	c.Files += part.Files
	c.Imported += part.Imported
	if part.Captures > 0 && (c.Earliest.IsZero() || part.Earliest.Before(c.Earliest)) {
		c.Earliest = part.Earliest
	}
	if part.Latest.After(c.Latest) {
		c.Latest = part.Latest
	}
}

// An Edit changes the parts of a description that are not nil. An empty text removes its part.
type Edit struct {
	Name        string  `json:"name"`
	Title       *string `json:"title,omitempty"`
	Description *string `json:"description,omitempty"`
	Curator     *string `json:"curator,omitempty"`
	Rights      *string `json:"rights,omitempty"`
}

// Validate explains what is wrong with an edit, without looking at an archive.
func (e Edit) Validate() error {
	if e.Name == "" {
		return fmt.Errorf("name a collection, such as %s", archive.DefaultCollection)
	}
	var about About
	e.applyTo(&about)
	for _, part := range [][2]string{{"title", about.Title}, {"description", about.Description}, {"curator", about.Curator}, {"rights", about.Rights}} {
		name, text := part[0], part[1]
		if !utf8.ValidString(text) {
			return fmt.Errorf("the text for the %s is not valid UTF-8; convert it, as iconv does", name)
		}
		if len(text) > MaxText {
			return fmt.Errorf("the text for the %s has %d bytes; shorten it to %d", name, len(text), MaxText)
		}
	}
	return captures.CheckCollection(e.Name)
}

func (e Edit) applyTo(about *About) {
	about.Title = *cmp.Or(e.Title, &about.Title)
	about.Description = *cmp.Or(e.Description, &about.Description)
	about.Curator = *cmp.Or(e.Curator, &about.Curator)
	about.Rights = *cmp.Or(e.Rights, &about.Rights)
}

// Describe stores an edit. The collection need not have captures yet.
func Describe(ctx context.Context, a *archive.Archive, e Edit) error {
	if err := e.Validate(); err != nil {
		return err
	}
	return edits.Append(ctx, archivestore.Of(a).Journal, e)
}

// All returns the collections that have files or a description, in the order of their names.
func All(ctx context.Context, a *archive.Archive) ([]Collection, error) {
	files, err := a.Files(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := edits.All(ctx, archivestore.Of(a).Journal)
	if err != nil {
		return nil, err
	}
	byName := map[string]*Collection{}
	named := func(name string) *Collection {
		if byName[name] == nil {
			byName[name] = &Collection{Name: name}
		}
		return byName[name]
	}
	for _, f := range files {
		part := Collection{Captures: f.Captures, Earliest: f.Earliest, Latest: f.Latest, Size: f.Size, Files: 1}
		if f.Imported {
			part.Imported = 1
		}
		named(f.Collection).add(part)
	}
	for _, entry := range entries {
		entry.Value.applyTo(&named(entry.Value.Name).About)
	}
	var all []Collection
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if c := byName[name]; c.Files > 0 || c.About != (About{}) {
			all = append(all, *c)
		}
	}
	return all, nil
}
