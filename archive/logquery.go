package archive

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// View names a part of a harvest's log.
type View int

// The views. Most leave out the requests that decided no fate.
const (
	ViewAll View = iota
	ViewFates
	// ViewResponses has the URLs for which a server gave a status.
	ViewResponses
	// ViewCaptured has the URLs whose content or redirect is held.
	ViewCaptured
	// ViewFailed has those that failed, are missing or were cut off.
	ViewFailed
	// ViewDisallowed has what strict obedience to robots leaves out, or would.
	ViewDisallowed
	ViewTooLarge
	ViewTooSlow
	// ViewOutstanding has what was waiting when a quota or the harvest ran out.
	ViewOutstanding
	ViewSeeds
	// ViewSeedsReached has those for which a server gave a status.
	ViewSeedsReached
	ViewTraps
	// ViewRevisits has the captures whose bytes were held already.
	ViewRevisits
	// ViewDuplicates has those of them whose bytes are held under another URL.
	ViewDuplicates
	// ViewPasswords has the URLs that asked for one.
	ViewPasswords
	// ViewMissed has what a patch crawl may want: URLs that failed, were cut off or
	// went over a limit, and embeds that are not held.
	ViewMissed
	// ViewSuspects has what a quota or a trap's rule left out.
	ViewSuspects
)

const (
	isFinal    = "fate NOT IN ('consulted', 'retried')"
	isSeed     = "fate != 'retried' AND rule = '" + RuleSeed + "'"
	isCaptured = "fate IN ('new', 'changed', 'unchanged', 'truncated', 'counted')"
)

func (v View) condition() string {
	return [...]string{
		ViewAll: "true", ViewFates: isFinal, ViewResponses: isFinal + " AND status != 0", ViewCaptured: isCaptured,
		ViewFailed:     "fate IN ('failed', 'missing', 'truncated')",
		ViewDisallowed: isFinal + " AND robots NOT IN ('', '" + RobotsAllowed + "')",
		ViewTooLarge:   "cause = 'too-large'", ViewTooSlow: "cause = 'too-slow'",
		ViewOutstanding: "(fate = 'outstanding' OR cause = 'quota')",
		ViewSeeds:       isSeed, ViewSeedsReached: isSeed + " AND status != 0", ViewTraps: "pattern != ''",
		ViewRevisits: isCaptured + " AND original != ''", ViewDuplicates: isCaptured + " AND original NOT IN ('', url)",
		ViewPasswords: isFinal + " AND status = 401 AND rule != '" + RulePrerequisite + "'", ViewSuspects: "cause IN ('quota', 'trap')",
		ViewMissed: "rule != '" + RulePrerequisite + "' AND (fate IN ('failed', 'truncated') OR cause IN ('too-large', 'too-slow', 'quota') OR " +
			"fate IN ('left-out', 'outstanding', 'missing') AND cause NOT IN ('alias', 'trap') AND rtrim(hops, 'R') LIKE '%E')",
	}[v]
}

const entryColumns = "time, url, fate, cause, reason, status, mime, size, digest, via, hops, rule, robots, pattern, redirect, original, server, step"

func scanLogEntry(rows *sql.Rows, e *LogEntry) error { return scanLogLine(rows, e) }

// scanLogLine takes the places for any columns after entryColumns.
func scanLogLine(rows *sql.Rows, e *LogEntry, more ...any) error {
	var micros int64
	err := rows.Scan(append([]any{&micros, &e.URL, &e.Fate, &e.Cause, &e.Reason, &e.Status, &e.MIME, &e.Size, &e.Digest,
		&e.Via, &e.Hops, &e.Rule, &e.Robots, &e.Pattern, &e.Redirect, &e.Original, &e.Server, &e.Step}, more...)...)
	e.Time = time.UnixMicro(micros)
	return err
}

// Log yields a view of the log of the harvest with an ID, in the order it was written.
func (a *Archive) Log(ctx context.Context, harvest int64, v View) iter.Seq2[LogEntry, error] {
	query := "SELECT " + entryColumns + ", rowid FROM log WHERE harvest = ? AND rowid > ? AND " + v.condition() + " ORDER BY rowid LIMIT ?"
	// In pages, for a caller may ask the index more meanwhile, and there are few connections.
	return func(yield func(LogEntry, error) bool) {
		var last int64
		scan := func(rows *sql.Rows, e *LogEntry) error { return scanLogLine(rows, e, &last) }
		for {
			page, err := queryAll(ctx, a.index, scan, query, harvest, last, pageSize)
			if err != nil {
				yield(LogEntry{}, err)
			}
			if slices.ContainsFunc(page, func(e LogEntry) bool { return !yield(e, nil) }) || len(page) < pageSize {
				return
			}
		}
	}
}

