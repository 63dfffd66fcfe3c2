package oldtls

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"

	"golang.org/x/crypto/cryptobyte"
)

type messageType uint8

const (
	typeClientHello        messageType = 1
	typeServerHello        messageType = 2
	typeCertificate        messageType = 11
	typeServerKeyExchange  messageType = 12
	typeCertificateRequest messageType = 13
	typeServerHelloDone    messageType = 14
	typeClientKeyExchange  messageType = 16
	typeFinished           messageType = 20
)

const (
	messageHeaderSize = 4
	maxHandshakeSize  = 256 << 10
	randomSize        = 32
	secretSize        = 48
	finishedSize      = 12
)

var errMalformed = errors.New("tls: the server's handshake is malformed")

// A handshake is a full one, as in section 7.3 of RFC 5246.
type handshake struct {
	conn *Conn
	// transcript has the messages so far, and pending what has arrived of the next.
	transcript, pending        []byte
	clientRandom, serverRandom []byte
	suite                      suite
}

// Handshake starts TLS on a socket, and closes that if ctx ends first.
func Handshake(ctx context.Context, socket net.Conn, name string) (*Conn, error) {
	conn := &Conn{Conn: socket, in: bufio.NewReader(socket), version: tls.VersionTLS10}
	h := &handshake{conn: conn, clientRandom: randomBytes(randomSize)}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	err := h.run(name)
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (h *handshake) run(name string) error {
	hello, err := clientHello(h.clientRandom, name)
	if err != nil {
		return err
	}
	if _, err := h.conn.Conn.Write(h.appendMessage(nil, typeClientHello, hello)); err != nil {
		return err
	}
	messages, err := h.readServerFlight()
	if err != nil {
		return err
	}
	if err := h.acceptServerHello(messages[typeServerHello]); err != nil {
		return err
	}
	agreed, err := h.agreeOnKey(messages[typeCertificate], messages[typeServerKeyExchange])
	if err != nil {
		return err
	}

	var flight []byte
	if _, asked := messages[typeCertificateRequest]; asked {
		flight = h.appendMessage(flight, typeCertificate, []byte{0, 0, 0}) // an empty chain
	}
	flight = h.appendMessage(flight, typeClientKeyExchange, agreed.message)
	return h.finish(flight, agreed.premaster)
}

// readServerFlight returns the messages before ServerHelloDone.
func (h *handshake) readServerFlight() (map[messageType]cryptobyte.String, error) {
	messages := map[messageType]cryptobyte.String{}
	for {
		kind, body, err := h.readMessage()
		if err != nil || kind == typeServerHelloDone {
			return messages, err
		}
		messages[kind] = body
	}
}

func (h *handshake) acceptServerHello(hello cryptobyte.String) error {
	var version, id uint16
	var session cryptobyte.String
	if !hello.ReadUint16(&version) || !hello.ReadBytes(&h.serverRandom, randomSize) ||
		!hello.ReadUint8LengthPrefixed(&session) || !hello.ReadUint16(&id) {
		return errMalformed
	}
	chosen := slices.IndexFunc(suites, func(s suite) bool { return s.id == id })
	if chosen < 0 || version < tls.VersionTLS10 || version > tls.VersionTLS12 {
		return fmt.Errorf("tls: the server chose %s with %s, which was not offered", tls.VersionName(version), tls.CipherSuiteName(id))
	}
	h.conn.version = version
	h.suite = suites[chosen]
	if version < tls.VersionTLS12 {
		h.note(tls.VersionName(version))
	}
	if h.suite.cipher == tripleDES || h.suite.cipher == streamRC4 {
		h.note("a cipher older than AES")
	}
	return nil
}

// finish sends the client's flight with its Finished, and checks the server's.
func (h *handshake) finish(flight, premaster []byte) (err error) {
	c := h.conn
	prf := prfFor(c.version, h.suite)
	master := prf.derive(premaster, "master secret", slices.Concat(h.clientRandom, h.serverRandom), secretSize)
	keyBlock := prf.derive(master, "key expansion", slices.Concat(h.serverRandom, h.clientRandom), h.suite.keyBlockSize())

	flight = c.appendRecords(flight, recordChangeCipherSpec, []byte{1})
	c.writing, err = h.suite.protect(client, keyBlock)
	if err != nil {
		return err
	}
	flight = h.appendMessage(flight, typeFinished, prf.derive(master, "client finished", prf.digest(h.transcript), finishedSize))
	if _, err := c.Conn.Write(flight); err != nil {
		return err
	}

	want := prf.derive(master, "server finished", prf.digest(h.transcript), finishedSize)
	if _, err := c.readRecord(recordChangeCipherSpec); err != nil {
		return err
	}
	c.reading, err = h.suite.protect(server, keyBlock)
	if err != nil {
		return err
	}
	kind, got, err := h.readMessage()
	if err != nil {
		return err
	}
	if kind != typeFinished || !hmac.Equal(got, want) {
		return errors.New("tls: the server's Finished message is wrong")
	}
	return nil
}

func (h *handshake) note(weakness string) {
	h.conn.Weaknesses = append(h.conn.Weaknesses, weakness)
}

func (h *handshake) appendMessage(flight []byte, kind messageType, body []byte) []byte {
	message := append([]byte{byte(kind), 0}, vector16(body)...) // none of ours needs the length's third byte
	h.transcript = append(h.transcript, message...)
	return h.conn.appendRecords(flight, recordHandshake, message)
}

func (h *handshake) readMessage() (messageType, cryptobyte.String, error) {
	for len(h.transcript)+len(h.pending) <= maxHandshakeSize {
		rest := cryptobyte.String(h.pending)
		var kind uint8
		var body cryptobyte.String
		if rest.ReadUint8(&kind) && rest.ReadUint24LengthPrefixed(&body) {
			h.transcript = append(h.transcript, h.pending[:messageHeaderSize+len(body)]...)
			h.pending = rest
			return messageType(kind), body, nil
		}
		more, err := h.conn.readRecord(recordHandshake)
		if err != nil {
			return 0, nil, err
		}
		h.pending = append(h.pending, more...)
	}
	return 0, nil, errors.New("tls: the server's handshake is too long")
}
