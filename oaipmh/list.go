package oaipmh

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
)

// ErrTokenLoop means that a server gave out a resumption token for the second
// time, so its list would never end.
var ErrTokenLoop = errors.New("the server repeats a resumption token")

// ErrEndlessList means that a server has sent hundreds of pages in a row with a new
// resumption token, but with no new record.
var ErrEndlessList = errors.New("the server keeps sending new resumption tokens, but no new record")

// A List steps through the pages of ListRecords or ListIdentifiers.
type List struct {
	// Unidentified, if not nil, is called in place of visit for a record that has
	// no identifier. Otherwise such a record is an error.
	Unidentified func(*Received) error

	novelty *novelty
	client  *Client
	first   request
	token   string
	used    map[[sha256.Size]byte]bool
	size    int
	done    bool
}

// ListRecords prepares a list; nothing is sent yet. The query's dates must
// suit the repository: see [Query.In].
func (c *Client) ListRecords(q Query) *List {
	return c.newList(request{verb: verbListRecords, query: q})
}

// ListIdentifiers is like ListRecords, but its records have headers only.
func (c *Client) ListIdentifiers(q Query) *List {
	return c.newList(request{verb: verbListIdentifiers, query: q})
}

// In returns q with both dates in a repository's granularity. It covers at
// least what q does.
func (q Query) In(g Granularity) Query {
	if !q.From.IsZero() {
		q.From = NewDatestamp(q.From.First(), g)
	}
	if !q.Until.IsZero() {
		q.Until = NewDatestamp(q.Until.Last(), g)
	}
	return q
}

func (c *Client) newList(first request) *List {
	return &List{client: c, first: first, novelty: newNovelty(), used: map[[sha256.Size]byte]bool{}}
}

// Resume makes the list go on at a token that an earlier one received.
func (l *List) Resume(token string) {
	l.token = token
	l.used[sha256.Sum256([]byte(token))] = true
}

// Size returns the length of the whole list as the server last gave it, or 0.
func (l *List) Size() int { return l.size }

// Done reports whether the last page has been read.
func (l *List) Done() bool { return l.done }

// NextPage passes each record of one page to visit, and stops at visit's first
// error. After any error the list has not moved, so another call asks for the
// same page again. noRecordsMatch is no error, but a last page with no records.
func (l *List) NextPage(ctx context.Context, visit func(*Received) error) (PageInfo, error) {
	return l.next(ctx, recordsTo(func(r *Received) error {
		l.novelty.note(r.Identifier)
		switch {
		case r.Identifier != "":
			return visit(r)
		case l.Unidentified != nil:
			return l.Unidentified(r)
		}
		return errors.New("a record has no identifier")
	}))
}

// Each passes all remaining records to visit.
func (l *List) Each(ctx context.Context, visit func(*Received) error) error {
	for !l.done {
		if _, err := l.NextPage(ctx, visit); err != nil {
			return err
		}
	}
	return nil
}

func (l *List) next(ctx context.Context, item func(*decoder, string) error) (PageInfo, error) {
	r := l.first
	if l.token != "" {
		r = request{verb: r.verb, token: l.token}
	}
	info, err := l.client.callWithHead(ctx, r, func(h http.Header) {
		if size, err := strconv.Atoi(h.Get(listSizeHeader)); err == nil {
			l.size = size
		}
	}, item)
	l.size = cmp.Or(info.ListSize, l.size)
	switch {
	case err != nil && !errors.Is(err, NoRecordsMatch):
		return info, err
	case info.Token == "":
		l.done = true
	case l.used[sha256.Sum256([]byte(info.Token))]:
		return info, &RequestError{URL: l.client.url(r), Err: fmt.Errorf("%w: %q", ErrTokenLoop, info.Token)}
	case l.novelty.endPage():
		return info, &RequestError{URL: l.client.url(r), Err: ErrEndlessList}
	default:
		l.Resume(info.Token)
	}
	return info, nil
}
