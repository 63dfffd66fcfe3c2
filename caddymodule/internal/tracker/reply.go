package tracker

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/varying"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// A page has no file to bound its size.
const maxPageSize = 1 << 30

var errCutOff = errors.New("the response is truncated")

// A reply is a site's answer for a page. It has a body only for the status 200.
type reply struct {
	head     probe.Head
	received time.Time
	body     *spool.Spool
	sum      digest
}

// fetch returns a reply that must be closed, even with an error.
func (f *follower) fetch(ctx context.Context, site probe.Site, path string, conditions http.Header) (*reply, error) {
	r := &reply{body: f.tracker.spools.New()}
	body := newDigester(r.body, maxPageSize)
	var err error
	r.head, err = site.Ask(ctx, path, conditions, func(probe.Head) io.Writer { return body })
	r.received, r.sum = time.Now(), body.sum()
	public, err := isPublic(r.head, body.errOr(err))
	if public && !body.isWhole(r.head) {
		err = errCutOff
	}
	return r, err
}

func (r *reply) close() {
	if r != nil {
		r.body.Close()
	}
}

func (r *reply) forComparison() (varying.Answer, bool) {
	return forComparison(r.body.Reader().SectionReader, r.head.Header, r.received)
}

// forComparison reports false for an answer that is too large, or cannot be read.
func forComparison(body *io.SectionReader, header http.Header, received time.Time) (varying.Answer, bool) {
	if body.Size() > varying.MaxSize {
		return varying.Answer{}, false
	}
	content, err := io.ReadAll(io.NewSectionReader(body, 0, body.Size()))
	return varying.Answer{Body: content, ContentType: contentTypeOf(header), Time: received}, err == nil
}

// learn returns the parts of a reply that are otherwise in one from just before.
func (f *follower) learn(latest, earlier *reply) []varying.Part {
	if earlier == nil || earlier.sum == latest.sum {
		return nil
	}
	f.tracker.parsing.Lock()
	defer f.tracker.parsing.Unlock()
	kept, keptFits := latest.forComparison()
	other, otherFits := earlier.forComparison()
	if !keptFits || !otherFits {
		return nil
	}
	return varying.Learn(kept, other)
}
