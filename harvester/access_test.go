package harvester_test

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

// secure serves the same pages over TLS, with a certificate that nobody trusts.
func (w *web) secure() (address string) {
	server := httptest.NewUnstartedServer(w)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	w.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// wantNoTrace looks through the records and every other file of the archive.
func (w *web) wantNoTrace(secrets ...string) {
	w.t.Helper()
	all := fmt.Sprint(testkit.Records(w.t, w.archive), testkit.JournalRecords(w.t, w.archive), testkit.ReadFiles(w.t, w.archive), w.notices)
	for _, secret := range secrets {
		if strings.Contains(all, secret) {
			w.t.Errorf("the secret %q was kept", secret)
		}
	}
}

func TestSecretsReachOnlyTheirSiteAndAreNotKept(t *testing.T) {
	w := newWeb(t, pages{
		"/":     html("<img src=/away><img src=//sub.site.test/><img src=//site.test:81/><img src=//club.test/>"+linksTo("/next"), "Set-Cookie", "session=SECRET-session"),
		"/away": redirect("http://other.test/"), "/next": echo,
		"http://other.test/": html("<img src=/2>", "Set-Cookie", "harmless=1"), "http*": echo,
	})
	dir := testkit.Files{
		"token":       "X-Token: SECRET-token\r\n",
		"cookies.txt": "# Netscape HTTP Cookie File\r\n#HttpOnly_.club.test\tTRUE\t/\tFALSE\t0\tmember\tSECRET-cookie\r\nclub.test\tFALSE\t/\tFALSE\t1\told\tSECRET-expired\r\n",
	}.Write(t, t.TempDir())
	w.crawl(harvester.Options{Logins: []string{"site.test=me:SECRET=pass", "sub.site.test=me:SECRET-https-only"}, Headers: []string{"http://site.test=@" + dir + "/token"}, CookieFile: dir + "/cookies.txt"})

	const basic = "bWU6U0VDUkVUPXBhc3M="
	for url, want := range map[string]string{
		"/next": "Basic " + basic + "|SECRET-token|session=SECRET-session", "http://club.test/": "||member=SECRET-cookie",
		"http://other.test/2": "||harmless=1", "http://other.test/": "||", "http://sub.site.test/": "||",
	} {
		if h := w.request(url).Header; h.Get("Authorization")+"|"+h.Get("X-Token")+"|"+h.Get("Cookie") != want {
			t.Errorf("%s was sent %v, want %s", url, h, want)
		}
	}
	if h := w.request(":81/").Header; h.Get("Authorization")+h.Get("X-Token") != "" {
		t.Errorf("another port was sent %v", h)
	}
	w.wantNoTrace("SECRET", basic)
	if own, other := w.record("request", "/next").Block, w.record("request", "http://other.test/2").Block; !strings.Contains(own, "Authorization: [redacted]\r\n") || !strings.Contains(other, "Cookie: harmless=1") {
		t.Errorf("recorded %q and %q", own, other)
	}
}

func TestABadCertificateIsNotedAndGetsNoLogin(t *testing.T) {
	const seed = "https://site.test/"
	w := newWeb(t, pages{seed: html("<img src=http://plain.test/>"), "http*": echo})
	w.crawl(harvester.Options{URLs: []string{"site.test"}, ConnectTo: []string{"site.test=" + w.secure()}, Logins: []string{"site.test=me:pass"}})
	w.wantFate(seed, crawllog.FateNew, "bad certificate: x509")
	w.wantNotice("bad certificate")
	if w.record("response", seed).Get("Sheaf-Certificate-Fault") == "" || w.request(seed).Header.Get("Authorization") != "" || w.request("http://plain.test/").Referer() != "" {
		t.Errorf("recorded %v", testkit.Records(t, w.archive))
	}
}

func TestAProxy(t *testing.T) {
	w := newWeb(t, pages{"/": html("<img src=https://site.test/i>"), "https://site.test/i": echo})
	secure := w.secure()
	var tunnels sync.WaitGroup
	defer tunnels.Wait()
	// Whatever it is asked for, it leads only to the test's own servers.
	proxy := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic bWU6U0VDUkVU":
			reply.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method == http.MethodConnect && r.Host == "site.test:443":
			client, _, _ := http.NewResponseController(reply).Hijack()
			server, _ := new(net.Dialer).DialContext(t.Context(), "tcp", secure)
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			tunnels.Go(func() { _, _ = io.Copy(server, client); _ = server.Close() })
			tunnels.Go(func() { _, _ = io.Copy(client, server); _ = client.Close() })
		case r.URL.IsAbs():
			w.ServeHTTP(reply, r)
		}
	}))
	defer proxy.Close()
	// This name server does not know site.test, as may be so behind a proxy.
	names, err := simweb.Start(t.Context(), simweb.Config{Hosts: 1, URLs: 1})
	testkit.Must(t, err)
	defer names.Close()

	w.crawl(harvester.Options{Proxy: "me:SECRET@" + proxy.Listener.Addr().String(), DNS: names.NameServer()})
	w.wantAsked("/ https://site.test/i")
	w.wantNoTrace("SECRET", "bWU6U0VDUkVU")
	if w.request("https://site.test/i").Header.Get("Proxy-Authorization")+w.record("response", "/").Get("WARC-IP-Address") != "" {
		t.Error("the proxy's login reached the site, or its address the record")
	}
	if err := w.try(t.Context(), harvester.Options{Proxy: proxy.URL, DNS: names.NameServer()}); !strings.Contains(fmt.Sprint(err), "give its user and password in --proxy") {
		t.Errorf("with no login: %v", err)
	}
}
