package crawl

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// fetch makes one attempt at a task. An error is one that ends the crawl.
func (v *visit) fetch(ctx context.Context, t *task) error {
	// A record that cannot be read is no reason not to capture the URL afresh.
	held, err := v.archive.Latest(context.WithoutCancel(ctx), t.URL)
	if err != nil {
		v.observer.Notice(err.Error())
	}
	if held != nil && !t.Again && (t.isHeld() || v.resumed && v.isOurs(held)) {
		t.isUnchanged = t.isHeld() && !v.isOurs(held)
		return v.reread(ctx, t, held)
	}
	if reason := v.reasonToSkip(t, held); reason != "" {
		t.line.Reason = reason
		return v.reread(ctx, t, held)
	}
	header := v.requestHeader(t, held)
	r, err := v.fetcher.Try(ctx, fetch.Request{URL: t.url, Header: header})
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	if v.takeDesk(t); err == nil && r.Status == http.StatusNotModified && header.Get("If-None-Match")+header.Get("If-Modified-Since") == "" {
		r.Close()
		r, err = nil, fetch.Permanent(errors.New("the server answered HTTP 304 to a request with no condition"))
	}
	if v.setBack(t, r, err) {
		return nil
	}
	if t.Seed && v.MayPull && isEndpointReply(r) {
		v.leaveDesk(t)
		return errors.Join(v.consult(t.url, r), v.pullSeed(ctx, t))
	}
	p := v.read(ctx, t, r, held)
	if t.waited = r.Waited; r.Status == http.StatusNotModified && v.Limits.hasSteps() {
		p.heldSize, _ = v.archive.LoggedSize(context.WithoutCancel(ctx), t.URL) // without it the domain only gets further
	}
	if t.line = v.policyFor(t.url).judgeTags(t.line, p.Tags, t.mark&markPart != 0); t.line.Fate != "" {
		t.line = r.Discard(t.line)
		v.logLeftOut(t.line)
	} else if t.line, err = v.store(ctx, t.url, r, held, p.noted(t.line)); err != nil {
		return err
	}
	return v.conclude(ctx, t, p)
}

// isOurs reports whether an earlier run of this harvest made a capture.
func (c *Crawl) isOurs(held *archive.Held) bool {
	return held != nil && held.Time.After(c.began) && held.Collection == c.Collection
}

func (c *Crawl) requestHeader(t *task, held *archive.Held) http.Header {
	header := http.Header{"Accept-Encoding": {contentcoding.Accepted}}
	// As in a browser, another site learns only the origin, and plain HTTP nothing of HTTPS.
	if via, err := url.Parse(t.Via); err == nil && via.Host != "" && (via.Scheme == "http" || t.url.Scheme == "https") {
		if header.Set("Referer", t.Via); via.Host != t.url.Host {
			header.Set("Referer", weburl.Origin(via)+"/")
		}
	}
	if held != nil && held.Status == http.StatusOK && !c.Selection.Full {
		for validator, condition := range map[string]string{"Etag": "If-None-Match", "Last-Modified": "If-Modified-Since"} {
			if value := held.Header.Get(validator); value != "" {
				header.Set(condition, value)
			}
		}
	}
	return header
}
