package oldtls

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

var page = strings.Repeat("several records of text ", 2000)

// tapped keeps what the server sends.
type tapped struct {
	net.Conn
	received bytes.Buffer
}

func (c *tapped) Read(p []byte) (int, error) { return io.TeeReader(c.Conn, &c.received).Read(p) }

// fetchPage asks a crypto/tls server twice on one connection, and returns that server's bytes.
func fetchPage(tb testing.TB, version, suite uint16) []byte {
	tb.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.TLS.ServerName+page)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{MinVersion: version, MaxVersion: version, CipherSuites: []uint16{suite}, ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()
	socket, err := new(net.Dialer).DialContext(tb.Context(), "tcp", server.Listener.Addr().String())
	testkit.Must(tb, err)
	defer socket.Close()

	tap := &tapped{Conn: socket}
	conn, err := Handshake(tb.Context(), tap, "site.test")
	testkit.Must(tb, err)
	in := bufio.NewReader(conn)
	for range 2 {
		_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: site.test\r\n\r\n")
		testkit.Must(tb, err)
		response, err := http.ReadResponse(in, nil)
		testkit.Must(tb, err)
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil || string(body) != "site.test"+page {
			tb.Fatalf("got %.40q, %v", body, err)
		}
	}
	return tap.received.Bytes()
}

func TestEachCipherCarriesAPage(t *testing.T) {
	for _, s := range suites {
		name := tls.CipherSuiteName(s.id)
		if !strings.Contains(name, "_RSA_") {
			continue // the test server has an RSA key
		}
		for version := uint16(tls.VersionTLS10); version <= tls.VersionTLS12; version++ {
			if s.cipher != aesGCM || version == tls.VersionTLS12 {
				t.Run(tls.VersionName(version)+" "+name, func(t *testing.T) { fetchPage(t, version, s.id) })
			}
		}
	}
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	for _, s := range suites {
		keyBlock := randomBytes(s.keyBlockSize())
		for _, size := range []int{0, 1, 8, 16, 24, 32, 64} {
			reading, err := s.protect(server, keyBlock)
			testkit.Must(t, err)
			if _, err := reading.open(recordContext{0, recordData, tls.VersionTLS12}, randomBytes(size)); err == nil {
				t.Errorf("%s: %d random bytes were accepted", tls.CipherSuiteName(s.id), size)
			}
		}
	}
}

// replayed is a server that sends fixed bytes.
type replayed struct {
	net.Conn
	in io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.in.Read(p) }
func (replayed) Write(p []byte) (int, error)  { return len(p), nil }

// No fixed bytes can finish a handshake, since the client's secret is new each time.
func FuzzHandshake(f *testing.F) {
	for _, suite := range []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_128_CBC_SHA} {
		f.Add(fetchPage(f, tls.VersionTLS12, suite)[:2000])
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		if _, err := Handshake(t.Context(), replayed{in: bytes.NewReader(sent)}, "site.test"); err == nil {
			t.Error("a replayed handshake was accepted")
		}
	})
}
