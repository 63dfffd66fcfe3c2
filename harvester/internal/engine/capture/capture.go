// Package capture makes the requests for a job, and tells what came of them.
//
// It knows nothing of the scope or the queue, and stores nothing. Every request
// goes through the harvest's one fetcher. Package pull is the capture of a
// whole endpoint.
package capture

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Client makes one attempt at a request.
type Client interface {
	Try(context.Context, fetch.Request) (*fetch.Recording, error)
}

// Archive finds what a URL answered before.
type Archive interface {
	LatestCapture(ctx context.Context, url string) (*captures.LatestCapture, error)
	// ListedCapture is cheaper, and only for a URL that will not be requested.
	ListedCapture(ctx context.Context, url string) (*captures.LatestCapture, error)
}

// A Result has a Response, an Err, or else is the reuse of its Latest capture.
type Result struct {
	// Response must be closed by whoever stores or discards it.
	Response *fetch.Recording
	// Err is why the attempt brought no response.
	Err error
	// Latest is the URL's capture before this one, or nil.
	Latest *captures.LatestCapture
	// IsReused says that Latest is current, so no request was made.
	IsReused bool
	// IsUnchanged says that an endpoint reports it as it was in an earlier harvest.
	IsUnchanged bool
	// StillDead is why a URL that was not found before has not been requested. For a
	// failed guess, Latest is then nil.
	StillDead string
}

// WasLive reports whether the URL was there when it was last captured.
func (r Result) WasLive() bool { return r.Latest != nil && r.Latest.Status < http.StatusBadRequest }

// Plain captures a URL with one GET, which is conditional if the archive has the URL.
type Plain struct {
	Client  Client
	Archive Archive
	Harvest job.Harvest
	// Full asks for everything again, without conditions.
	Full bool
	// OthersMayCapture says that browsers in other processes work on the same harvest.
	OthersMayCapture bool
	// PageTime is as in fetch.Request, for what only a browser has asked for.
	PageTime time.Duration
	// DeadLinks is nil to request every dead link again.
	DeadLinks *DeadLinks
	// IsListed reports whether an endpoint has delivered a URL in this harvest.
	IsListed func(*url.URL) bool
	Notice   func(text string)
}

// Capture makes one attempt. It returns an error only when ctx has ended.
func (p *Plain) Capture(ctx context.Context, j *job.Job) (Result, error) {
	find := p.Archive.LatestCapture
	if j.IsListed() && !j.IsRefetch && !j.MayFindEndpoint {
		find = p.Archive.ListedCapture
	}
	latest, err := find(context.WithoutCancel(ctx), j.URL)
	if err != nil {
		p.Notice(err.Error()) // a damaged record is no reason not to capture the URL again
	}
	if p.isCurrent(j, latest) {
		return Result{Latest: latest, IsReused: true, IsUnchanged: j.IsListed() && !p.Harvest.Made(latest)}, nil
	}
	if reason := p.reasonToSkip(j, latest); reason != "" {
		j.Log.Reason = reason
		return Result{Latest: latest, IsReused: true}, nil
	}
	if p.DeadLinks != nil {
		if reason := p.DeadLinks.reasonToWait(ctx, j, latest); reason != "" {
			j.Log.Reason = reason
			return Result{Latest: latest, IsReused: latest != nil, StillDead: reason}, nil
		}
	}

	header := NewHeader()
	setReferer(header, j)
	maps.Copy(header, j.Header)
	isConditional := !p.Full && setConditions(header, latest)
	request := fetch.Request{URL: j.Target, Header: header}
	if j.IsFromBrowser {
		request.PageTime = p.PageTime
	}
	response, err := p.Client.Try(ctx, request)
	if err != nil {
		return Result{Latest: latest, Err: err}, ctx.Err()
	}
	if response.Status == http.StatusNotModified && !isConditional {
		response.Close()
		return Result{Latest: latest, Err: errUnaskedNotModified}, nil
	}
	return Result{Latest: latest, Response: response}, nil
}

var errUnaskedNotModified = fetch.Permanent(errors.New("the server answered HTTP 304 to a request that was not conditional"))

// isCurrent reports whether an endpoint lists the latest capture, or this harvest
// made it: just before it was interrupted, or for a browser.
func (p *Plain) isCurrent(j *job.Job, latest *captures.LatestCapture) bool {
	if latest == nil || j.IsRefetch {
		return false
	}
	if j.IsListed() || j.IsRepeat() {
		return true
	}
	return (p.Harvest.IsResumed || p.OthersMayCapture) && p.Harvest.Made(latest)
}

// NewHeader returns the header that all of a crawl's requests share.
func NewHeader() http.Header {
	return http.Header{"Accept-Encoding": {contentcoding.Accepted}}
}

// setReferer does as a browser: another site learns only the origin, and plain HTTP nothing of HTTPS.
func setReferer(header http.Header, j *job.Job) {
	via, err := url.Parse(j.Via)
	if err != nil || via.Host == "" {
		return
	}
	if via.Scheme != "http" && j.Target.Scheme != "https" {
		return
	}
	if via.Host == j.Target.Host {
		header.Set("Referer", j.Via)
	} else {
		header.Set("Referer", weburl.Origin(via)+"/")
	}
}

func setConditions(header http.Header, latest *captures.LatestCapture) (isConditional bool) {
	if latest == nil || latest.Status != http.StatusOK {
		return false
	}
	etag := latest.Header.Get("Etag")
	if etag != "" {
		header.Set("If-None-Match", etag)
	}
	modified := latest.Header.Get("Last-Modified")
	if modified != "" {
		header.Set("If-Modified-Since", modified)
	}
	return etag != "" || modified != ""
}
