package chromium

import (
	"bytes"
	"hash/maphash"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// maxRequests ends a visit whose clock would otherwise stand still for ever.
	maxRequests = 5000
	// streamPatience is how long a stream of events or media keeps a page busy.
	streamPatience = time.Second

	// A page is polling once it has asked the same thing maxRepeats times, or a
	// series has had maxPauses or maxSeries requests since the page was last prodded.
	maxRepeats = 3
	maxPauses  = 6
	maxSeries  = 200
	// shortestPause tells a timer from a script that asks for the next part at once.
	shortestPause = 80 * time.Millisecond
)

// traffic follows a visit's requests, to tell when the page is waiting for none.
type traffic struct {
	clock *clock
	// patience is how long one request keeps the page busy.
	patience time.Duration
	seed     maphash.Seed

	mu        sync.Mutex
	total     int
	changes   int
	loaded    []Resource
	awaited   map[*request]struct{}
	repeats   map[uint64]int
	allSeries map[uint64]*series
}

// A request is one that the handler is answering.
type request struct {
	series *series
	// deadline is on the page's clock. After it, the page is not thought to be waiting.
	deadline time.Duration
}

// A series is the requests of scripts whose URLs differ only in the query and in numbers.
type series struct {
	requests  int
	pauses    int
	inFlight  int
	lastEnded time.Time
}

func newTraffic(clock *clock, patience time.Duration) *traffic {
	return &traffic{
		clock:     clock,
		patience:  patience,
		seed:      maphash.MakeSeed(),
		awaited:   map[*request]struct{}{},
		repeats:   map[uint64]int{},
		allSeries: map[uint64]*series{},
	}
}

var (
	digits  = regexp.MustCompile(`\d+`)
	numbers = regexp.MustCompile(`\d+(\.\d+)?`)
)

// begin counts a request, unless the page has made too many.
func (t *traffic) begin(r *http.Request) (*request, bool) {
	question := r.Method + " " + r.RequestURI + " " + r.Header.Get("Range") + " " + peekBody(r)
	questionKey := maphash.String(t.seed, numbers.ReplaceAllStringFunc(question, dropCacheBuster))
	seriesKey := maphash.String(t.seed, r.Method+" "+r.Host+digits.ReplaceAllString(r.URL.Path, "0"))
	accept := r.Header.Get("Accept")

	t.mu.Lock()
	defer t.mu.Unlock()
	t.total++
	if t.total > maxRequests {
		return nil, false
	}
	begun := &request{series: &series{}, deadline: t.clock.now() + t.patience}
	if accept == "text/event-stream" || r.Header.Get("Upgrade") != "" {
		begun.deadline = t.clock.now() + streamPatience
	}
	// A gallery's images are numbered too.
	if !strings.HasPrefix(accept, "image/") {
		if t.allSeries[seriesKey] == nil {
			t.allSeries[seriesKey] = begun.series
		}
		begun.series = t.allSeries[seriesKey]
	}
	begun.series.add()
	t.repeats[questionKey]++
	if t.repeats[questionKey] <= maxRepeats && !begun.series.isPolling() {
		t.awaited[begun] = struct{}{}
		t.changes++
	}
	return begun, true
}

func (s *series) add() {
	if s.requests > 0 && s.inFlight == 0 && time.Since(s.lastEnded) >= shortestPause {
		s.pauses++
	}
	s.requests++
	s.inFlight++
}

func (s *series) isPolling() bool {
	return s.pauses > maxPauses || s.requests > maxSeries
}

// peekBody returns the start of a request's body, and leaves the body whole.
func peekBody(r *http.Request) string {
	const enough = 16 << 10
	if r.Body == http.NoBody {
		return ""
	}
	start, _ := io.ReadAll(io.LimitReader(r.Body, enough)) // the handler meets the error again
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
	return string(start)
}

// dropCacheBuster drops a number that is random, or is the time in seconds or milliseconds.
func dropCacheBuster(number string) string {
	if strings.HasPrefix(number, "0.") && len(number) > 10 {
		return ""
	}
	value, _ := strconv.ParseInt(number, 10, 64)
	if time.Since(time.Unix(value, 0)).Abs() < time.Hour || time.Since(time.UnixMilli(value)).Abs() < time.Hour {
		return ""
	}
	return number
}

// answered notes a response's header. The browser reads a stream only as fast as it plays it.
func (t *traffic) answered(r *request, resource Resource) {
	resource.URL = clip(resource.URL, maxURLLength)
	resource.ContentType = clip(resource.ContentType, 200)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.loaded = append(t.loaded, resource)
	for _, stream := range []string{"video/", "audio/", "text/event-stream", "multipart/x-mixed-replace"} {
		if strings.HasPrefix(resource.ContentType, stream) {
			r.deadline = t.clock.now() + streamPatience
		}
	}
}

// clip copies, so that the rest of a long text can be freed.
func clip(text string, length int) string {
	return strings.Clone(text[:min(len(text), length)])
}

func (t *traffic) loadedSoFar() []Resource {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.loaded)
}

func (t *traffic) end(r *request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r.series.inFlight--
	r.series.lastEnded = time.Now()
	if _, isAwaited := t.awaited[r]; isAwaited {
		delete(t.awaited, r)
		t.changes++
	}
}

// prodded notes that the page was given a reason to ask for more of a series, as by scrolling.
func (t *traffic) prodded() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.allSeries {
		s.requests = 0
		s.pauses = 0
	}
}

// state reports whether the page is waiting for a request. The count rises whenever such a request begins or ends.
func (t *traffic) state() (isBusy bool, changes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for r := range t.awaited {
		if t.clock.now() < r.deadline {
			return true, t.changes
		}
	}
	return false, t.changes
}

// isOnlyPolling reports whether all that the handler has in hand, if anything, is polling.
func (t *traffic) isOnlyPolling() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.awaited) == 0
}

func (t *traffic) isOverLimit() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total > maxRequests
}
