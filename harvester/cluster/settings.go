package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/search/opensearch"
	"github.com/sheaf-archive/sheaf/harvester/cluster/internal/postgres"
	"github.com/sheaf-archive/sheaf/harvester/cluster/internal/s3"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
)

// DefaultBatches keeps two workers with their default number of jobs busy.
const DefaultBatches = 2 * DefaultJobs

const maxBatches = 10_000

// The file by which a store says whose it is.
const markerName = "cluster-id"

var errNotSetUp = errors.New("the cluster has no archive yet; run sheaf cluster setup --archive with a shared folder or s3://BUCKET/PREFIX")

// Settings are what every process learns from the database. They hold no secret.
type Settings struct {
	// Archive is s3://BUCKET/PREFIX, or a folder that every machine has under that path.
	Archive string `json:"archive"`
	// S3Endpoint is the URL of the server, if it is not Amazon's. Default: AWS_ENDPOINT_URL.
	S3Endpoint string `json:"s3_endpoint,omitempty"`
	// OpenSearch is a server's URL, with the name of an index as its path.
	OpenSearch string `json:"opensearch,omitempty"`
	// Batches is the least number into which a harvest of many sites is divided.
	Batches int `json:"batches"`
	// ExpectedCaptures is only for Setup, which chooses the number of OpenSearch's shards by it.
	// OpenSearch keeps the result. Default: as many as the archive has.
	ExpectedCaptures int64 `json:"-"`
}

// OpenStore takes a folder or s3://BUCKET/PREFIX. It makes no request.
func OpenStore(location, s3Endpoint string) (archive.Store, error) {
	switch {
	case strings.HasPrefix(location, s3.Scheme):
		return s3.New(location, cmp.Or(s3Endpoint, os.Getenv("AWS_ENDPOINT_URL")))
	case strings.Contains(location, "://"):
		return nil, errors.New("the location of an archive is a folder or s3://BUCKET/PREFIX; give the URL of an S3 server with --s3-endpoint")
	}
	return archive.Folder(location), nil
}

// Setup changes the settings that are not zero, once it has reached their services,
// and returns them all. An archive cannot change its place but for a copy of it.
func Setup(ctx context.Context, url string, change Settings) (Settings, error) {
	db, err := openDatabase(ctx, url, postgres.Options{})
	if err != nil {
		return Settings{}, err
	}
	defer db.Close()
	if err := changeSettings(ctx, db, change); err != nil {
		return Settings{}, err
	}
	_, all, err := readSettings(ctx, db)
	return all, err
}

// setUp leaves a cluster as it is if it has its settings.
func setUp(ctx context.Context, db *postgres.Database, first Settings) error {
	_, held, err := readSettings(ctx, db)
	if errors.Is(err, errNotSetUp) {
		return changeSettings(ctx, db, first)
	} else if err == nil && held.Archive != normalLocation(first.Archive) {
		return fmt.Errorf("this cluster keeps its archive in %s; leave out --archive, or give that location", held.Archive)
	}
	return err
}

func normalLocation(location string) string {
	if absolute, err := filepath.Abs(location); err == nil && location != "" && !strings.Contains(location, "://") {
		return absolute
	}
	return strings.TrimSuffix(location, "/")
}

func readSettings(ctx context.Context, db *postgres.Database) (id string, s Settings, err error) {
	err = db.Pool.QueryRow(ctx, "SELECT id, archive, s3_endpoint, opensearch, batches FROM settings").Scan(&id, &s.Archive, &s.S3Endpoint, &s.OpenSearch, &s.Batches)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNotSetUp
	}
	return id, s, db.Explain(err)
}

