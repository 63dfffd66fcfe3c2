package main

import (
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/bytesize"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// sizeFlag reads 10MB or 10MiB, or 0 for none.
type sizeFlag struct{ bytes *int64 }

func (sizeFlag) Type() string { return "SIZE" }

func (f sizeFlag) String() string {
	if *f.bytes == 0 {
		return ""
	}
	return bytesize.Format(*f.bytes)
}

func (f sizeFlag) Set(text string) (err error) {
	if *f.bytes = 0; text != "0" {
		*f.bytes, err = bytesize.Parse(text)
	}
	return err
}

// dateFlag reads a day, or a time in RFC 3339.
type dateFlag struct{ date *oaipmh.Datestamp }

func (dateFlag) Type() string     { return "DATE" }
func (f dateFlag) String() string { return f.date.String() }

func (f dateFlag) Set(text string) (err error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1)); err == nil {
		*f.date = oaipmh.NewDatestamp(t, oaipmh.Seconds)
		return nil
	}
	*f.date, err = oaipmh.ParseDatestamp(text)
	return err
}

// trimmed lets a list be typed with spaces after its commas.
func trimmed(names []string) []string {
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}
