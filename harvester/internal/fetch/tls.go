package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/fetch/oldtls"
)

// secure sets up TLS on c, or on another connection in its place. It accepts any
// certificate and any age of TLS, and notes the fault, since old and neglected sites
// are those most in need of an archive. A connection with a fault carries no secrets.
func (d *dialer) secure(ctx context.Context, u *url.URL, c *connection) (*connection, error) {
	err := d.startTLS(ctx, c, u.Hostname())
	if err == nil {
		return c, nil
	}
	c.close()
	if mayNeedOldTLS(err) && ctx.Err() == nil {
		if old := d.connectWithOldTLS(ctx, u, c.destination); old != nil {
			return old, nil
		}
	}
	return nil, fmt.Errorf("setting up TLS: %w", err)
}

func (d *dialer) startTLS(ctx context.Context, c *connection, name string) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	secured := tls.Client(c.socket, &tls.Config{
		ServerName: name, NextProtos: []string{"http/1.1"}, InsecureSkipVerify: true,
		MinVersion: tls.VersionTLS10, CipherSuites: everyCipherSuite(), Renegotiation: tls.RenegotiateOnceAsClient,
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		return err
	}
	c.raw = c.socket
	c.socket = secured
	c.certificateFault = d.faultOf(secured.ConnectionState(), name)
	return nil
}

// faultOf returns why a server may not be the one that was named, or "".
func (d *dialer) faultOf(state tls.ConnectionState, name string) string {
	var faults []string
	chain := state.PeerCertificates
	options := x509.VerifyOptions{DNSName: name, Roots: d.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		faults = append(faults, fmt.Sprintf("%.300s", err))
	}
	suite := tls.CipherSuiteName(state.CipherSuite)
	if state.Version < tls.VersionTLS12 || strings.Contains(suite, "_RC4_") || strings.Contains(suite, "_3DES_") {
		faults = append(faults, fmt.Sprintf("it came over obsolete TLS (%s, %s)", tls.VersionName(state.Version), suite))
	}
	return strings.Join(faults, "; ")
}

// everyCipherSuite has the weak ones too. Go still prefers the strong.
func everyCipherSuite() (ids []uint16) {
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		ids = append(ids, suite.ID)
	}
	return ids
}

// mayNeedOldTLS is false for a server that is silent, or does not speak TLS at all.
func mayNeedOldTLS(err error) bool {
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	return !isNotTLS && !errors.Is(err, context.DeadlineExceeded)
}

// connectWithOldTLS returns nil unless the server has a weakness that explains why
// crypto/tls failed. A sound server that failed once is tried again in the usual way,
// so that it is verified and gets its login.
func (d *dialer) connectWithOldTLS(ctx context.Context, u *url.URL, to destination) *connection {
	c, err := d.open(ctx, u, to)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	secured, err := oldtls.Handshake(ctx, c.socket, u.Hostname())
	if err != nil || len(secured.Weaknesses) == 0 {
		c.close()
		return nil
	}
	c.raw = c.socket
	c.socket = secured
	c.certificateFault = fmt.Sprintf("it came over obsolete TLS (%.300s), and was not verified", strings.Join(secured.Weaknesses, ", "))
	return c
}
