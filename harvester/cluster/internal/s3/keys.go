package s3

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// A machine outside Amazon's network waits this long to learn that it has no role.
	metadataTimeout = 2 * time.Second
	stsTimeout      = 30 * time.Second
	// After finding no keys, it looks again this much later.
	anonymousLifetime = time.Minute
)

// A keySource is one place where keys may be.
type keySource struct {
	credentials.Provider
	// name completes "the keys of".
	name string
	// isExpected says that the source is configured or has worked before, so that its failure is an error.
	isExpected bool
}

// A keyChain takes the keys of the first source that has any, and otherwise none.
// minio's own chain hides errors: a role that cannot be renewed for a moment would look
// like a refusal by S3, which nobody waits for.
//
// credentials.Credentials makes one call of it at a time.
type keyChain struct {
	sources []*keySource
	// current is nil while there are no keys.
	current        atomic.Pointer[keySource]
	anonymousUntil time.Time
}

// A keysError says that a role's keys could not be fetched.
type keysError struct {
	source string
	cause  error
}

// Error has the cause as text only, so that it is not taken for S3's own.
func (e keysError) Error() string {
	return fmt.Sprintf("fetching the keys of %s: %v", e.source, e.cause)
}

func newKeyChain(s3Host string) *keyChain {
	sources := []*keySource{
		{Provider: &credentials.EnvAWS{}, name: "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"},
		{Provider: &credentials.FileAWSCredentials{}, name: "the profile in AWS's configuration files"},
	}
	if role := roleSource(s3Host); role != nil {
		sources = append(sources, role)
	}
	return &keyChain{sources: sources}
}

// roleSource goes by the variables that AWS's own tools read. It returns nil if there is no role to ask for.
func roleSource(s3Host string) *keySource {
	// These services are on the local link, which a proxy cannot reach and must not see.
	direct := &http.Client{Timeout: metadataTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	metadataService := strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")
	switch {
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		sts := &credentials.IAM{Client: &http.Client{Timeout: stsTimeout}, Endpoint: os.Getenv("AWS_ENDPOINT_URL_STS")}
		return &keySource{Provider: sts, name: "the role in AWS_ROLE_ARN", isExpected: true}
	case cmp.Or(os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "":
		return &keySource{Provider: &credentials.IAM{Client: direct}, name: "the container's role", isExpected: true}
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return nil
	case metadataService == "" && !isAmazon(s3Host):
		return nil // an instance's keys are of no use to another server, and none of its business
	}
	return &keySource{Provider: &credentials.IAM{Client: direct, Endpoint: metadataService}, name: "the instance's role"}
}

func isAmazon(host string) bool {
	host = strings.ToLower(host)
	return strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, ".amazonaws.com.cn")
}

// RetrieveWithCredContext implements credentials.Provider.
func (c *keyChain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	for _, source := range c.sources {
		keys, err := source.RetrieveWithCredContext(cc)
		if err != nil && source.isExpected {
			return credentials.Value{}, keysError{source.name, err}
		}
		if err != nil || keys.AccessKeyID == "" {
			continue
		}
		if _, isRole := source.Provider.(*credentials.IAM); isRole {
			source.isExpected = true
		}
		c.current.Store(source)
		return keys, nil
	}
	c.current.Store(nil)
	c.anonymousUntil = time.Now().Add(anonymousLifetime)
	return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
}

// Retrieve implements credentials.Provider.
func (c *keyChain) Retrieve() (credentials.Value, error) { return c.RetrieveWithCredContext(nil) }

// IsExpired implements credentials.Provider.
func (c *keyChain) IsExpired() bool {
	if source := c.current.Load(); source != nil {
		return source.IsExpired()
	}
	return time.Now().After(c.anonymousUntil)
}

// advice says what to do about a refusal under a location.
func (c *keyChain) advice(location string) string {
	source := c.current.Load()
	if source == nil {
		return "no keys were found, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this machine a role"
	}
	return fmt.Sprintf("check the keys of %s, which must allow listing, reading, writing and deleting under %s", source.name, location)
}
