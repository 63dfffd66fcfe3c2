package oaipmh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

// Doer sends HTTP requests; an *http.Client is one.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// Client harvests one repository. It may be shared between goroutines.
//
// Its errors are [*RequestError]s. A protocol error inside one is an [*Error],
// whatever HTTP status it came with.
type Client struct {
	BaseURL string

	// HTTP sends the requests. The default is http.DefaultClient.
	HTTP Doer

	// Patience is how long one request may spend waiting on a server that
	// answers 429 or 503. The default is 10 minutes. Make it negative if HTTP
	// does the waiting.
	Patience time.Duration
}

// Identify asks the repository about itself.
func (c *Client) Identify(ctx context.Context) (Identity, error) {
	var id Identity
	_, err := c.call(ctx, request{verb: verbIdentify}, func(d *decoder, name string) error {
		return d.identityField(&id, name)
	})
	if id.Granularity != Seconds {
		id.Granularity = Days // which every repository must accept
	}
	return id, err
}

// Formats lists those of one item, or of the repository if identifier is empty.
func (c *Client) Formats(ctx context.Context, identifier string) ([]Format, error) {
	var formats []Format
	_, err := c.call(ctx, request{verb: verbListMetadataFormats, identifier: identifier}, func(d *decoder, name string) error {
		if name != "metadataFormat" {
			return nil
		}
		f, err := d.format()
		formats = append(formats, f)
		return err
	})
	return formats, err
}

// Sets lists all sets, through as many pages as it takes. A repository
// without sets gives none, and no error.
func (c *Client) Sets(ctx context.Context) ([]Set, error) {
	var sets []Set
	for list := c.newList(request{verb: verbListSets}); !list.Done(); {
		_, err := list.next(ctx, func(d *decoder, name string) error {
			if name != "set" {
				return nil
			}
			s, err := d.set()
			sets = append(sets, s)
			list.novelty.note(s.Spec)
			return err
		})
		if errors.Is(err, NoSetHierarchy) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// GetRecord passes one record to visit while the reply is open.
func (c *Client) GetRecord(ctx context.Context, identifier, prefix string, visit func(*Received) error) error {
	r, found := getRecordRequest(identifier, prefix), false
	_, err := c.call(ctx, r, recordsTo(func(record *Received) error {
		found = true
		record.Identifier = cmp.Or(record.Identifier, identifier)
		return visit(record)
	}))
	if err == nil && !found {
		err = &RequestError{URL: c.url(r), Err: errors.New("the reply holds no record")}
	}
	return err
}

// RecordURL returns the address of a record's GetRecord request.
func (c *Client) RecordURL(identifier, prefix string) string {
	return c.url(getRecordRequest(identifier, prefix))
}

func getRecordRequest(identifier, prefix string) request {
	return request{verb: verbGetRecord, identifier: identifier, query: Query{Prefix: prefix}}
}

func (c *Client) url(r request) string {
	if strings.Contains(c.BaseURL, "?") {
		return c.BaseURL + "&" + r.encode()
	}
	return c.BaseURL + "?" + r.encode()
}

func (c *Client) call(ctx context.Context, r request, item func(*decoder, string) error) (PageInfo, error) {
	return c.callWithHead(ctx, r, func(http.Header) {}, item)
}

func (c *Client) callWithHead(ctx context.Context, r request, head func(http.Header), item func(*decoder, string) error) (info PageInfo, err error) {
	url := c.url(r)
	resp, err := c.get(ctx, url)
	if err == nil {
		defer resp.Body.Close()
		head(resp.Header)
		info, err = readResponse(resp, r.verb, item)
	}
	if err != nil {
		return info, &RequestError{URL: url, Err: err}
	}
	return info, nil
}

func readResponse(resp *http.Response, v verb, item func(*decoder, string) error) (info PageInfo, err error) {
	failed := resp.StatusCode != http.StatusOK
	if resp.StatusCode == http.StatusNotFound && !strings.Contains(resp.Header.Get("Content-Type"), "xml") {
		return info, &StatusError{Status: resp.StatusCode} // the usual answer to a guess
	} else if failed {
		item = func(*decoder, string) error { return nil }
	}
	body, err := decompress(resp)
	if err == nil {
		info, err = readReply(body, v, item)
	}
	switch {
	case failed && asProtocolError(err) == nil:
		return info, &StatusError{Status: resp.StatusCode}
	case errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, ErrNotOAI):
		return info, fmt.Errorf("the reply was cut off: %w", err)
	}
	return info, err
}

// get sends the same request again for as long as the server is busy and
// patience lasts.
func (c *Client) get(ctx context.Context, url string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept-Encoding", "gzip, identity")
	doer := c.HTTP
	if doer == nil {
		doer = http.DefaultClient
	}
	patience := cmp.Or(c.Patience, 10*time.Minute)
	for backoff := time.Second; ; backoff *= 2 {
		resp, err := doer.Do(req)
		if err != nil || !wait.Busy(resp.StatusCode) {
			return resp, err
		}
		pause, stated := wait.RetryAfter(resp)
		if !stated {
			pause = backoff
		}
		if patience -= max(pause, time.Second); patience < 0 {
			return resp, nil
		}
		_ = resp.Body.Close()
		if err := wait.For(ctx, pause); err != nil {
			return nil, err
		}
	}
}
