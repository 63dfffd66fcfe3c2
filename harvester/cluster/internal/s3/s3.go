// Package s3 is the archive.Store in a bucket of S3, or of a server that speaks like it.
//
// Keys come from AWS's environment variables or files, or from the role of the workload
// or the instance. They need no rights outside the prefix.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/sheaf-archive/sheaf/internal/store/outage"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// Scheme begins the location of a Store.
const Scheme = "s3://"

const amazon = "https://s3.amazonaws.com"

// S3 takes no larger object in one request.
const largestPut = 5 << 30

// A Store may be shared between goroutines.
type Store struct {
	client         *minio.Core
	keys           *keyChain
	bucket, prefix string
}

// New takes s3://BUCKET/PREFIX, and the URL of the server, or "" for Amazon's. It makes no request.
func New(location, endpoint string) (*Store, error) {
	server, err := url.Parse(cmp.Or(endpoint, amazon))
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Host == "" || server.User != nil || strings.Trim(server.Path, "/") != "" {
		return nil, errors.New("--s3-endpoint is not the URL of a server; write it like https://s3.example:9000, with the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(location, Scheme), "/")
	if len(bucket) < 3 || strings.ContainsAny(bucket, ":@ ") {
		return nil, errors.New("that is not a location in S3; write it like s3://BUCKET/PREFIX, with the server in --s3-endpoint")
	}
	keys := newKeyChain(server.Hostname())
	client, err := minio.NewCore(server.Host, &minio.Options{
		Creds: credentials.New(keys), Secure: server.Scheme == "https", Region: os.Getenv("AWS_REGION"), MaxRetries: 2,
	})
	return &Store{client: client, keys: keys, bucket: bucket, prefix: strings.Trim(prefix, "/")}, err
}

func (s *Store) key(name string) string { return path.Join(s.prefix, name) }

// Locate implements archive.Store.
func (s *Store) Locate(name string) string { return Scheme + path.Join(s.bucket, s.key(name)) }

func (s *Store) explain(ctx context.Context, name string, err error) error {
	service := "S3 at " + s.client.EndpointURL().Host
	switch reply := minio.ToErrorResponse(err); {
	case err == nil || ctx.Err() != nil:
		return err
	case reply.Code == minio.NoSuchKey:
		return s.missing(name)
	case reply.Region != "" && (reply.StatusCode == http.StatusMovedPermanently || reply.Code == minio.AuthorizationHeaderMalformed):
		return fmt.Errorf("%s has the bucket %s in the region %q; set AWS_REGION to that", service, s.bucket, reply.Region)
	case reply.StatusCode == 0 || wait.Transient(reply.StatusCode) || reply.Code == "RequestTimeout" || reply.Code == "BadDigest":
		if failure, is := errors.AsType[*url.Error](err); is {
			err = failure.Err
		}
		return &outage.Error{Service: service, Cause: err}
	case reply.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%s refuses access to %s (%s); %s", service, s.Locate(name), reply.Code, s.keys.advice(s.Locate("")))
	}
	return fmt.Errorf("%s, for %s: %w", service, s.Locate(name), err)
}

func (s *Store) missing(name string) error {
	return &fs.PathError{Op: "open", Path: s.Locate(name), Err: fs.ErrNotExist}
}

// explainRead is explain for a GET or a HEAD. S3 answers 403 for a missing object unless
// the keys may list the whole bucket, so only a list can tell that from a real refusal.
func (s *Store) explainRead(ctx context.Context, name string, err error) error {
	if minio.ToErrorResponse(err).Code != minio.AccessDenied {
		return s.explain(ctx, name, err)
	}
	// A key sorts before all others that begin with it.
	first, listErr := s.firstKey(ctx, s.key(name))
	switch {
	case listErr != nil:
		return s.explain(ctx, name, listErr)
	case first != s.key(name):
		return s.missing(name)
	}
	return s.explain(ctx, name, err)
}

// firstKey returns "" if no key begins with prefix.
func (s *Store) firstKey(ctx context.Context, prefix string) (string, error) {
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true, MaxKeys: 1}) {
		return object.Key, object.Err
	}
	return "", ctx.Err()
}

