package cluster

import (
	"context"
	"iter"

	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/archive/search/opensearch"
)

// A Search is the full text of a cluster that has OpenSearch.
type Search struct {
	index   *opensearch.Index
	cluster *Cluster
}

// OpenSearch needs Settings.OpenSearch. It makes no request. Close the result before the Cluster.
func (c *Cluster) OpenSearch() (*Search, error) {
	x, err := opensearch.Open(c.Archive(), c.settings.OpenSearch)
	return &Search{x, c}, err
}

// Search implements search.Engine.
func (s *Search) Search(ctx context.Context, r search.Request) (*search.Results, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	b, err := s.cluster.backlog(ctx)
	if err != nil {
		return nil, err
	}
	results, err := s.index.Search(ctx, r)
	if err == nil {
		results.Partial = b.UnindexedFiles > 0
	}
	return results, err
}

// Skipped implements search.Engine.
func (s *Search) Skipped(ctx context.Context) iter.Seq2[search.Skipped, error] {
	return s.index.Skipped(ctx)
}

// Close leaves the Cluster open.
func (s *Search) Close() error { return s.index.Close() }

type warcFile struct {
	ID   int64
	Name string
	Size int64
}

// Update does at once what the workers would do in time. It ignores UpdateOptions.Wait.
func (s *Search) Update(ctx context.Context, options search.UpdateOptions) (all search.Progress, _ error) {
	files, err := rows[warcFile](s.cluster, "SELECT id, name, size FROM warcs WHERE text = 'due' ORDER BY id")
	if err != nil {
		return all, err
	}
	for _, file := range files {
		all.BytesInAll += file.Size
	}
	for _, file := range files {
		added, err := s.add(ctx, file, options)
		if err != nil {
			return all, err
		}
		all.Captures += added.Captures
		all.Extracted += added.Extracted
		all.Skipped += added.Skipped
		all.Bytes += file.Size
		if options.Committed != nil {
			options.Committed(all)
		}
	}
	return all, nil
}

// Empty deletes the index, so that every file is due again.
func (s *Search) Empty(ctx context.Context) error {
	if err := s.index.Empty(ctx); err != nil {
		return err
	}
	return s.cluster.exec("WITH running AS (DELETE FROM texts) UPDATE warcs SET text = 'due' WHERE text != 'due'")
}

func (s *Search) add(ctx context.Context, file warcFile, options search.UpdateOptions) (search.Progress, error) {
	progress, waits, err := s.index.Add(ctx, file.Name, options)
	if err == nil {
		err = s.cluster.exec("UPDATE warcs SET text = CASE WHEN $2 THEN 'waiting' ELSE 'done' END WHERE id = $1", file.ID, waits)
	}
	return progress, err
}
