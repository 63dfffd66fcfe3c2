// Package cdx writes entries as pywb's CDX API and CDXJ files have them.
package cdx

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// A Line leaves out the fields that are empty.
type Line struct {
	URLKey     string `json:"urlkey,omitempty"`
	Timestamp  string `json:"timestamp,omitempty"`
	URL        string `json:"url,omitempty"`
	MIME       string `json:"mime,omitempty"`
	Status     string `json:"status,omitempty"`
	Digest     string `json:"digest,omitempty"`
	Length     string `json:"length,omitempty"`
	Offset     string `json:"offset,omitempty"`
	Filename   string `json:"filename,omitempty"`
	Collection string `json:"source-coll,omitempty"`
	// Method and RequestBody are empty for a GET. ReplayWeb.page matches requests by them.
	Method      string `json:"method,omitempty"`
	RequestBody string `json:"requestBody,omitempty"`
}

// Names lists the fields in their usual order.
func Names() []string {
	return strings.Fields("urlkey timestamp url mime status digest length offset filename source-coll")
}

// Of returns the line of an entry that has a payload, for an index file. A revisit has
// no status there, so that pywb takes that of its original.
func Of(e archive.Entry) Line {
	l := Line{
		URLKey:     e.Key,
		Timestamp:  timestamp.Format(e.Time),
		URL:        e.URL,
		MIME:       e.MIME,
		Status:     strconv.Itoa(e.Status),
		Digest:     strings.TrimPrefix(e.Digest, "sha1:"),
		Length:     strconv.FormatInt(e.Length, 10),
		Offset:     strconv.FormatInt(e.Offset, 10),
		Filename:   path.Base(e.WARC),
		Collection: e.Collection,
	}
	if key, body := captures.CDXKey(e); key != e.Key {
		l.URLKey, l.Method, l.RequestBody = key, e.Method, body
	}
	if e.Kind == archive.KindRevisit {
		l.MIME = "warc/revisit"
		l.Status = ""
	}
	return l
}

// WithStatus is Of for the answer to a query, where a revisit has the status with
// which it is replayed. That of a 304 is the 200 which it confirmed.
func WithStatus(e archive.Entry) Line {
	l := Of(e)
	l.Status = strconv.Itoa(e.Status)
	if e.Kind == archive.KindRevisit && e.Status == http.StatusNotModified {
		l.Status = strconv.Itoa(http.StatusOK)
	}
	return l
}

// Field returns the field of a name, which may be the Wayback Machine's, or nil.
func (l *Line) Field(name string) *string {
	switch name {
	case "urlkey":
		return &l.URLKey
	case "timestamp":
		return &l.Timestamp
	case "url", "original":
		return &l.URL
	case "mime", "mimetype":
		return &l.MIME
	case "status", "statuscode":
		return &l.Status
	case "digest":
		return &l.Digest
	case "length":
		return &l.Length
	case "offset":
		return &l.Offset
	case "filename":
		return &l.Filename
	case "source-coll":
		return &l.Collection
	case "method":
		return &l.Method
	case "requestBody":
		return &l.RequestBody
	}
	return nil
}

// Only returns the line with the named fields, which must exist, and no others.
func (l *Line) Only(names []string) Line {
	var only Line
	for _, name := range names {
		*only.Field(name) = *l.Field(name)
	}
	return only
}

// Text returns the named fields, which must exist, separated by spaces, and a line end.
func (l *Line) Text(names []string) string {
	values := make([]string, len(names))
	for i, name := range names {
		escaped := strings.Join(strings.Fields(*l.Field(name)), "%20")
		values[i] = cmp.Or(escaped, "-")
	}
	return strings.Join(values, " ") + "\n"
}

// JSON returns an object and a line end.
func (l Line) JSON() string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l) // strings always can be
	return out.String()
}

// CDXJ returns key, timestamp, an object with the rest, and a line end.
func (l Line) CDXJ() string {
	start := strings.TrimLeft(l.URLKey+" "+l.Timestamp, " ")
	l.URLKey, l.Timestamp = "", ""
	return strings.TrimLeft(strings.TrimRight(start, " ")+" ", " ") + l.JSON()
}
