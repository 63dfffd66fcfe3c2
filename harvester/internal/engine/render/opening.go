package render

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	// A script that drops a request after this long has probably run out of patience.
	scriptPatience = 2 * time.Second
	// So many refusals of one page are logged.
	maxRefusalNotes = 20
)

// An opening is the http.Handler of a page, from when it is opened until it is closed.
type opening struct {
	visit *visit
	clock *clock
	// harvest outlasts the browser's requests, so that a response is captured whole
	// even if the page loses interest. closed ends when the page is closed.
	harvest, closed context.Context
	close           context.CancelFunc
	running         sync.WaitGroup

	mu sync.Mutex
	// firstGivenUp is when the page first dropped a request for which it had waited long.
	firstGivenUp time.Time
	refused      map[string]struct{}
	err          error
}

func (v *visit) newOpening(ctx context.Context) *opening {
	o := &opening{visit: v, clock: newClock(), harvest: ctx, refused: map[string]struct{}{}}
	o.closed, o.close = context.WithCancel(ctx)
	return o
}

// end waits for the requests that are on the wire. The others are left to their turn.
func (o *opening) end() (gaveUp bool, _ error) {
	// Closing the page has dropped requests too.
	gaveUp = !o.firstGivenUp.IsZero() && time.Since(o.firstGivenUp) > time.Second/2
	o.close()
	o.running.Wait()
	return gaveUp, o.err
}

func (o *opening) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u, err := weburl.Parse(r.URL.String())
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	req, err := readRequest(r, u)
	if err == nil && !o.isKnown(req) {
		err = o.visit.allowance.spend(req)
	}
	if err != nil {
		o.noteRefusal(r.Method, u, err)
		w.WriteHeader(http.StatusForbidden)
		return
	}

	began := time.Now()
	answered := make(chan *answer, 1)
	o.running.Go(func() { answered <- o.answer(req) })
	select {
	case a := <-answered:
		if a == nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		a.writeTo(w, r)
	case <-r.Context().Done():
		if time.Since(began) > scriptPatience {
			o.noteGivenUp()
		}
	}
}

// isKnown reports whether a request adds nothing to the harvest.
func (o *opening) isKnown(r *request) (isKnown bool) {
	if r.method != http.MethodGet {
		return false
	}
	p := o.visit.proxy
	key := job.KeyOf(r.url)
	p.Updater.Update(func() { isKnown = p.Outcomes.Marks.Mark(key).Has(frontier.Taken) })
	return isKnown
}

func (o *opening) answer(r *request) *answer {
	pending := o.clock.add()
	defer pending.remove()
	ctx, cancel := context.WithCancel(o.harvest)
	defer cancel()
	stop := context.AfterFunc(o.closed, func() {
		if !pending.isOnTheWire() {
			cancel()
		}
	})
	defer stop()

	a, err := o.visit.answer(fetch.WithWatcher(ctx, pending.watch), r)
	if err != nil && ctx.Err() == nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.err = err
	}
	return a
}

func (o *opening) noteGivenUp() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.firstGivenUp.IsZero() {
		o.firstGivenUp = time.Now()
	}
}

func (o *opening) noteRefusal(method string, u *url.URL, cause error) {
	key := method + " " + u.String()
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, isNoted := o.refused[key]; isNoted || len(o.refused) >= maxRefusalNotes {
		return
	}
	o.refused[key] = struct{}{}
	o.visit.noteRequest(crawllog.Entry{URL: u.String()}, method, "refused, since "+cause.Error())
}
