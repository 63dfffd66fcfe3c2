package crawllog

import (
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// A Comparison is of two rounds, each a harvest with its patches.
type Comparison struct {
	Earlier, Later []int64
	// OnlyChanges says that the rounds log what their endpoints list, which after the
	// first is only what has changed. A URL is then gone only if it was deleted.
	OnlyChanges bool
}

// A Difference compares what two rounds captured of a host.
type Difference struct {
	Host string
	// Gone URLs are only in the earlier round, and New ones only in the later. A URL that
	// the later round left out or did not get to may still exist, so it is not Gone.
	New, Changed, Unchanged, Gone int64
}

// Differences yields each host that either round captured, in the order of their names.
func (s *Stats) Differences(ctx context.Context, c Comparison) iter.Seq2[Difference, error] {
	// What was cut off cannot be told apart by its digest.
	const wholeDigest = "CASE WHEN fate = 'truncated' THEN '' ELSE digest END"
	const isSkipped = "(fate IN ('left-out', 'outstanding') AND cause != '" + string(CauseGuess) + "')"
	earlier, later := isAmong(c.Earlier), isAmong(c.Later)
	verdict := `CASE WHEN was IS NULL AND now IS NULL THEN '' WHEN was IS NULL THEN 'new'
		WHEN now IS NULL AND is_skipped AND NOT is_deleted THEN '' WHEN now IS NULL THEN 'gone'
		WHEN was != now AND now != '' AND (was != '' OR is_changed) THEN 'changed' ELSE 'unchanged' END`
	if c.OnlyChanges {
		verdict = `CASE WHEN is_deleted THEN 'gone' WHEN is_changed THEN 'changed' WHEN was IS NULL AND is_new THEN 'new'
			WHEN was IS NULL AND now IS NULL THEN '' WHEN was != now AND was != '' AND now != '' THEN 'changed' ELSE 'unchanged' END`
	}
	has := func(fate Fate) string {
		return "count(*) FILTER (WHERE " + later + " AND fate = '" + string(fate) + "') > 0 AS is_" + string(fate)
	}
	scan := func(row index.Row, d *Difference) error {
		return row.Scan(&d.Host, &d.New, &d.Changed, &d.Unchanged, &d.Gone)
	}
	return index.Each(ctx, s.index, scan, `SELECT host, count(*) FILTER (WHERE verdict = 'new'), count(*) FILTER (WHERE verdict = 'changed'),
			count(*) FILTER (WHERE verdict = 'unchanged'), count(*) FILTER (WHERE verdict = 'gone') FROM (
			SELECT host, `+verdict+` AS verdict FROM (
				SELECT host, max(`+wholeDigest+`) FILTER (WHERE `+earlier+` AND `+isCaptured+`) AS was,
					max(`+wholeDigest+`) FILTER (WHERE `+later+` AND `+isCaptured+`) AS now,
					count(*) FILTER (WHERE `+later+` AND `+isSkipped+`) > 0 AS is_skipped,
					`+has(FateNew)+`, `+has(FateChanged)+`, `+has(FateDeleted)+`
				FROM log WHERE (`+earlier+` OR `+later+`) AND (`+isCaptured+` OR fate = 'deleted' OR `+isSkipped+`)
					AND `+isOwnRequest+` GROUP BY host, url) AS urls) AS compared
		WHERE verdict != '' GROUP BY host ORDER BY host`)
}

func isAmong(harvests []int64) string {
	ids := make([]string, len(harvests))
	for i, id := range harvests {
		ids[i] = strconv.FormatInt(id, 10)
	}
	return "harvest IN (" + strings.Join(ids, ", ") + ")"
}
