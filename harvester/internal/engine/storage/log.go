// Package storage writes a crawl's captures and its crawl log to the archive,
// which turns repeated content into revisit records.
//
// It gives each URL one fate, even when a run is resumed. It knows nothing of
// links. Everything here may be used by many goroutines, inside an update or not.
package storage

import (
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// LogWriter is the archive's crawl log.
type LogWriter interface {
	Add(crawllog.Entry)
	// Retract removes the lines which say that a URL was not captured.
	Retract(url string)
}

// A Counter adds up fates.
type Counter interface {
	// Settled gives a URL's fate, and the bytes that arrived for it.
	Settled(fate crawllog.Fate, size int64)
	// Reconsidered takes back a URL that was left out.
	Reconsidered()
}

// A Log writes the crawl log, and keeps the counts of fates in step with it.
type Log struct {
	Writer   LogWriter
	Counters []Counter
	// IsResumed says that the log may be ahead of the frontier.
	IsResumed bool
}

// Note adds a line that is no URL's fate, such as a retry.
func (l *Log) Note(entry crawllog.Entry) { l.Writer.Add(entry) }

// Discard closes a response that was used but is not stored, and notes its request.
func (l *Log) Discard(u *url.URL, response *fetch.Recording) {
	l.Note(response.Discard(crawllog.Entry{URL: u.String(), Fate: crawllog.FateConsulted}))
}

// Settle gives a fate to a URL that has no capture.
func (l *Log) Settle(entry crawllog.Entry) {
	l.Writer.Add(entry)
	l.Count(entry.Fate, 0)
}

// Replace is Settle for a URL that an interrupted run may have settled already.
func (l *Log) Replace(entry crawllog.Entry) {
	l.Reopen(entry.URL)
	l.Settle(entry)
}

// Reopen retracts what an interrupted run has logged about a URL that it did not capture.
func (l *Log) Reopen(url string) {
	if l.IsResumed {
		l.Writer.Retract(url)
	}
}

// Reconsider takes back the fate of a URL that was left out.
func (l *Log) Reconsider(url string) {
	l.Writer.Retract(url)
	for _, counter := range l.Counters {
		counter.Reconsidered()
	}
}

// Count counts a fate whose line is written elsewhere.
func (l *Log) Count(fate crawllog.Fate, size int64) {
	for _, counter := range l.Counters {
		counter.Settled(fate, size)
	}
}
