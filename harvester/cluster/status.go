package cluster

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Status is how a cluster stands. Its campaigns are in its Archive.
type Status struct {
	Settings
	Backlog
	Workers []WorkerStatus `json:"workers"`
}

// Backlog is the work that is left.
type Backlog struct {
	// QueuedURLs is as of each batch's last turn.
	QueuedURLs     int64 `json:"queued_urls"`
	RunningBatches int64 `json:"running_batches"`
	WaitingBatches int64 `json:"waiting_batches"`
	// UnindexedFiles is 0 without OpenSearch.
	UnindexedFiles int64 `json:"unindexed_files"`
}

// WorkerStatus is what a worker has last said of itself.
type WorkerStatus struct {
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Version string    `json:"version"`
	Joined  time.Time `json:"joined"`
	// State is working, idle, draining or silent.
	State   string        `json:"state"`
	Batches int           `json:"batches"`
	URLRate float64       `json:"url_rate"`
	Figures WorkerFigures `json:"figures"`
}

// WorkerFigures count what a worker's process has stored.
type WorkerFigures struct {
	Turns    int64 `json:"turns"`
	Captured int64 `json:"captured"`
	Bytes    int64 `json:"bytes"`
	Indexed  int64 `json:"indexed"`
	// Described counts payloads.
	Described int64 `json:"described"`
	// Leases counts the servers that it has now.
	Leases int `json:"leases"`
	// Trouble is what has lately held it up.
	Trouble string `json:"trouble,omitempty"`
}

// Status only reads.
func (c *Cluster) Status(ctx context.Context) (s Status, err error) {
	if s.Backlog, err = c.backlog(ctx); err != nil {
		return s, err
	}
	found, _ := c.db.Pool.Query(ctx, `SELECT id, host, version, joined,
		CASE WHEN expires - lease / 2 < now() THEN 'silent' WHEN draining THEN 'draining' WHEN count(job) > 0 OR id IN (SELECT worker FROM texts) THEN 'working' ELSE 'idle' END,
		count(job), coalesce(sum(url_rate) FILTER (WHERE live IS NOT NULL), 0), figures
		FROM workers LEFT JOIN batches ON worker = id GROUP BY id ORDER BY host, joined`)
	s.Settings = c.settings
	s.Workers, err = pgx.CollectRows(found, pgx.RowToStructByPos[WorkerStatus])
	return s, c.db.Explain(err)
}

func (c *Cluster) backlog(ctx context.Context) (b Backlog, _ error) {
	err := c.db.Pool.QueryRow(ctx, `SELECT coalesce(sum(queued), 0), count(worker), count(job) - count(worker),
		(SELECT count(*) FROM warcs WHERE text = 'due' AND $1) FROM batches`, c.settings.OpenSearch != "").
		Scan(&b.QueuedURLs, &b.RunningBatches, &b.WaitingBatches, &b.UnindexedFiles)
	return b, c.db.Explain(err)
}