// LogOf returns one harvest's lines about a URL, in the order they were written.
func (a *Archive) LogOf(ctx context.Context, harvest int64, url string) ([]LogEntry, error) {
	return queryAll(ctx, a.index, scanLogEntry, "SELECT "+entryColumns+" FROM log INDEXED BY log_by_url WHERE url = ? AND harvest = ? ORDER BY rowid", url, harvest)
}

// HarvestsOf returns the IDs of the harvests that met a URL, the latest first.
func (a *Archive) HarvestsOf(ctx context.Context, url string) ([]int64, error) {
	return queryAll(ctx, a.index, database.Column[int64],
		"SELECT DISTINCT harvest FROM log INDEXED BY log_by_url WHERE url = ? ORDER BY harvest DESC", url)
}

// Grouping is what the lines of a Total have in common.
type Grouping int

// The groupings.
const (
	ByNothing Grouping = iota
	ByHost
	ByMIME
	ByStatus
	ByFate
	ByPattern
	ByStep
)

// Total sums up some lines of the log.
type Total struct {
	Key string
	// URLs counts all the lines, and the next four some of them.
	URLs, Captured, Missing, Failed, LeftOut int64
	// AllURLs counts the lines of the whole view.
	AllURLs int64
	// Bytes is the size of the payloads that arrived and were kept.
	Bytes int64
	// Example is the first URL among them, and Reason that URL's.
	Example, Reason string
}

// Totals yields the sums of a view, the one with the most captures first. An
// empty view has none.
func (a *Archive) Totals(ctx context.Context, harvest int64, v View, by Grouping) iter.Seq2[Total, error] {
	key := strings.Fields("'' host mime status fate pattern step")[by]
	query := fmt.Sprintf(`SELECT key, urls, captured, missing, failed, left_out, bytes, url, reason, all_urls FROM (
			SELECT %s AS key, count(*) AS urls, count(*) FILTER (WHERE %s) AS captured, count(*) FILTER (WHERE fate = 'missing') AS missing,
				count(*) FILTER (WHERE fate = 'failed') AS failed, count(*) FILTER (WHERE fate IN ('left-out', 'outstanding')) AS left_out,
				sum(CASE WHEN digest = '' THEN 0 ELSE size END) AS bytes, min(rowid) AS earliest, sum(count(*)) OVER () AS all_urls
			FROM log WHERE harvest = ? AND %s GROUP BY 1
		) AS totals CROSS JOIN log ON log.rowid = earliest ORDER BY captured DESC, urls DESC, key`, key, isCaptured, v.condition())
	return queryEach(ctx, a.index, func(rows *sql.Rows, t *Total) error {
		return rows.Scan(&t.Key, &t.URLs, &t.Captured, &t.Missing, &t.Failed, &t.LeftOut, &t.Bytes, &t.Example, &t.Reason, &t.AllURLs)
	}, query, harvest)
}

// DistinctPayloads counts the different contents among a harvest's captures.
func (a *Archive) DistinctPayloads(ctx context.Context, harvest int64) (count int64, err error) {
	err = a.index.QueryRowContext(ctx, "SELECT count(DISTINCT digest) FROM log WHERE harvest = ? AND digest != '' AND "+isCaptured, harvest).Scan(&count)
	return count, explainDamage(err)
}

// FirstSeeds returns up to some of a harvest's seeds. It looks only at the
// beginning of its log, so it is quick however large that is.
func (a *Archive) FirstSeeds(ctx context.Context, harvest int64, most int) ([]string, error) {
	return queryAll(ctx, a.index, database.Column[string],
		"SELECT url FROM (SELECT url, fate, rule, rowid AS line FROM log WHERE harvest = ? ORDER BY rowid LIMIT 2000) AS beginning WHERE "+isSeed+" GROUP BY url ORDER BY min(line) LIMIT ?", harvest, most)
}
