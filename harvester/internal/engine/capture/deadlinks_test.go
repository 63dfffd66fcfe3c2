package capture_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type fixedMisses crawllog.Misses

func (m fixedMisses) Misses(context.Context, string) (crawllog.Misses, error) {
	return crawllog.Misses(m), nil
}

func TestDeadLinksAreRetriedOnAGrowingSchedule(t *testing.T) {
	client := enginetest.Fetcher(t, func(*http.Request) string { return "HTTP/1.0 404 Not Found\r\n\r\n" })
	for _, tt := range []struct {
		name                              string
		misses                            int
		daysAgo                           float64
		isGuess, hasEndpoint, isRationOut bool
		wantRequest                       bool
	}{
		{name: "after one miss", misses: 1, wantRequest: true},
		{name: "soon after the second", misses: 2, daysAgo: 0.9},
		{name: "a day after the second", misses: 2, daysAgo: 1.1, wantRequest: true},
		{name: "a week after the fifth", misses: 5, daysAgo: 7},
		{name: "half a year after the hundredth", misses: 100, daysAgo: 181, wantRequest: true},
		{name: "with an endpoint, after one miss", misses: 1, hasEndpoint: true},
		{name: "with an endpoint, when due", misses: 1, daysAgo: 2, hasEndpoint: true, wantRequest: true},
		{name: "with an endpoint, when many are due", misses: 1, daysAgo: 2, hasEndpoint: true, isRationOut: true},
		{name: "a guess, within a week", misses: 1, daysAgo: 6, isGuess: true},
		{name: "a guess, after a week", misses: 1, daysAgo: 8, isGuess: true, wantRequest: true},
	} {
		last := time.Now().Add(-time.Duration(tt.daysAgo * float64(24*time.Hour)))
		plain := &capture.Plain{
			Client:    client,
			Archive:   oneCapture{&captures.LatestCapture{Status: http.StatusNotFound}},
			DeadLinks: &capture.DeadLinks{Log: fixedMisses{Count: tt.misses, Last: last}, MayRetry: func(*job.Job) bool { return !tt.isRationOut }},
		}
		j := enginetest.Job(job.Entry{URL: "http://site.test/dead", IsSpeculative: tt.isGuess}, 0)
		j.HostHasEndpoint = tt.hasEndpoint
		result, err := plain.Capture(t.Context(), j)
		testkit.Must(t, err)
		if isRequested := result.Response != nil; isRequested != tt.wantRequest {
			t.Errorf("%s: requested is %t (%s), want %t", tt.name, isRequested, result.StillDead, tt.wantRequest)
		}
	}
}