// folderPrefix returns what the keys in a folder begin with.
func (s *Store) folderPrefix(folder string) string {
	return strings.TrimPrefix(s.key(folder)+"/", "/")
}

// Prepare makes the bucket, unless it is there. It finds out by listing the prefix,
// since asking about the bucket itself needs rights on all of it.
func (s *Store) Prepare(ctx context.Context) error {
	_, err := s.firstKey(ctx, s.folderPrefix(""))
	if minio.ToErrorResponse(err).Code != minio.NoSuchBucket {
		return s.explain(ctx, "", err)
	}
	err = s.client.MakeBucket(ctx, s.bucket, minio.MakeBucketOptions{})
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusConflict: // another process was quicker
		return nil
	case http.StatusForbidden:
		return fmt.Errorf("S3 at %s has no bucket %s, and these keys may not create it; check its name, or create it first", s.client.EndpointURL().Host, s.bucket)
	}
	return s.explain(ctx, "", err)
}

// ReadAt implements archive.Store.
func (s *Store) ReadAt(ctx context.Context, name string, p []byte, offset int64) (int, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+int64(len(p))-1); err != nil {
		return 0, err
	}
	body, object, _, err := s.client.GetObject(ctx, s.bucket, s.key(name), options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return 0, io.EOF
	}
	if err != nil {
		return 0, s.explainRead(ctx, name, err)
	}
	defer body.Close()
	n, err := io.ReadFull(body, p[:min(int64(len(p)), max(0, object.Size))])
	if err != nil {
		return 0, s.explain(ctx, name, fmt.Errorf("its answer broke off: %s", err.Error())) // or it would pass for the file's end
	} else if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Size implements archive.Store.
func (s *Store) Size(ctx context.Context, name string) (int64, error) {
	object, err := s.client.StatObject(ctx, s.bucket, s.key(name), minio.StatObjectOptions{})
	return object.Size, s.explainRead(ctx, name, err)
}

// Put implements archive.Store. Where the ETag is not the file's MD5, as in an
// encrypted bucket, it reads the file back.
func (s *Store) Put(ctx context.Context, name, file string) error {
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	sum := md5.New()
	size, err := io.Copy(sum, source)
	if err != nil {
		return err
	}
	stored, err := s.client.Client.PutObject(ctx, s.bucket, s.key(name), io.NewSectionReader(source, 0, size), size,
		minio.PutObjectOptions{SendContentMd5: true, DisableMultipart: size < largestPut})
	if err == nil && stored.ETag != hex.EncodeToString(sum.Sum(nil)) {
		err = s.confirm(ctx, name, sum.Sum(nil))
	}
	return s.explain(ctx, name, err)
}

func (s *Store) confirm(ctx context.Context, name string, want []byte) error {
	body, _, _, err := s.client.GetObject(ctx, s.bucket, s.key(name), minio.GetObjectOptions{})
	if err != nil {
		return err
	}
	defer body.Close()
	sum := md5.New()
	if _, err := io.Copy(sum, body); err != nil || bytes.Equal(sum.Sum(nil), want) {
		return err
	}
	return errors.Join(fmt.Errorf("%s does not read back as it was sent", s.Locate(name)), s.Remove(ctx, name))
}

// Remove implements archive.Store.
func (s *Store) Remove(ctx context.Context, name string) error {
	return s.explain(ctx, name, s.client.RemoveObject(ctx, s.bucket, s.key(name), minio.RemoveObjectOptions{}))
}

// List implements archive.Store.
func (s *Store) List(ctx context.Context, folder string) (names []string, _ error) {
	prefix := s.folderPrefix(folder)
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, s.explain(ctx, folder, object.Err)
		} else if !strings.HasSuffix(object.Key, "/") {
			names = append(names, strings.TrimPrefix(object.Key, prefix))
		}
	}
	return names, ctx.Err()
}
