package captures

import (
	"context"
	"iter"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// SampleOfEachHost yields one URL of each host whose keys begin with a prefix. It
// reads one row for each. An error is the last thing that it yields.
func (r *Reader) SampleOfEachHost(ctx context.Context, keyPrefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		rest := surt.Under(keyPrefix)
		for {
			var key, url string
			found, err := index.First(ctx, r.index, index.Into(&key, &url),
				"SELECT key, url FROM records WHERE key >= $1 AND key < $2 ORDER BY key LIMIT 1", rest.First, rest.End)
			if err != nil {
				yield("", err)
			}
			if !found || !yield(url, nil) {
				return
			}
			host, _, _ := strings.Cut(key, ")")
			rest.First = max(surt.Under(host+")").End, surt.Only(key).End)
		}
	}
}
