package fetch

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// fetcherWithLogin reaches a server as example.com, for which it has a password.
func fetcherWithLogin(t *testing.T, address string, trusted *x509.Certificate) *Fetcher {
	t.Helper()
	route, err := ParseRoute("*=" + address)
	testkit.Must(t, err)
	login, err := ParseLogin("example.com=me:password")
	testkit.Must(t, err)
	roots := x509.NewCertPool()
	if trusted != nil {
		roots.AddCert(trusted)
	}
	f := New(Options{ConnectTo: []Route{route}, Logins: []Login{login}, Roots: roots, Spools: spool.NewPool(t.TempDir())})
	t.Cleanup(f.Close)
	return f
}

// wantFault fetches a page, which must be sent the login only if want is empty.
func wantFault(t *testing.T, f *Fetcher, want string) {
	t.Helper()
	r, err := f.Fetch(t.Context(), parse(t, "https://example.com/"))
	testkit.Must(t, err)
	defer r.Close()
	fault := r.Payload.Fetch.CertificateFault
	hadLogin := strings.Contains(string(r.Payload.Fetch.Request), "Authorization")
	if r.Payload.Size == 0 || !strings.Contains(fault, want) || hadLogin != (want == "") {
		t.Errorf("got %d bytes with the fault %q, login sent: %t; want the fault %q", r.Payload.Size, fault, hadLogin, want)
	}
}

func startTLSServer(t *testing.T, config *tls.Config) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = config
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func TestOldVersionsAndCiphersAreNotedAndGetNoLogin(t *testing.T) {
	for want, config := range map[string]*tls.Config{
		"":        {MaxVersion: tls.VersionTLS12},
		"TLS 1.0": {MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10},
		"TLS 1.1": {MinVersion: tls.VersionTLS11, MaxVersion: tls.VersionTLS11},
		"3DES":    {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA}},
		"RC4":     {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_RC4_128_SHA}},
	} {
		server := startTLSServer(t, config)
		wantFault(t, fetcherWithLogin(t, server.Listener.Addr().String(), server.Certificate()), want)
	}
}

func TestASoundServerThatFailsOnceIsStillVerified(t *testing.T) {
	var handshakes atomic.Int32
	server := startTLSServer(t, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if handshakes.Add(1) == 1 {
			return nil, io.ErrClosedPipe
		}
		return nil, nil
	}})
	wantFault(t, fetcherWithLogin(t, server.Listener.Addr().String(), server.Certificate()), "")
}

// startOpenSSL serves a page on loopback with a new certificate, and returns its address.
func startOpenSSL(t *testing.T, certificateFlags, serverFlags string) string {
	t.Helper()
	program := testkit.Program(t, "openssl", "Debian's openssl")
	dir := t.TempDir()
	openssl := func(arguments string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), program, strings.Fields(arguments)...)
		command.Dir = dir
		command.Env = []string{"OPENSSL_CONF=" + os.DevNull} // the system's may forbid old TLS
		return command
	}
	if output, err := openssl("req -x509 -nodes -subj /CN=example.com -keyout key -out certificate " + certificateFlags).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	server := openssl("s_server -www -accept 127.0.0.1:0 -key key -cert certificate " + serverFlags)
	output, err := server.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context kills it
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "ACCEPT "); found {
			return address
		}
	}
	t.Fatal("openssl s_server did not start")
	return ""
}

func TestWhatGoRefusesIsCapturedOnceOldTLSIsAccepted(t *testing.T) {
	const key, anyCipher = "-newkey rsa:1024", " -cipher ALL:@SECLEVEL=0"
	tests := []struct{ name, certificate, server, want string }{
		{"a negative serial", key + " -set_serial -5", anyCipher, "negative serial number"},
		{"a short key", "-newkey rsa:512", anyCipher, "a 512-bit key"},
		{"a short key that encrypts", "-newkey rsa:512", "-tls1 -cipher AES256-SHA:@SECLEVEL=0", "TLS 1.0, a 512-bit key"},
		{"SHA-1", key, "-tls1_2 -sigalgs RSA+SHA1 -cipher ECDHE:@SECLEVEL=0", "signed with SHA-1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			address := startOpenSSL(t, tt.certificate, tt.server)
			t.Setenv("GODEBUG", "")

			// Until then, as in sheaf run, crypto/tls is as strict as ever.
			standard := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS10, CipherSuites: everyCipherSuite()}}
			if conn, err := standard.DialContext(t.Context(), "tcp", address); err == nil {
				_ = conn.Close()
				t.Error("crypto/tls has been weakened: it accepts this server too")
			}

			testkit.Must(t, AcceptOldTLS())
			wantFault(t, fetcherWithLogin(t, address, nil), tt.want)
		})
	}
}
