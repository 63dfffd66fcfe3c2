package candidate

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"strings"

	"github.com/abadojack/whatlanggo"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	// How much of a front page is read, and through how many redirects.
	probeSize         = 256 << 10
	maxProbeRedirects = 3
	// How much of its text is used to detect the language, and how much is needed.
	sampleSize    = 1000
	minSampleSize = 50
)

// A Prober is the pipeline.Handler for job.Probe. It reads a candidate's front page
// for its language, and stores nothing.
type Prober struct {
	client   capture.Client
	log      Log
	updater  pipeline.Updater
	outcomes *pipeline.Outcomes
	// parsing is a semaphore that bounds the pages in memory.
	parsing chan struct{}
}

// NewProber returns one that parses a page on each core.
func NewProber(client capture.Client, log Log, updater pipeline.Updater, outcomes *pipeline.Outcomes) *Prober {
	return &Prober{client: client, log: log, updater: updater, outcomes: outcomes, parsing: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// Handle implements pipeline.Handler. It makes one attempt.
func (p *Prober) Handle(ctx context.Context, j *job.Job, _ *host.Host) error {
	response, err := p.client.Try(ctx, fetch.Request{URL: j.Target, Header: capture.NewHeader(), CutAt: probeSize})
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	var next *url.URL
	if err == nil {
		next = links.Location(j.Target, response.Status, response.Header)
		p.log.NoteHost(crawllog.HostNote{Host: j.Candidate, Standing: crawllog.StandingCandidate, Language: p.languageOf(response)})
		j.Log.Fate = crawllog.FateConsulted
		j.Log.Reason = "it is the front page of a candidate"
		p.outcomes.Log.Note(response.Discard(j.Log))
	}
	p.updater.Update(func() {
		p.outcomes.Queue.Remove(j)
		if next != nil && mayFollow(j, next) {
			trail := j.Follow(links.Link{URL: next, Kind: links.Redirect})
			p.outcomes.Queue.Push(next, job.Entry{Kind: job.Probe, URL: next.String(), Via: j.URL, Candidate: j.Candidate, Trail: trail})
		}
	})
	return nil
}

func mayFollow(j *job.Job, next *url.URL) bool {
	return j.Detour < maxProbeRedirects && weburl.Domain(next.Hostname()) == weburl.Domain(j.Target.Hostname())
}

func (p *Prober) languageOf(response *fetch.Recording) string {
	contentType := response.Payload.ContentType
	if response.Status != http.StatusOK || !format.IsHTML(format.Essence(contentType)) {
		return ""
	}
	body, err := contentcoding.Decode(response.Body(), response.Header.Values("Content-Encoding"))
	if err != nil {
		return ""
	}
	p.parsing <- struct{}{}
	defer func() { <-p.parsing }()
	source, _ := io.ReadAll(io.LimitReader(body, probeSize)) // any beginning will do
	return languageOf(source, contentType)
}

// languageOf trusts a page's text over its declaration, which is often a template's.
func languageOf(source []byte, contentType string) string {
	page, err := htmlpage.Read(io.NewSectionReader(bytes.NewReader(source), 0, int64(len(source))), contentType)
	if err != nil {
		return ""
	}
	var sample strings.Builder
	for _, block := range page.Blocks {
		if sample.Len() < sampleSize && !block.Marginal {
			sample.WriteString(block.Text[:min(len(block.Text), sampleSize)] + " ")
		}
	}
	if guess := whatlanggo.Detect(sample.String()); guess.IsReliable() && sample.Len() > minSampleSize {
		return cmp.Or(guess.Lang.Iso6391(), guess.Lang.Iso6393())
	}
	declared, _, _ := strings.Cut(strings.ToLower(page.Language), "-")
	if len(declared) > 3 {
		return ""
	}
	return declared
}
