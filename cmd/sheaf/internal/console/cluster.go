package console

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/sheaf-archive/sheaf/archive/search/opensearch"
	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// ClusterSettings has a line for each.
func ClusterSettings(s cluster.Settings) string {
	if s.S3Endpoint != "" {
		s.Archive += " at " + s.S3Endpoint
	}
	return printable.Text(fmt.Sprintf("archive:   %s\nfull text: %s\nbatches:   %d", s.Archive, cmp.Or(s.OpenSearch, "on each machine that searches"), s.Batches))
}

// Shards continues ClusterSettings.
func Shards(s opensearch.Shards) string {
	const millionsPerShard = opensearch.CapturesPerShard / 1_000_000
	line := fmt.Sprintf("shards:    %d, enough for %d million captures", s.Now, s.Now*millionsPerShard)
	if s.Planned != s.Now {
		return line + fmt.Sprintf("; to get %d, run sheaf index --rebuild --cluster URL", s.Planned)
	}
	return line + "; for more, use --expected-captures"
}

// ClusterStatus has the settings, the work that is left, and a table of the workers.
func ClusterStatus(s cluster.Status) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s, of which %d running and %d waiting\nleft:      %s queued, %s to index\n\n", ClusterSettings(s.Settings),
		s.RunningBatches, s.WaitingBatches, count(int(s.QueuedURLs), "URL"), count(int(s.UnindexedFiles), "WARC file"))
	if len(s.Workers) == 0 {
		return out.String() + "No worker is running. Start one with: sheaf worker --cluster URL"
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORKER\tHOST\tVERSION\tSTATE\tBATCHES\tSERVERS\tURLS/S\tCAPTURED\tSTORED\tINDEXED\tPROBLEM")
	for _, w := range s.Workers {
		f := w.Figures
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%d\t%.1f\t%d\t%s\t%d\t%s\n", printable.Line(w.ID), printable.Line(w.Host), printable.Line(w.Version), w.State,
			w.Batches, f.Leases, w.URLRate, f.Captured, bytesize.Format(f.Bytes), f.Indexed, cmp.Or(printable.Line(f.Trouble), "-"))
	}
	_ = table.Flush() // a Builder does not fail
	return strings.TrimSuffix(out.String(), "\n")
}
