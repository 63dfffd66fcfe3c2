package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/weburl"
)

// fetch makes one attempt at a task. An error is one that ends the crawl.
func (v *visit) fetch(ctx context.Context, t *task) error {
	// A record that cannot be read is no reason not to capture the URL afresh.
	held, err := v.archive.Latest(context.WithoutCancel(ctx), t.URL)
	if err != nil {
		v.observer.Notice(err.Error())
	}
	if held != nil && !t.Again && (t.mark&markHeld != 0 || v.resumed && v.isOurs(held)) {
		return v.reread(ctx, t, held)
	}
	header := v.requestHeader(t, held)
	r, err := v.fetcher.Try(ctx, fetch.Request{URL: t.url, Header: header})
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	if err == nil && r.Status == http.StatusNotModified && header.Get("If-None-Match")+header.Get("If-Modified-Since") == "" {
		r.Close()
		r, err = nil, fetch.Permanent(errors.New("the server answered HTTP 304 to a request with no condition"))
	}
	if t.Guessed && (err != nil || r.Status >= http.StatusBadRequest) {
		v.dropGuess(t, r)
		return nil
	}
	if v.setBack(t, r, err) {
		return nil
	}
	if t.Seed && v.MayPull && isOAIReply(r) {
		return errors.Join(v.consult(t.url, r), v.pullSeed(ctx, t))
	}
	p := v.read(ctx, t, r, held)
	if t.line = v.Robots.judgeTags(t.line, p.Tags, t.mark&markPart != 0); t.line.Fate != "" {
		r.Close()
		t.line.Status = r.Status
		v.logLeftOut(t.line)
	} else if t.line, err = v.store(ctx, t.url, r, held, p.noted(t.line)); err != nil {
		return err
	}
	return v.conclude(ctx, t, p)
}

func (v *visit) dropGuess(t *task, r *fetch.Recording) {
	if t.line.Fate = archive.FateConsulted; r != nil {
		t.line.Status = r.Status
		r.Close()
	}
	v.archive.Log(t.line)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.spend(t.url, -1, 0)
	v.remove(t)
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

func tooBusy(r *fetch.Recording) error {
	return fmt.Errorf("the server answered HTTP %d and asked to be left alone for %s", r.Status, r.RetryAfter)
}

// setBack deals with an attempt that has failed. It returns false if there is a
// response to keep: a sound one, or the last that will come.
func (v *visit) setBack(t *task, r *fetch.Recording, err error) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if err == nil {
		err = cmp.Or(r.Fault(), r.Cut)
	}
	before := v.site.Unreached
	if v.site.Unreached++; !errors.Is(err, fetch.ErrUnreachable) {
		v.site.Unreached = 0
	}
	switch {
	case v.site.Unreached >= maxUnreached:
		v.site.Abandoned = fmt.Sprintf("its host was given up after %d failures to connect: %v", maxUnreached, err)
	case r != nil && r.RetryAfter > fetch.Patience:
		v.site.Abandoned, err = "its host was given up: "+tooBusy(r).Error(), fetch.Permanent(err)
	}
	if v.site.Unreached != before || v.site.Abandoned != "" {
		v.saveSite()
	}
	switch {
	case err == nil:
		return false
	case !fetch.IsPermanent(err) && t.Attempts+1 < fetch.Attempts:
		v.retry(t, r, err)
		return true
	case r != nil:
		return false
	case !fetch.IsPermanent(err):
		err = fetch.GaveUp(err)
	}
	t.line.Fate, t.line.Cause, t.line.Reason = archive.FateFailed, fetch.CauseOf(err), err.Error()
	if t.line.Cause != "" {
		t.line.Fate = archive.FateLeftOut
	}
	if t.Seed && t.line.Cause == archive.CauseTooLarge {
		v.frontier.Count(countReached, 1)
	}
	v.settle(t)
	return true
}

// retry puts a task at the back of its queue, so that it holds up no other.
func (v *visit) retry(t *task, r *fetch.Recording, cause error) {
	t.line.Fate, t.line.Reason = archive.FateRetried, cause.Error()
	t.Attempts++
	pause := v.fetcher.Backoff(t.Attempts)
	if r != nil {
		t.line.Status, pause = r.Status, max(pause, r.RetryAfter)
		r.Close()
	}
	t.NotBefore = time.Now().Add(pause)
	v.archive.Log(t.line)
	v.remove(t)
	v.push(t.url, t.entry)
}
