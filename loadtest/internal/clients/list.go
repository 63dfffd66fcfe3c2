package clients

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
)

// ErrNoRecords is the endpoint's noRecordsMatch.
var ErrNoRecords = errors.New("the list is empty")

// List is an OAI-PMH list request.
type List struct {
	Address, Path string
	Verb, Prefix  string
	From          string
}

// Each calls take with the identifier of every record that is not deleted. It
// fails unless the list is well ended and each resource in it has its full length.
func (l List) Each(take func(identifier string) error) Harvest {
	return timed(l.Address, func(ctx context.Context, s *session) error {
		query := url.Values{"verb": {l.Verb}, "metadataPrefix": {l.Prefix}}
		if l.From != "" {
			query.Set("from", l.From)
		}
		for {
			p := page{take: func(identifier string) error { s.Items++; return take(identifier) }}
			err := s.get(ctx, "http://"+l.Address+l.Path+"?"+query.Encode(), func(response *http.Response) error {
				if err := wantOK(response); err != nil {
					return err
				}
				return p.read(xmlscan.New(s.body))
			})
			if err != nil || p.token == "" {
				return err
			}
			query = url.Values{"verb": {l.Verb}, "resumptionToken": {p.token}}
		}
	})
}

// Exactly also fails unless the list has each of the wanted identifiers once, and no other.
func (l List) Exactly(wanted []string) Harvest {
	return func(ctx context.Context) (Outcome, error) {
		missing := make(map[string]bool, len(wanted))
		for _, identifier := range wanted {
			missing[identifier] = true
		}
		outcome, err := l.Each(func(identifier string) error {
			if !missing[identifier] {
				return fmt.Errorf("%s came twice, or was not expected", identifier)
			}
			delete(missing, identifier)
			return nil
		})(ctx)
		for identifier := range missing {
			if err == nil {
				err = fmt.Errorf("%d of %d records are missing, such as %s", len(missing), len(wanted), identifier)
			}
		}
		return outcome, err
	}
}

// How deep the elements of interest lie. A plugin's output lies deeper than all.
const (
	errorDepth    = 2
	tokenDepth    = 3
	headerDepth   = 4 // in a record
	resourceDepth = 8
	lengthDepth   = 10
)

// page reads one response of Sheaf's own endpoint.
type page struct {
	take  func(identifier string) error
	token string

	depth             int
	inHeader, deleted bool
	isEmpty, isInline bool
	identifier        string
	length            int
	// Of the element that was opened last: the beginning of its text, and its size.
	text []byte
	size int
}

func (p *page) read(scanner *xmlscan.Scanner) error {
	for {
		kind, piece, err := scanner.Next()
		switch {
		case err != nil:
			return fmt.Errorf("the response broke off: %w", xmlscan.Unexpected(err))
		case kind == xmlscan.Text:
			if p.size += len(piece); !p.isInline {
				p.text = append(p.text, piece...)
			}
		case kind == xmlscan.StartTag:
			p.open(piece)
		case kind == xmlscan.EndTag:
			if err := p.close(xmlscan.LocalName(piece)); err != nil || p.depth == 0 {
				return err
			}
		}
	}
}

func (p *page) open(tag []byte) {
	p.depth, p.text, p.size = p.depth+1, p.text[:0], 0
	if p.depth <= headerDepth && string(xmlscan.LocalName(tag)) == "header" {
		p.inHeader, p.deleted = true, bytes.Contains(tag, []byte("deleted"))
	}
	p.isEmpty = p.depth == errorDepth && bytes.Contains(tag, []byte("noRecordsMatch"))
	p.isInline = p.depth == resourceDepth && bytes.HasSuffix(tag, []byte(`encoding="base64">`))
}

func (p *page) close(name []byte) (err error) {
	switch {
	case p.inHeader && string(name) == "identifier":
		if p.inHeader, p.identifier = false, html.UnescapeString(string(p.text)); !p.deleted {
			err = p.take(p.identifier)
		}
	case p.depth == lengthDepth && string(name) == "length":
		p.length, err = strconv.Atoi(string(p.text))
	case p.isInline && p.size != base64.StdEncoding.EncodedLen(p.length):
		err = fmt.Errorf("%s has %d characters of base64 for %d bytes", p.identifier, p.size, p.length)
	case p.depth == tokenDepth && string(name) == "resumptionToken":
		p.token = string(p.text)
	case p.isEmpty:
		err = ErrNoRecords
	case p.depth == errorDepth && string(name) == "error":
		err = errors.New("the endpoint says: " + html.UnescapeString(string(p.text)))
	}
	p.depth, p.isInline = p.depth-1, false
	return err
}
