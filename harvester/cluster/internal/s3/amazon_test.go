package s3_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/cluster/internal/s3"
	"github.com/sheaf-archive/sheaf/internal/store/outage"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// isolate takes away this machine's keys and roles, so that a test reaches only its own servers.
func isolate(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	nothing := filepath.Join(t.TempDir(), "nothing")
	t.Setenv("AWS_CONFIG_FILE", nothing)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", nothing)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://"+testkit.FreeAddress(t))
}

// A bucket answers as Amazon documents it for a policy that allows GetObject on web/*, and
// ListBucket where s3:prefix is like web/*. SeaweedFS differs: it says 404 for what is missing.
type bucket struct {
	// key is the only access key that it knows, and token is that key's session token.
	key, token string
	region     string
	listsFail  atomic.Bool
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fail := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
	objects := []string{"other/secret", "web/denied", "web/missing.not", "web/there"}
	object, prefix := strings.Trim(strings.TrimPrefix(r.URL.Path, "/archive"), "/"), r.URL.Query().Get("prefix")
	signature := r.Header.Get("Authorization")
	switch {
	case !strings.Contains(signature, "Credential="+b.key+"/") || r.Header.Get("X-Amz-Security-Token") != b.token:
		fail(http.StatusForbidden, "InvalidAccessKeyId")
	case b.region != "" && !r.URL.Query().Has("location") && !strings.Contains(signature, b.region):
		w.Header().Set("X-Amz-Bucket-Region", b.region)
		fail(http.StatusMovedPermanently, "PermanentRedirect")
	case object == "web/there":
		http.ServeContent(w, r, "", time.Now(), strings.NewReader("content"))
	case object != "" || r.Method != http.MethodGet || !strings.HasPrefix(prefix, "web/"):
		fail(http.StatusForbidden, "AccessDenied")
	case b.listsFail.Load():
		fail(http.StatusServiceUnavailable, "SlowDown")
	default:
		var contents string
		if at := slices.IndexFunc(objects, func(key string) bool { return strings.HasPrefix(key, prefix) }); at >= 0 {
			contents = "<Contents><Key>" + objects[at] + "</Key></Contents>"
		}
		fmt.Fprint(w, "<ListBucketResult>"+contents+"</ListBucketResult>")
	}
}

func serve(t *testing.T, handler http.Handler) (url string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (b *bucket) open(t *testing.T, prefix string) *s3.Store {
	t.Helper()
	store, err := s3.New("s3://archive/"+prefix, serve(t, b))
	testkit.Must(t, err)
	return store
}

func useKey(t *testing.T, key string) {
	t.Helper()
	t.Setenv("AWS_ACCESS_KEY_ID", key)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
}

func TestAKeyThatIsLimitedToThePrefixIsEnough(t *testing.T) {
	isolate(t)
	useKey(t, "limited")
	ctx, b := t.Context(), &bucket{key: "limited"}
	store := b.open(t, "web")
	testkit.Must(t, store.Prepare(ctx))
	if size, err := store.Size(ctx, "there"); size != 7 {
		t.Errorf("a file that is there: %d, %v", size, err)
	}
	for _, name := range []string{"never", "missing"} {
		_, measuring := store.Size(ctx, name)
		_, reading := store.ReadAt(ctx, name, make([]byte, 1), 0)
		if !errors.Is(measuring, fs.ErrNotExist) || !errors.Is(reading, fs.ErrNotExist) {
			t.Errorf("%s: %v, %v", name, measuring, reading)
		}
	}
	wantRefusal(t, store, "denied")
	wantRefusal(t, b.open(t, "other"), "secret")
	wantRefusal(t, b.open(t, "other"), "never")
	if err := b.open(t, "other").Prepare(ctx); err == nil || !strings.Contains(err.Error(), "under s3://archive/other") {
		t.Errorf("preparing another prefix: %v", err)
	}

	b.listsFail.Store(true)
	if _, err := store.Size(ctx, "never"); !outage.Is(err) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("while no list can tell: %v", err)
	}
}

func TestARegionThatTheKeyMayNotLookUpIsNamed(t *testing.T) {
	isolate(t)
	useKey(t, "limited")
	b := &bucket{key: "limited", region: "eu-north-1"}
	if err := b.open(t, "web").Prepare(t.Context()); err == nil || !strings.Contains(err.Error(), `"eu-north-1"; set AWS_REGION`) {
		t.Errorf("without the region: %v", err)
	}
	t.Setenv("AWS_REGION", b.region)
	testkit.Must(t, b.open(t, "web").Prepare(t.Context()))
}

