package oaipmh_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// slowShelf takes its time to refresh.
type slowShelf struct {
	*shelf
	takes time.Duration
	err   error
}

func (s slowShelf) Refresh(context.Context, oaipmh.ListRequest) error {
	time.Sleep(s.takes)
	return s.err
}

// silenceMeter finds the longest time in which a client got nothing.
type silenceMeter struct {
	*httptest.ResponseRecorder
	last    time.Time
	longest time.Duration
}

func (m *silenceMeter) Write(p []byte) (int, error) {
	m.longest = max(m.longest, time.Since(m.last))
	m.last = time.Now()
	return m.ResponseRecorder.Write(p)
}

func askSlowly(t *testing.T, repository oaipmh.Repository, query string) (reply *silenceMeter) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		reply = &silenceMeter{ResponseRecorder: httptest.NewRecorder(), last: time.Now()}
		handler := &oaipmh.Handler{Repository: repository, BaseURL: "https://example.org/oai"}
		handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/oai?verb=ListRecords&metadataPrefix=oai_dc"+query, nil))
	})
	return reply
}

func TestASlowListIsNeverSilentAndStaysValid(t *testing.T) {
	slowRecords := newShelf()
	slowRecords.fail = func(oaipmh.Header) error {
		time.Sleep(time.Hour)
		return nil
	}
	replies := testkit.Files{}
	for _, tt := range []struct {
		name       string
		repository oaipmh.Repository
		query      string
		want       string
	}{
		{"a slow refresh", slowShelf{shelf: newShelf(), takes: time.Hour}, "", "oai:x:2"},
		{"one that finds nothing", slowShelf{shelf: newShelf(), takes: time.Hour}, "&from=2020-01-01", `code="noRecordsMatch"`},
		{"slow records", slowRecords, "", "oai:x:2"},
	} {
		reply := askSlowly(t, tt.repository, tt.query)
		replies[tt.name] = reply.Body.String()
		if reply.longest > 15*time.Second || !strings.Contains(replies[tt.name], tt.want) {
			t.Errorf("%s: silent for %s, want %s in:\n%s", tt.name, reply.longest, tt.want, strings.Join(strings.Fields(replies[tt.name]), " "))
		}
	}
	testkit.ValidateXML(t, replies)
}

func TestAQuickRefreshCanStillRefuseAndMovesTheResponseDate(t *testing.T) {
	down := slowShelf{shelf: newShelf(), takes: 5 * time.Second, err: &oaipmh.UnavailableError{Reason: "down"}}
	if reply := askSlowly(t, down, ""); reply.Code != http.StatusServiceUnavailable {
		t.Errorf("status %d, want 503", reply.Code)
	}
	const fiveSecondsIntoTheTest = "<responseDate>2000-01-01T00:00:05Z<"
	if reply := askSlowly(t, slowShelf{shelf: newShelf(), takes: 5 * time.Second}, ""); !strings.Contains(reply.Body.String(), fiveSecondsIntoTheTest) {
		t.Errorf("no %s in:\n%s", fiveSecondsIntoTheTest, reply.Body)
	}
}
