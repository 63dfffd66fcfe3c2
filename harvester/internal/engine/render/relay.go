package render

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// So much of a response that is not stored is passed on to the page.
const maxUnstoredSize = 16 << 20

// A relay is the pipeline.Handler for one request that cannot be queued: a POST, the
// OPTIONS before it, or what another site's page asks of a site with a login. It is sent
// once or not at all.
type relay struct {
	visit   *visit
	request *request
	// isForeign says that the site has a login, which this page may not use.
	isForeign bool

	wasSent bool
	// unstored is the answer, if one came that the archive does not keep.
	unstored *answer
}

func (v *visit) relay(ctx context.Context, r *request, isForeign bool) (*answer, error) {
	p := v.proxy
	handler := &relay{visit: v, request: r, isForeign: isForeign}
	j := handler.newJob()
	if !j.HasFate() {
		if err := p.OutOfTurn.Relay(ctx, j, handler); err != nil {
			return nil, err
		}
	}
	switch {
	case handler.unstored != nil:
		v.noteAnswer(r, handler.unstored, false)
		return handler.unstored, nil
	case j.Mark.Has(frontier.Held):
		return handler.stored(ctx)
	case !handler.wasSent && !j.Mark.Has(frontier.Settled):
		reason := cmp.Or(j.Log.Reason, "its host may not be sent requests now")
		v.noteRequest(crawllog.Entry{URL: j.URL}, r.method, "not sent: "+reason)
	}
	return nil, nil
}

// newJob gives the job a fate if the scope rejects it.
func (h *relay) newJob() (j *job.Job) {
	p := h.visit.proxy
	r := h.request
	link := h.visit.linkTo(r.url, links.Embed)
	entry := link.Entry
	entry.Kind = job.Relay
	entry.URL = r.url.String()
	p.Updater.Update(func() {
		decision := p.Scope.Decide(scope.Candidate{URL: r.url, Trail: entry.Trail, Kind: links.Embed, From: link.From})
		entry.Rule = decision.Rule
		if decision.Inside {
			entry.Outside = 0
		}
		j = job.OutOfTurn(entry, nil, p.Outcomes.Marks)
		if decision.Cause != "" {
			j.Reject(decision)
		}
	})
	j.Key = frontier.KeyOf(weburl.Origin(r.url), fmt.Sprint(r.identity(), h.isForeign))
	j.Mark = link.Marks()
	return j
}

// Handle implements pipeline.Handler.
func (h *relay) Handle(ctx context.Context, j *job.Job, _ *host.Host) (err error) {
	p := h.visit.proxy
	r := h.request
	header := capture.NewHeader()
	maps.Copy(header, r.header)
	isAnonymous := p.Fetcher.HasLogin(r.url) && (h.isForeign || !p.LoginPOST)
	h.wasSent = true
	response, fault := p.Fetcher.Try(ctx, fetch.Request{
		Method: r.method, URL: r.url, Header: header, Body: r.body, IsAnonymous: isAnonymous, PageTime: p.PageTime,
	})

	var mark frontier.Mark
	if r.method == http.MethodPost {
		mark = frontier.Settled // even after a failure, it is never sent again
	}
	switch {
	case fault != nil:
		h.visit.noteRequest(crawllog.Entry{URL: j.URL}, r.method, "no answer: "+fault.Error())
	case h.reasonNotToStore(response) != "":
		h.passOn(response)
	default:
		mark |= frontier.Held
		j.Log.Reason = "POST by a page in the browser"
		if isAnonymous {
			j.Log.Reason += ", without the login; see --login-post"
		}
		j.Log, err = p.Store.Add(ctx, r.url, response, nil, j.Log)
	}
	p.Updater.Update(func() {
		p.Outcomes.Marks.SetMark(j.Key, mark)
		p.Outcomes.Quotas.Charge(r.url, 0, j.Log.Size)
		p.Outcomes.Queue.Remove(j)
	})
	return err
}

func (h *relay) reasonNotToStore(response *fetch.Recording) string {
	switch {
	case h.isForeign:
		return "it was sent without the login, since the page is of another site"
	case h.request.method != http.MethodPost:
		return "it is an OPTIONS request"
	case response.Status >= http.StatusBadRequest:
		return fmt.Sprintf("the server answered HTTP %d", response.Status)
	case response.Cut != nil:
		return response.Cut.Error()
	}
	return ""
}

// passOn keeps a response only for the page, and closes it.
func (h *relay) passOn(response *fetch.Recording) {
	remark := "not stored: " + h.reasonNotToStore(response)
	body, err := io.ReadAll(io.LimitReader(response.Body(), maxUnstoredSize))
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), err }
	h.unstored = &answer{status: response.Status, header: response.Header, open: open}
	h.visit.noteRequest(response.Discard(crawllog.Entry{URL: h.request.url.String()}), h.request.method, remark)
}

// stored returns the answer that this harvest has captured, for this page or another.
func (h *relay) stored(ctx context.Context) (*answer, error) {
	v := h.visit
	r := h.request
	captured, _ := v.proxy.Captures.LatestAnswer(ctx, r.method, r.url.String(), r.header.Get("Content-Type"), r.body) // damage is for sheaf verify to find
	if captured == nil {
		return nil, ctx.Err()
	}
	a := answerFrom(ctx, captured)
	v.noteAnswer(r, a, true)
	if !isBeacon(a) {
		v.findings.noteNewData()
	}
	return a, nil
}
