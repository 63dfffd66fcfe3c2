package admission

import (
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Usage counts what each host and domain has given.
type Usage interface {
	HostURLs(host string) frontier.Counter
	DomainURLs(domain string) frontier.Counter
	DomainBytes(domain string) frontier.Counter
}

// Quotas hold hosts and domains to their limits.
type Quotas struct {
	Limits Limits
	// Step is the current one. The first is 1.
	Step  int
	Usage Usage
	Facts Facts
	// Stopped hears once of each limit of a step that a domain reaches.
	Stopped func(crawllog.Stop)
}

// Charge counts even without a limit, since a later run may set one. urls may be
// negative, to refund a request that was not made.
func (q *Quotas) Charge(u *url.URL, urls, bytes int64) {
	if urls != 0 {
		q.Usage.HostURLs(u.Host).Add(urls)
	}
	q.ChargeDomain(weburl.Domain(u.Hostname()), urls, bytes)
}

// ChargeDomain is Charge for what no one host has given.
func (q *Quotas) ChargeDomain(domain string, urls, bytes int64) {
	q.Usage.DomainURLs(domain).Add(urls)
	q.Usage.DomainBytes(domain).Add(bytes)
}

// Exhausted returns why a URL is over a quota that holds in every step, or "".
func (q *Quotas) Exhausted(u *url.URL) (reason string) {
	if limit := q.Limits.URLsPerHost; limit > 0 && q.Usage.HostURLs(u.Host).Value() >= limit {
		return fmt.Sprintf("its host has reached the limit of %d URLs set by --max-urls-per-host", limit)
	}
	if limit := q.Limits.BytesPerDomain; limit > 0 && q.hasReached(weburl.Domain(u.Hostname()), Limit{Bytes: limit}) {
		return fmt.Sprintf("its domain has reached the limit of %s set by --max-bytes-per-domain", bytesize.Format(limit))
	}
	return ""
}

// RejectExhausted is the Rule for Exhausted.
func (q *Quotas) RejectExhausted(j *job.Job, _ *host.Host) {
	if !j.CountsTowardsQuota() {
		return
	}
	if reason := q.Exhausted(j.Target); reason != "" {
		j.Reject(scope.Decision{Rule: j.Rule, Cause: crawllog.CauseQuota, Reason: reason})
	}
}

// StopFor is StopAt for a job, or nil if no step's limit applies to it. An embed
// counts for the site of its page, or one CDN would stop the embeds of a nation.
func (q *Quotas) StopFor(j *job.Job) *crawllog.Stop {
	isLimited := j.CountsTowardsQuota() && !j.IsGuess && !j.WasMissed && !j.IsForeignEmbed()
	if isLimited || j.Kind == job.ResumePull {
		return q.StopAt(j.Target)
	}
	return nil
}

// StopAt returns the step's limit that a URL's domain has reached, or nil.
func (q *Quotas) StopAt(u *url.URL) *crawllog.Stop {
	if !q.Limits.HasSteps() {
		return nil
	}
	domain := weburl.Domain(u.Hostname())
	limit := q.Limits.final(domain)
	isFinal := q.hasReached(domain, limit)
	if !isFinal {
		limit = q.Limits.interim(q.Step)
	}
	if !q.hasReached(domain, limit) {
		return nil
	}
	return &crawllog.Stop{
		Domain: domain,
		Step:   q.Step,
		Limit:  limit.String(),
		Final:  isFinal,
		URLs:   q.Usage.DomainURLs(domain).Value(),
		Bytes:  q.Usage.DomainBytes(domain).Value(),
	}
}

// ReportStop passes a stop on, unless that has been done, and returns its reason for the crawl log.
func (q *Quotas) ReportStop(stop *crawllog.Stop) (reason string) {
	if q.Facts.Record(frontier.StopLogged(stop.Domain, stop.Step, stop.Limit)) {
		q.Stopped(*stop)
	}
	return "its domain has reached its limit of " + stop.Limit
}

func (q *Quotas) hasReached(domain string, limit Limit) bool {
	if limit.URLs > 0 && q.Usage.DomainURLs(domain).Value() >= limit.URLs {
		return true
	}
	return limit.Bytes > 0 && q.Usage.DomainBytes(domain).Value() >= limit.Bytes
}
