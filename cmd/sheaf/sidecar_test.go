//go:build linux

package main

import (
	"crypto/sha1"
	"encoding/base64"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// In these, $DIR holds the server's files, and $RECIPE is the documented part.
const (
	nginxConfig = `daemon off; pid $DIR/pid; error_log stderr; events {}
	http {
		include /etc/nginx/mime.types; access_log off;
		client_body_temp_path $DIR/t; proxy_temp_path $DIR/t; fastcgi_temp_path $DIR/t; uwsgi_temp_path $DIR/t; scgi_temp_path $DIR/t;
		server { listen $ADDRESS default_server; return 404; }
		server {
			listen $ADDRESS; server_name example.org; root $DIR/www;
			location /local/ { allow 127.0.0.0/8; deny all; }
			location /staff/ { auth_basic staff; auth_basic_user_file $DIR/passwords; }
			location /denied/ { deny all; }
			location = /moved.txt { return 301 /; }
			$RECIPE
		}
	}`
	apacheConfig = `ServerName other.test
	ServerRoot $DIR
	PidFile $DIR/pid
	ErrorLog $DIR/log
	Listen $ADDRESS
	User #65534
	Group #65534
	$MODULES
	TypesConfig /etc/mime.types
	<VirtualHost *>
		Redirect 404 /
	</VirtualHost>
	<VirtualHost *>
		ServerName example.org
		DocumentRoot $DIR/www
		<Directory $DIR/www>
			AllowOverride All
		</Directory>
		<Location /local/>
			Require local
		</Location>
		<Location /staff/>
			AuthType Basic
			AuthName staff
			AuthUserFile $DIR/passwords
			Require valid-user
		</Location>
		<Location /denied/>
			Require all denied
		</Location>
		Redirect 301 /moved.txt /
		$RECIPE
	</VirtualHost>`
)

// The home page gives away the names of what the origin guards, which still must not be listed.
var sidecarHome = linksTo("a b&amp;c.txt", "moved.txt", ".env", "local/secret.txt", "staff/secret.txt", "denied/secret.txt")

// startOrigin runs a real web server with a recipe, and returns its root.
func startOrigin(k *kitchen, server, recipe string) string {
	t := k.t
	t.Helper()
	dir, err := os.MkdirTemp("", "origin") // which the server's own user can enter
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	var modules string
	for name := range strings.FieldsSeq("mpm_event authz_core authz_host authz_user authn_core authn_file auth_basic alias dir mime remoteip proxy proxy_http") {
		modules += "LoadModule " + name + "_module /usr/lib/apache2/modules/mod_" + name + ".so\n"
	}
	config, args := nginxConfig, []string{"-e", "stderr", "-c", dir + "/config"}
	if server == "apache2" {
		config, args = apacheConfig, []string{"-DFOREGROUND", "-f", dir + "/config"}
	}
	password := sha1.Sum([]byte("password"))
	testkit.Files{
		"config":         strings.NewReplacer("$DIR", dir, "$ADDRESS", k.address, "$RECIPE", recipe, "$MODULES", modules).Replace(config),
		"passwords":      "user:{SHA}" + base64.StdEncoding.EncodeToString(password[:]),
		"www/index.html": sidecarHome, "www/unlinked.txt": "secret", "www/a b&c.txt": "public", "www/moved.txt": "secret", "www/.env": "secret",
		"www/local/secret.txt": "secret", "www/staff/secret.txt": "secret", "www/denied/secret.txt": "secret",
	}.Write(t, dir)
	succeed(t, exec.CommandContext(t.Context(), "chmod", "-R", "a+rX", dir))
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "/usr/sbin/"+server, "Debian's "+server), args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Apache stops its whole group
	background(t, cmd, "tcp", k.address)
	return dir + "/www"
}

var sidecarRecipes = map[string]string{"nginx": "nginx.conf", "apache2": "apache.conf"}

// startSidecar follows a server's recipe, less the lines that match without. It
// returns the site's root, and the arguments of a dry run.
func startSidecar(k *kitchen, server, without string) (root string, check []string) {
	listen := testkit.FreeAddress(k.t)
	root = startOrigin(k, server, regexp.MustCompile(without).ReplaceAllString(strings.ReplaceAll(recipe(k.t, sidecarRecipes[server]), "127.0.0.1:8080", listen), ""))
	if got := k.get("/local/secret.txt"); got.Body != "secret" {
		k.t.Fatalf("a local address does not get the local page: %+v", got)
	}
	flags := []string{root, "--origin", "http://" + k.address, "--base-url", k.url, "--listen", listen}
	background(k.t, command(k.t, append([]string{"serve"}, flags...)...), "tcp", listen)
	if got := testkit.Get(k.t, "http://"+listen+"/index.html"); got.Status != http.StatusNotFound {
		k.t.Errorf("the sidecar serves a file itself: %d", got.Status)
	}
	return root, append([]string{"check"}, flags...)
}

