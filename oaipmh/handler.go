package oaipmh

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/web/keepalive"
)

const maxPostSize = 64 << 10

// Handler serves a Repository at one URL, by GET and POST. Its fields must
// not change once it is in use.
//
// If the Repository fails after a page has begun, the Handler panics with
// http.ErrAbortHandler, so the client sees a broken reply and never takes
// part of a page for the whole. A reply for which the Repository takes long
// begins by itself, and is kept alive with white space.
type Handler struct {
	Repository Repository

	// BaseURL is the endpoint's public address.
	BaseURL string

	// Granularity of datestamps. The default is Seconds.
	Granularity Granularity

	// Now gives the responseDate, before the Repository is asked anything.
	// Harvesters take it as their next from, so no change that is still
	// invisible may get an earlier datestamp. The default is the system clock.
	Now func() (time.Time, error)

	// Logger gets the errors that clients are not told. The default is
	// slog.Default().
	Logger *slog.Logger

	// Observer is optional.
	Observer Observer

	// Comment, if not empty, is put before each reply's root, for a person to read.
	Comment string
}

// An Observer is told of each request when it has ended, either way.
type Observer interface{ Answered(Exchange) }

// Exchange is a request and its outcome. What a malformed request asked for is empty.
type Exchange struct {
	Verb string
	// Query is that of the whole list if Resumed.
	Query   Query
	Resumed bool
	// Records counts headers too.
	Records int
	Error   Code
	// Broken says that the reply is not whole, or is not OAI-PMH.
	Broken bool
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, HEAD, POST")
		http.Error(w, "OAI-PMH requests are sent by GET or POST.", http.StatusMethodNotAllowed)
		return
	}
	resp := &response{out: w, baseURL: h.BaseURL, encoding: chooseEncoding(r.Header), comment: h.Comment}
	resp.granularity = cmp.Or(h.Granularity, Seconds)

	err := h.answer(r, resp)
	outcome := Exchange{Verb: string(resp.request.verb), Query: resp.request.query, Resumed: resp.request.token != "", Records: resp.sent}
	if refusal := asProtocolError(err); refusal != nil && !resp.inVerb {
		outcome.Error, err = refusal.Code, resp.refuse(refusal)
	}
	if outcome.Broken = err != nil; h.Observer != nil {
		if start, err := bookmarkOf(resp.request, resp.granularity); err == nil {
			outcome.Query = start.request.query
		}
		h.Observer.Answered(outcome)
	}
	if err != nil {
		h.fail(r, resp, err)
	}
}

func (h *Handler) answer(r *http.Request, resp *response) (err error) {
	if resp.now, err = h.now(); err != nil {
		return err
	}
	encoded, err := encodedArguments(r)
	if err != nil {
		return err
	}
	if resp.request, err = parseRequest(encoded, resp.granularity); err != nil {
		return err
	}
	x := exchange{repository: h.Repository, response: resp, headOnly: r.Method == http.MethodHead, clock: h.now}
	x.keepAlive = keepalive.Start(resp.beat)
	defer x.keepAlive.Stop()
	if err := x.answer(r.Context()); err != nil {
		return err
	}
	return resp.end()
}

func (h *Handler) now() (time.Time, error) {
	if h.Now == nil {
		return time.Now(), nil
	}
	return h.Now()
}

func encodedArguments(r *http.Request) (string, error) {
	if r.Method != http.MethodPost {
		return r.URL.RawQuery, nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxPostSize+1))
	if err != nil || len(body) > maxPostSize {
		return "", errorf(BadArgument, "the request's body is cut off or longer than %d bytes", maxPostSize)
	}
	return r.URL.RawQuery + "&" + strings.TrimSpace(string(body)), nil
}

func asProtocolError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if code, ok := errors.AsType[Code](err); ok {
		return &Error{Code: code}
	}
	return nil
}

func (h *Handler) fail(r *http.Request, resp *response, err error) {
	if busy, ok := errors.AsType[*UnavailableError](err); ok && !resp.begun() {
		resp.out.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(busy.RetryAfter.Seconds())))))
		http.Error(resp.out, busy.Reason, http.StatusServiceUnavailable)
		return
	}
	if clientLeft := r.Context().Err() != nil; !clientLeft {
		cmp.Or(h.Logger, slog.Default()).Error("an OAI-PMH request failed", "verb", string(resp.request.verb), "error", err)
	}
	if resp.begun() {
		panic(http.ErrAbortHandler)
	}
	http.Error(resp.out, "The repository failed; its log says why.", http.StatusInternalServerError)
}
