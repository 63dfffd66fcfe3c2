package caddymodule

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"golang.org/x/time/rate"

	"github.com/sheaf-archive/sheaf/oaipmh"
)

// newBandwidth returns nil for no cap. Its burst is a tenth of a second's worth.
func newBandwidth(bytesPerSecond int64) *rate.Limiter {
	if bytesPerSecond == 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(bytesPerSecond), int(min(bytesPerSecond/10+1, 256<<10)))
}

// A metered reply keeps to the site's bandwidth, and ends in the metrics and the log.
type metered struct {
	http.ResponseWriter
	site    *site
	request *http.Request
	began   time.Time

	status   int
	bytes    int64
	exchange oaipmh.Exchange
}

func (s *site) meter(w http.ResponseWriter, r *http.Request) *metered {
	return &metered{ResponseWriter: w, site: s, request: r, began: time.Now()}
}

// Unwrap is for http.ResponseController.
func (m *metered) Unwrap() http.ResponseWriter { return m.ResponseWriter }

func (m *metered) WriteHeader(status int) {
	m.status = status
	m.ResponseWriter.WriteHeader(status)
}

func (m *metered) Write(p []byte) (written int, err error) {
	if m.status == 0 {
		m.status = http.StatusOK
	}
	for written < len(p) && err == nil {
		piece := p[written:]
		if limit := m.site.bandwidth; limit != nil {
			piece = piece[:min(len(piece), limit.Burst())]
			if err := limit.WaitN(m.request.Context(), len(piece)); err != nil {
				return written, err
			}
		}
		var n int
		n, err = m.ResponseWriter.Write(piece)
		written, m.bytes = written+n, m.bytes+int64(n)
		m.site.metrics.bytes.Add(float64(n))
	}
	return written, err
}

// Answered implements oaipmh.Observer.
func (m *metered) Answered(exchange oaipmh.Exchange) { m.exchange = exchange }

func (m *metered) finish() {
	x, what := m.exchange, strings.TrimPrefix(m.request.URL.Path, m.site.config.Path)
	if what == "" {
		what = x.Verb
	}
	m.site.metrics.requests.WithLabelValues(what, strconv.Itoa(m.status)).Inc()
	if m.site.metrics.records.Add(float64(x.Records)); what == statusPath || what == schemaPath {
		return
	}
	client, _ := caddyhttp.GetVar(m.request.Context(), caddyhttp.ClientIPVarKey).(string)
	m.site.log.Info("harvest request", "request", what, "prefix", x.Query.Prefix, "set", x.Query.Set, "from", x.Query.From.String(), "until", x.Query.Until.String(),
		"resumed", x.Resumed, "status", m.status, "oai_error", string(x.Error), "complete", !x.Broken, "records", x.Records, "bytes", m.bytes,
		"seconds", time.Since(m.began).Seconds(), "client_ip", client, "user_agent", m.request.UserAgent())
}