func TestASidecarListsOnlyWhatItsOriginGivesToStrangers(t *testing.T) {
	for server := range sidecarRecipes {
		t.Run(server, func(t *testing.T) {
			k := newKitchen(t, nil)
			root, check := startSidecar(k, server, "^$")
			public := testkit.Files{"index.html": sidecarHome, "a b&c.txt": "public"}
			k.wantHarvest(public)
			for _, path := range []string{"/oai/status", "/oai/sitemap.xml", "/oai/changelist.xml", "/.well-known/resourcesync"} {
				if got := k.get(path); got.Status != http.StatusOK || regexp.MustCompile("secret|moved|local/|unlinked").MatchString(got.Body) {
					t.Errorf("%s: %+v", path, got)
				}
			}
			if got := succeed(t, command(t, check...)); !regexp.MustCompile(`/local/secret.txt +the site answers 403`).MatchString(got) || strings.Contains(got, "canary") {
				t.Errorf("the dry run:\n%s", got)
			}
			public["index.html"] = "a new home"
			public.Write(t, root)
			k.wantHarvest(public, "--by-reference")
		})
	}
}

func TestASidecarThatItsOriginTrustsListsNothing(t *testing.T) {
	for server := range sidecarRecipes {
		t.Run(server, func(t *testing.T) {
			k := newKitchen(t, nil)
			_, check := startSidecar(k, server, "(?m)^(set_real_ip|RemoteIP).*")
			if got := k.get("/oai?verb=ListIdentifiers&metadataPrefix=oai_dc"); got.Status != http.StatusServiceUnavailable {
				t.Errorf("it lists: %+v", got)
			}
			if got := finish(t, command(t, check...)); got.status != 1 || !strings.Contains(got.stdout, "take the client's address from X-Forwarded-For") {
				t.Errorf("the dry run: %+v", got)
			}
		})
	}
}

func TestASidecarWithoutACanaryListsNothingAndSaysWhatToAdd(t *testing.T) {
	for server := range sidecarRecipes {
		t.Run(server, func(t *testing.T) {
			k := newKitchen(t, nil)
			_, check := startSidecar(k, server, "(?s).*")
			if got := testkit.Get(t, "http://"+check[len(check)-1]+"/oai/sitemap.xml"); got.Status != http.StatusServiceUnavailable {
				t.Errorf("without a canary it lists: %+v", got)
			}
			got := finish(t, command(t, check...))
			canaryLines := regexp.MustCompile(`(?s)# Treat the sidecar.*?\n\n(location = /oai|ProxyPass)`).FindString(recipe(t, sidecarRecipes[server]))
			for _, line := range regexp.MustCompile(`(?m)^\s*(set_real|real_ip|deny|empty_gif|Remote|Alias|Require).*`).FindAllString(canaryLines, -1) {
				if got.status != 1 || !strings.Contains(got.stdout, strings.TrimSpace(line)) {
					t.Errorf("the dry run does not say to add %q: %+v", line, got)
				}
			}
			if canaryLines == "" {
				t.Error("the recipe has no canary")
			}
		})
	}
}

func TestASidecarMayStartBeforeItsOrigin(t *testing.T) {
	testkit.Slow(t)
	k, listen := newKitchen(t, testkit.Files{"index.html": "home"}), testkit.FreeAddress(t)
	background(t, command(t, "serve", k.root, "--origin", "http://"+k.address, "--listen", listen), "tcp", listen)
	if early := testkit.Get(t, "http://"+listen+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc"); early.Status != http.StatusServiceUnavailable {
		t.Errorf("without its origin it lists: %+v", early)
	}
	startMockOrigin(t, k.address, http.FileServer(http.Dir(k.root)))
	testkit.AwaitEndpoint(t, "http://"+listen)
	if got := testkit.Get(t, "http://"+listen+"/oai/sitemap.xml").Body; !strings.Contains(got, "<loc>http://"+k.address+"/<") {
		t.Errorf("with its origin it lists:\n%s", got)
	}
}
