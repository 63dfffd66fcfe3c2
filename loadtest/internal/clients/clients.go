// Package clients holds the harvesters of a load test. They do as little as it
// takes to know that a harvest was whole, since they share the server's machine.
package clients

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// Outcome is one harvest.
type Outcome struct {
	// Items are the files or records that came.
	Items int
	Bytes int64
	Took  time.Duration
}

// A Harvest fails if it can tell that it is incomplete.
type Harvest func(context.Context) (Outcome, error)

// Transport leads to one address, whatever a URL or the environment says.
func Transport(address string) *http.Transport {
	return &http.Transport{DisableCompression: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
}

// A session is one harvest's connection.
type session struct {
	transport *http.Transport
	body      *bufio.Reader
	Outcome
}

func timed(address string, harvest func(context.Context, *session) error) Harvest {
	return func(ctx context.Context) (Outcome, error) {
		s := &session{transport: Transport(address), body: bufio.NewReaderSize(nil, 256<<10)}
		defer s.transport.CloseIdleConnections()
		began := time.Now()
		err := harvest(ctx, s)
		s.Took = time.Since(began)
		return s.Outcome, err
	}
}

// get lets read take as much of s.body as it wants, and discards the rest.
func (s *session) get(ctx context.Context, url string, read func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	s.body.Reset(counted{response, &s.Bytes})
	if err := read(response); err != nil {
		return err
	}
	for err == nil {
		_, err = s.body.Discard(1 << 30)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type counted struct {
	response *http.Response
	total    *int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.response.Body.Read(p)
	*c.total += int64(n)
	return n, err
}

func wantOK(response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return nil
}

// Download fetches one file.
func Download(address, path string) Harvest {
	return timed(address, func(ctx context.Context, s *session) error {
		s.Items = 1
		return s.get(ctx, "http://"+address+path, wantOK)
	})
}
