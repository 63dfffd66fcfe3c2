package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/describer"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	describingPoll = 500 * time.Millisecond
	// A file is given up after so many attempts in a row that stored nothing.
	maxDescribingAttempts = 3
)

// DescribeOptions need only Plugins.
type DescribeOptions struct {
	// Plugins are names and groups of built-in ones.
	Plugins []string
	// RetryBefore, if not zero, runs the plugins again that failed before that time.
	RetryBefore time.Time
	// Advanced is told of the totals so far, and Notice of what holds the work up.
	Advanced func(DescribeTotals)
	Notice   func(string)
}

// DescribeTotals count the Captures that were looked at, of which some may be Damaged or
// Unresolved, and the payloads that were Described, on some of which a plugin Failed.
type DescribeTotals = describer.Totals

// describingStatus sums the rows of the table describing.
type describingStatus struct {
	Captures, Described, Failed, Damaged, Unresolved int
	Left, GivenUp, Workers                           int
	Trouble                                          string
}

func (s describingStatus) totals() DescribeTotals {
	return DescribeTotals{Captures: s.Captures, Described: s.Described, Failed: s.Failed, Damaged: s.Damaged, Unresolved: s.Unresolved}
}

// Describe has the workers run plugins over the captures in some files, and waits until
// they are done. It replaces any earlier request.
func (c *Cluster) Describe(ctx context.Context, files []archive.File, o DescribeOptions) (DescribeTotals, error) {
	if _, err := describer.BuiltinRules(o.Plugins); err != nil {
		return DescribeTotals{}, err
	}
	if err := c.db.Transact(func(ctx context.Context, tx pgx.Tx) error { return requestDescribing(ctx, tx, files, o) }); err != nil {
		return DescribeTotals{}, err
	}
	status, err := c.awaitDescribing(ctx, o)
	if err == nil && status.GivenUp > 0 {
		err = fmt.Errorf("%d WARC files could not be described, such as %s; fix that, and run the same command again", status.GivenUp, status.Trouble)
	}
	// What a worker has begun stays, so that it is stored.
	return status.totals(), errors.Join(err, c.exec("DELETE FROM describing WHERE worker IS NULL"))
}

func requestDescribing(ctx context.Context, tx pgx.Tx, files []archive.File, o DescribeOptions) error {
	if _, err := tx.Exec(ctx, "DELETE FROM describing"); err != nil {
		return err
	}
	columns := []string{"name", "collection", "plugins", "retry_before"}
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"describing"}, columns, pgx.CopyFromSlice(len(files), func(i int) ([]any, error) {
		return []any{files[i].Name, files[i].Collection, o.Plugins, o.RetryBefore}, nil
	}))
	return err
}

func (c *Cluster) awaitDescribing(ctx context.Context, o DescribeOptions) (describingStatus, error) {
	const query = `
		SELECT coalesce(sum(captures), 0), coalesce(sum(described), 0), coalesce(sum(failed), 0), coalesce(sum(damaged), 0), coalesce(sum(unresolved), 0),
			count(*) FILTER (WHERE NOT done AND NOT is_given_up), count(*) FILTER (WHERE is_given_up), (SELECT count(*) FROM workers WHERE expires > now()),
			coalesce(min(name || ': ' || coalesce(nullif(trouble, ''), 'its workers died')) FILTER (WHERE is_given_up), '')
		FROM (SELECT *, worker IS NULL AND attempts >= $1 AS is_given_up FROM describing) AS files`
	began := time.Now()
	var hasWarned bool
	for {
		status, _, err := row[describingStatus](c, query, maxDescribingAttempts)
		if err != nil || status.Left == 0 {
			return status, err
		}
		if o.Advanced != nil {
			o.Advanced(status.totals())
		}
		isAlone := status.Workers == 0 && time.Since(began) > workerStartTime
		if isAlone && !hasWarned && o.Notice != nil {
			o.Notice("waiting: no worker is running; start one with sheaf worker --cluster URL")
		}
		hasWarned = isAlone
		if err := wait.For(ctx, describingPoll); err != nil {
			return status, err
		}
	}
}
