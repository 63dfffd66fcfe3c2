// Package description reduces the plugins' output in a CRATE to what tables and
// reports ask for.
//
// A CRATE is made by the publisher's server or by the archive. The server's holds only
// for the capture beside it. The archive's holds for every capture of the same payload.
package description

import (
	"cmp"
	"strings"
)

// Maker says who ran the plugins. It is empty if nobody has.
type Maker string

// The makers.
const (
	MakerServer  Maker = "server"
	MakerArchive Maker = "archive"
	MakerBoth    Maker = "both"
)

// Verdict is the outcome of a check.
type Verdict string

// The verdicts. Each is also its text in a table.
const (
	VerdictUnknown Verdict = ""
	VerdictTrue    Verdict = "true"
	VerdictFalse   Verdict = "false"
)

// Facts are the main metadata of a payload. A zero field means that no plugin has said.
// The index stores them as JSON, so the keys must not change.
type Facts struct {
	Maker Maker `json:"-"`

	// DetectedMIME is the type of the bytes. TypeMismatch says that the served type contradicts it.
	DetectedMIME string `json:"mime,omitempty"`
	TypeMismatch bool   `json:"mismatch,omitempty"`

	// PUID is that of PRONOM's first match. IsUnidentified says that there was none.
	PUID           string `json:"puid,omitempty"`
	FormatName     string `json:"format,omitempty"`
	FormatVersion  string `json:"version,omitempty"`
	IsUnidentified bool   `json:"unidentified,omitempty"`

	WellFormed Verdict `json:"well_formed,omitempty"`
	Valid      Verdict `json:"valid,omitempty"`
	// Problem is the first that validation found.
	Problem string `json:"problem,omitempty"`

	Title string `json:"title,omitempty"`
	// Author is the first that is named.
	Author string `json:"author,omitempty"`
	// Created is a date as the file gives it.
	Created  string `json:"created,omitempty"`
	Language string `json:"language,omitempty"`

	Width           int64   `json:"width,omitempty"`
	Height          int64   `json:"height,omitempty"`
	Pages           int64   `json:"pages,omitempty"`
	DurationSeconds float64 `json:"duration,omitempty"`
	// Codecs are separated by commas.
	Codecs    string   `json:"codecs,omitempty"`
	Latitude  *float64 `json:"latitude,omitempty"`
	Longitude *float64 `json:"longitude,omitempty"`
}

// Merge fills what the archive has not found with what the server has said.
// Fields that belong together come from one of the two.
func Merge(archive, server Facts) Facts {
	if server.Maker == "" {
		return archive
	}
	if archive.Maker == "" {
		return server
	}
	f := archive
	f.Maker = MakerBoth
	if f.DetectedMIME == "" {
		f.DetectedMIME = server.DetectedMIME
		f.TypeMismatch = server.TypeMismatch
	}
	if f.PUID == "" {
		f.PUID = server.PUID
		f.FormatName = server.FormatName
		f.FormatVersion = server.FormatVersion
		f.IsUnidentified = f.PUID == "" && (archive.IsUnidentified || server.IsUnidentified)
	}
	if f.WellFormed == VerdictUnknown {
		f.WellFormed = server.WellFormed
		f.Valid = server.Valid
		f.Problem = cmp.Or(server.Problem, f.Problem)
	}
	f.Title = cmp.Or(f.Title, server.Title)
	f.Author = cmp.Or(f.Author, server.Author)
	f.Created = cmp.Or(f.Created, server.Created)
	f.Language = cmp.Or(f.Language, server.Language)
	f.Width = cmp.Or(f.Width, server.Width)
	f.Height = cmp.Or(f.Height, server.Height)
	f.Pages = cmp.Or(f.Pages, server.Pages)
	f.DurationSeconds = cmp.Or(f.DurationSeconds, server.DurationSeconds)
	f.Codecs = cmp.Or(f.Codecs, server.Codecs)
	f.Latitude = cmp.Or(f.Latitude, server.Latitude)
	f.Longitude = cmp.Or(f.Longitude, server.Longitude)
	return f
}

// FormatLabel adds a version to a format's name, unless PRONOM's name has it already.
func FormatLabel(name, version string) string {
	if strings.Contains(name, version) {
		return name
	}
	return name + " " + version
}