// A roleServer is the instance metadata service in version 2, a container's endpoint, and STS.
type roleServer struct {
	lifetime time.Duration
	isDown   atomic.Bool
	requests atomic.Int32
}

func (s *roleServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const roles = "/latest/meta-data/iam/security-credentials/"
	s.requests.Add(1)
	expires := time.Now().Add(s.lifetime).UTC().Format(time.RFC3339)
	hasToken := r.Header.Get("X-Aws-Ec2-Metadata-Token") == "instance-token"
	switch {
	case s.isDown.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Method == http.MethodPut && r.URL.Path == "/latest/api/token":
		_, _ = io.WriteString(w, "instance-token")
	case hasToken && r.URL.Path == roles:
		_, _ = io.WriteString(w, "harvester")
	case hasToken && r.URL.Path == roles+"harvester", r.URL.Path == "/container" && r.Header.Get("Authorization") == "pod-token":
		fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": "role", "SecretAccessKey": "secret", "Token": "session", "Expiration": %q}`, expires)
	case r.FormValue("Action") == "AssumeRoleWithWebIdentity" && r.FormValue("WebIdentityToken") == "pod-token" && r.FormValue("RoleArn") != "":
		fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>role</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>session</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, expires)
	default:
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func TestRolesSupplyKeys(t *testing.T) {
	tokenFile := filepath.Join(testkit.Files{"token": "pod-token"}.Write(t, t.TempDir()), "token")
	tests := map[string][]string{
		"an instance":    {"AWS_EC2_METADATA_SERVICE_ENDPOINT=$URL/"},
		"a container":    {"AWS_CONTAINER_CREDENTIALS_FULL_URI=$URL/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN=pod-token"},
		"a pod identity": {"AWS_CONTAINER_CREDENTIALS_FULL_URI=$URL/container", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + tokenFile},
		"a web identity": {"AWS_ENDPOINT_URL_STS=$URL", "AWS_WEB_IDENTITY_TOKEN_FILE=" + tokenFile, "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/harvester"},
	}
	for name, variables := range tests {
		open := func(t *testing.T, roles *roleServer) *s3.Store {
			t.Helper()
			isolate(t)
			url := serve(t, roles)
			for _, variable := range variables {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, strings.Replace(value, "$URL", url, 1))
			}
			return (&bucket{key: "role", token: "session"}).open(t, "web")
		}
		t.Run(name+" is asked once", func(t *testing.T) {
			roles := &roleServer{lifetime: time.Hour}
			store := open(t, roles)
			testkit.Must(t, store.Prepare(t.Context()))
			roles.isDown.Store(true)
			testkit.Must(t, store.Prepare(t.Context()))
		})
		t.Run(name+" is waited for when its keys have expired", func(t *testing.T) {
			roles := &roleServer{lifetime: -time.Hour}
			store := open(t, roles)
			testkit.Must(t, store.Prepare(t.Context()))
			roles.isDown.Store(true)
			if _, err := store.Size(t.Context(), "there"); !outage.Is(err) || !strings.Contains(err.Error(), "role") {
				t.Errorf("while the role's server is down: %v", err)
			}
			roles.isDown.Store(false)
			testkit.Must(t, store.Prepare(t.Context()))
		})
	}
}

func TestTheInstanceIsNotAskedWithoutNeed(t *testing.T) {
	isolate(t)
	roles := &roleServer{lifetime: time.Hour}
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", serve(t, roles))
	t.Run("with keys", func(t *testing.T) {
		useKey(t, "own")
		testkit.Must(t, (&bucket{key: "own"}).open(t, "web").Prepare(t.Context()))
	})
	t.Run("when it is disabled", func(t *testing.T) {
		t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
		if err := (&bucket{key: "role", token: "session"}).open(t, "web").Prepare(t.Context()); err == nil || !strings.Contains(err.Error(), "no keys were found") {
			t.Errorf("preparing: %v", err)
		}
	})
	if asked := roles.requests.Load(); asked > 0 {
		t.Errorf("the instance got %d requests", asked)
	}
}
