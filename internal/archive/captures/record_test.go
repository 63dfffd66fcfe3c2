package captures

import (
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// An export asks this for every capture, so a scan of the file makes it quadratic.
func TestACapturesRecordsAreFoundByItsKey(t *testing.T) {
	x, err := index.Open(t.Context(), t.TempDir())
	testkit.Must(t, err)
	defer x.Close()
	scan := func(row index.Row, step *string) error { return row.Scan(new(int), new(int), new(int), step) }
	plan, err := index.All(t.Context(), x, scan, "EXPLAIN QUERY PLAN "+selectRecordsOf, "key", 1, 1, "url", 0)
	if err != nil || !strings.Contains(plan[0], "(key=? AND time=?") {
		t.Errorf("the plan is %q, %v", plan, err)
	}
}
