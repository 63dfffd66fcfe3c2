package oldtls

import (
	"crypto/tls"
	"net/netip"
	"strings"

	"golang.org/x/crypto/cryptobyte"
)

const (
	extensionServerName   = 0
	extensionCurves       = 10
	extensionPointFormats = 11
	extensionSignatures   = 13
	// renegotiationSignal stands among the suites for the extension of RFC 5746, which some servers require.
	renegotiationSignal = 0x00FF
)

var (
	offeredCurves     = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	offeredSignatures = []tls.SignatureScheme{
		tls.PKCS1WithSHA256, tls.ECDSAWithP256AndSHA256, tls.PKCS1WithSHA384, tls.ECDSAWithP384AndSHA384,
		tls.PKCS1WithSHA512, tls.ECDSAWithP521AndSHA512, tls.PSSWithSHA256, tls.Ed25519,
		tls.PKCS1WithSHA1, tls.ECDSAWithSHA1,
	}
)

// clientHello returns the body of that message. It is short, since old servers choke on long ones.
func clientHello(random []byte, name string) ([]byte, error) {
	var ids []uint16
	for _, s := range suites {
		ids = append(ids, s.id)
	}
	var b cryptobyte.Builder
	b.AddUint16(tls.VersionTLS12)
	b.AddBytes(random)
	b.AddUint8(0) // no session to resume
	b.AddBytes(list16(append(ids, renegotiationSignal)))
	b.AddBytes(vector8([]byte{0})) // no compression
	b.AddUint16LengthPrefixed(func(b *cryptobyte.Builder) {
		if _, err := netip.ParseAddr(name); err != nil {
			const hostName = 0
			entry := append([]byte{hostName}, vector16([]byte(strings.TrimSuffix(name, ".")))...)
			addExtension(b, extensionServerName, vector16(entry))
		}
		addExtension(b, extensionCurves, list16(offeredCurves))
		addExtension(b, extensionPointFormats, vector8([]byte{0})) // uncompressed
		addExtension(b, extensionSignatures, list16(offeredSignatures))
	})
	return b.Bytes()
}

func addExtension(b *cryptobyte.Builder, kind uint16, content []byte) {
	b.AddUint16(kind)
	b.AddBytes(vector16(content))
}

// vector8 and vector16 put a length of so many bits before content.
func vector8(content []byte) []byte { return append([]byte{byte(len(content))}, content...) }

func vector16(content []byte) []byte {
	return append([]byte{byte(len(content) >> 8), byte(len(content))}, content...)
}

func list16[T ~uint16](values []T) []byte {
	var content []byte
	for _, value := range values {
		content = append(content, byte(value>>8), byte(value))
	}
	return vector16(content)
}
