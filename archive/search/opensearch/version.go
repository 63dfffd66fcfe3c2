package opensearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// OpenSearch 2.13 is the first that gives the scores of named queries, which explain a hit.
const leastMajor, leastMinor = 2, 13

type serverInfo struct {
	Tagline string
	Version struct{ Distribution, Number string }
}

// checkVersion refuses a server that cannot answer Sheaf's searches. Its version may be unknown:
// a user who is limited to the index may not ask, and a compatibility mode gives Elasticsearch's.
func (c *client) checkVersion(ctx context.Context) (isKnown bool, _ error) {
	server, err := call[serverInfo](ctx, c, http.MethodGet, "/", nil)
	if hasStatus(err, http.StatusForbidden) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if server.Version.Distribution != "opensearch" {
		if strings.Contains(server.Tagline, "OpenSearch") {
			return false, nil
		}
		return false, c.unsuitable(fmt.Sprintf("is another program, of version %q", server.Version.Number))
	}
	var major, minor int
	if n, _ := fmt.Sscanf(server.Version.Number, "%d.%d", &major, &minor); n < 2 {
		return false, nil
	}
	if major < leastMajor || major == leastMajor && minor < leastMinor {
		return true, c.unsuitable(fmt.Sprintf("has version %q", server.Version.Number))
	}
	return true, nil
}

// trySearch finds out what checkVersion could not.
func (c *client) trySearch(ctx context.Context) error {
	_, err := c.search(ctx, request{Query: is(fieldKind, kindSkipped)})
	if hasStatus(err, http.StatusBadRequest) {
		return fmt.Errorf("%w (%w)", c.unsuitable("refuses Sheaf's searches"), err)
	}
	return err
}

func (c *client) unsuitable(why string) error {
	return fmt.Errorf("%s %s; use OpenSearch %d.%d or later, or leave out --opensearch", c.service, why, leastMajor, leastMinor)
}

func hasStatus(err error, status int) bool {
	f, is := errors.AsType[*fault](err)
	return is && f.status == status
}
