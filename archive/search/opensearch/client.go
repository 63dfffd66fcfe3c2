package opensearch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	sdk "github.com/opensearch-project/opensearch-go/v4"

	"github.com/sheaf-archive/sheaf/internal/store/outage"
)

const requestTimeout = 2 * time.Minute

var indexName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,99}$`)

type client struct {
	sdk *sdk.Client
	// name is the index's, and service is how messages call the server.
	name, service string
}

func newClient(address string) (*client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || !indexName.MatchString(strings.Trim(u.Path, "/")) {
		return nil, errors.New("--opensearch takes a server's URL and the name of an index in lower case, such as https://search.example:9200/sheaf")
	} else if u.User != nil {
		return nil, errors.New("the URL of OpenSearch is stored in the database, so leave the user out; set OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD")
	}
	server := u.Scheme + "://" + u.Host
	c := &client{name: strings.Trim(u.Path, "/"), service: "OpenSearch at " + server}
	c.sdk, err = sdk.NewClient(sdk.Config{
		Addresses: []string{server}, Username: os.Getenv("OPENSEARCH_USERNAME"), Password: os.Getenv("OPENSEARCH_PASSWORD"),
		DisableRetry: true, DiscoverNodesOnStart: new(false),
	})
	return c, err
}

// A fault is the server's account of a failure.
type fault struct {
	Type     string `json:"type"`
	Reason   string `json:"reason"`
	CausedBy *fault `json:"caused_by"`
	// status is that of the answer.
	status int
}

func (f *fault) Error() string {
	if f.CausedBy != nil {
		return f.Reason + ": " + f.CausedBy.Error()
	}
	return f.Reason
}

func isFault(err error, kind string) bool {
	f, is := errors.AsType[*fault](err)
	return is && f.Type == kind
}

func (c *client) explain(status int, f *fault) error {
	f = cmp.Or(f, &fault{Reason: http.StatusText(status)})
	f.status = status
	switch {
	case status == http.StatusTooManyRequests || status > http.StatusInternalServerError || f.Type == "cluster_block_exception":
		return &outage.Error{Service: c.service, Cause: f}
	case f.Type == "index_not_found_exception":
		return fmt.Errorf("%s has no index %s; run sheaf index --rebuild (%w)", c.service, c.name, f)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s refuses access: %w; check OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD", c.service, f)
	}
	return fmt.Errorf("%s answers %d: %w", c.service, status, f)
}

// call sends JSON, or lines of it, and decodes the answer.
func call[Answer any](ctx context.Context, c *client, method, path string, body []byte) (answer Answer, _ error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(limited, method, path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.sdk.Stream(request)
	var text []byte
	if err == nil {
		defer response.Body.Close()
		text, err = io.ReadAll(response.Body)
	}
	if err != nil {
		return answer, cmp.Or[error](ctx.Err(), &outage.Error{Service: c.service, Cause: err})
	} else if response.StatusCode >= http.StatusMultipleChoices {
		var failure struct{ Error *fault }
		if json.Unmarshal(text, &failure) != nil {
			failure.Error = nil // a proxy's page: the status has to do
		}
		return answer, c.explain(response.StatusCode, failure.Error)
	} else if err := json.Unmarshal(text, &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer as OpenSearch does; check the URL (%w)", c.service, err)
	}
	return answer, nil
}

func (c *client) order(ctx context.Context, method, path string, body []byte) error {
	_, err := call[struct{}](ctx, c, method, path, body)
	return err
}

func (c *client) search(ctx context.Context, r request) (response, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return response{}, err
	}
	// Without this search type each shard would score by its own documents' average length.
	const options = "search_type=dfs_query_then_fetch&allow_partial_search_results=false&include_named_queries_score=true"
	return call[response](ctx, c, http.MethodPost, "/"+c.name+"/_search?"+options, body)
}