func changeSettings(ctx context.Context, db *postgres.Database, change Settings) error {
	if change.Batches < 0 || change.Batches > maxBatches {
		return fmt.Errorf("--batches %d is out of range; use 1 to %d", change.Batches, maxBatches)
	}
	if change.ExpectedCaptures < 0 {
		return errors.New("--expected-captures cannot be negative")
	}
	lock, err := db.Lock(ctx, "settings")
	if err != nil {
		return err
	}
	defer lock.Close()
	id, held, err := readSettings(ctx, db)
	isNew := errors.Is(err, errNotSetUp)
	if err != nil && (!isNew || change.Archive == "") {
		return err
	}
	s := Settings{
		Archive: cmp.Or(normalLocation(change.Archive), held.Archive), S3Endpoint: cmp.Or(change.S3Endpoint, held.S3Endpoint),
		OpenSearch: cmp.Or(change.OpenSearch, held.OpenSearch), Batches: cmp.Or(change.Batches, held.Batches, DefaultBatches),
	}
	if isNew && strings.HasPrefix(s.Archive, s3.Scheme) {
		s.S3Endpoint = cmp.Or(s.S3Endpoint, os.Getenv("AWS_ENDPOINT_URL"))
	}
	store, err := OpenStore(s.Archive, s.S3Endpoint)
	if err == nil && (change.OpenSearch != "" || change.ExpectedCaptures > 0) {
		err = prepareOpenSearch(ctx, db, s.OpenSearch, change.ExpectedCaptures, s.OpenSearch != held.OpenSearch)
	}
	if err == nil && isNew {
		id, err = claimStore(ctx, store)
	}
	if err != nil {
		return err
	} else if err := checkStore(ctx, store, id); err != nil {
		return err
	}
	_, err = db.Pool.Exec(ctx, `WITH anew AS (UPDATE warcs SET text = 'due' WHERE $6 AND text != 'due')
		INSERT INTO settings VALUES (true, $1, $2, $3, $4, $5) ON CONFLICT (is_only) DO UPDATE SET (archive, s3_endpoint, opensearch, batches) = ($2, $3, $4, $5)`,
		id, s.Archive, s.S3Endpoint, s.OpenSearch, s.Batches, s.OpenSearch != held.OpenSearch)
	return db.Explain(err)
}

func prepareOpenSearch(ctx context.Context, db *postgres.Database, url string, expected int64, isNew bool) error {
	if url == "" {
		return errors.New("--expected-captures sizes the index in OpenSearch, which this cluster does not use; add --opensearch, or leave it out")
	}
	if expected == 0 && !isNew {
		return opensearch.Prepare(ctx, url)
	}
	var held int64
	if err := db.Pool.QueryRow(ctx, "SELECT coalesce(sum(captures), 0)::bigint FROM warcs").Scan(&held); err != nil {
		return db.Explain(err)
	}
	if expected == 0 && held <= opensearch.CapturesPerShard {
		return opensearch.Prepare(ctx, url) // an index that is there already keeps its plan
	}
	return opensearch.PrepareFor(ctx, url, max(expected, held))
}

func claimStore(ctx context.Context, store archive.Store) (id string, err error) {
	if bucket, isS3 := store.(*s3.Store); isS3 {
		if err := bucket.Prepare(ctx); err != nil {
			return "", err
		}
	}
	if _, err := store.Size(ctx, markerName); !errors.Is(err, fs.ErrNotExist) {
		return "", cmp.Or(err, fmt.Errorf("%s belongs to another cluster; choose another location, or remove %s if that cluster is gone", store.Locate(""), store.Locate(markerName)))
	}
	id = randomName()
	return id, putText(ctx, store, markerName, id+"\n")
}

// checkStore keeps a worker from writing into a folder that only it can see.
func checkStore(ctx context.Context, store archive.Store, id string) error {
	marker, err := io.ReadAll(io.NewSectionReader(filestore.OpenStored(ctx, store, markerName), 0, 100))
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(string(marker)) != id {
		return fmt.Errorf("%s is not this cluster's archive, as seen from this machine: the file %s is missing or belongs to another cluster; mount or copy the archive there", store.Locate(""), markerName)
	}
	return err
}

func putText(ctx context.Context, store archive.Store, name, text string) error {
	file, err := os.CreateTemp("", "sheaf")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return store.Put(ctx, name, file.Name())
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }
