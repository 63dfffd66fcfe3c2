package fetch

import (
	"crypto/rsa"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/crypto/cryptobyte"
)

// Go has no way to allow these for one connection.
const oldTLSSettings = "x509negativeserial=1,rsa1024min=0,tlssha1=1"

const minSoundKeyBits = 1024

// AcceptOldTLS lets this whole process read certificates with a negative serial
// number or a short key, and handshakes signed with SHA-1. The user's GODEBUG wins.
func AcceptOldTLS() error {
	return os.Setenv("GODEBUG", strings.TrimSuffix(oldTLSSettings+","+os.Getenv("GODEBUG"), ","))
}

// weaknessesOf lists what is obsolete about a connection. received is the beginning of what the server sent.
func weaknessesOf(state tls.ConnectionState, received []byte) (weaknesses []string) {
	if state.Version < tls.VersionTLS12 {
		weaknesses = append(weaknesses, tls.VersionName(state.Version))
	}
	if suite := tls.CipherSuiteName(state.CipherSuite); strings.Contains(suite, "_RC4_") || strings.Contains(suite, "_3DES_") {
		weaknesses = append(weaknesses, suite)
	}
	leaf := state.PeerCertificates[0]
	if key, isRSA := leaf.PublicKey.(*rsa.PublicKey); isRSA && key.N.BitLen() < minSoundKeyBits {
		weaknesses = append(weaknesses, fmt.Sprintf("a %d-bit key", key.N.BitLen()))
	}
	if leaf.SerialNumber.Sign() < 0 {
		weaknesses = append(weaknesses, "a negative serial number")
	}
	if state.Version == tls.VersionTLS12 && isSignedWithSHA1(received) {
		weaknesses = append(weaknesses, "a handshake signed with SHA-1")
	}
	return weaknesses
}

// isSignedWithSHA1 reads a TLS 1.2 server's key exchange, since crypto/tls does not report its hash.
func isSignedWithSHA1(records cryptobyte.String) bool {
	const handshakeRecord, serverKeyExchange, sha1 = 22, 12, 2
	var messages, part cryptobyte.String
	var kind uint8
	for records.ReadUint8(&kind) && kind == handshakeRecord && records.Skip(2) && records.ReadUint16LengthPrefixed(&part) {
		messages = append(messages, part...)
	}
	for messages.ReadUint8(&kind) && messages.ReadUint24LengthPrefixed(&part) {
		if kind != serverKeyExchange {
			continue
		}
		// The curve and the public key come first.
		var publicKey cryptobyte.String
		var hash uint8
		return part.Skip(3) && part.ReadUint8LengthPrefixed(&publicKey) && part.ReadUint8(&hash) && hash == sha1
	}
	return false
}

// A handshakeRecorder keeps what is read from a connection, until it is stopped.
type handshakeRecorder struct {
	net.Conn
	received  []byte
	isStopped bool
}

func (r *handshakeRecorder) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	if !r.isStopped {
		r.received = append(r.received, p[:n]...) // crypto/tls limits the size of a handshake
	}
	return n, err
}

func (r *handshakeRecorder) stop() (received []byte) {
	received = r.received
	r.received = nil
	r.isStopped = true
	return received
}
