package fetch

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestThePaceAdapts(t *testing.T) {
	fine, slow, broken, busy := outcome{}, outcome{responseTime: 2 * time.Second}, outcome{failed: true}, outcome{failed: true, overloaded: true}
	for _, tt := range []struct {
		name              string
		delay, crawlDelay time.Duration
		hosts             string // one letter a request, all on one server
		outcomes          []outcome
		want              string
	}{
		{"to response times", time.Second, 0, "aaaa", []outcome{slow, {responseTime: time.Hour}, fine}, "[10s 30s 1s]"},
		{"to errors, and back", time.Second, 0, "aaaaaaa", []outcome{broken, broken, broken}, "[2s 4s 8s 8s 2s 1s]"},
		{"for the whole server", time.Second, 0, "abcde", []outcome{fine, slow, broken, busy}, "[1s 10s 1s 2s]"},
		{"to Crawl-delay, for its host alone", time.Second, 7 * time.Second, "aaba", nil, "[7s 1s 6s]"},
		{"to no more than five minutes of it", time.Second, time.Hour, "aa", nil, "[5m0s]"},
		{"not at all with no delay", 0, time.Hour, "aaaa", []outcome{slow, busy, {retryAfter: time.Minute}}, "[0s 0s 1m0s]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, _ := newFetcher(t, Options{Delay: tt.delay})
				f.SetCrawlDelay(parse(t, "http://a/"), tt.crawlDelay, time.Time{})
				var pauses []time.Duration
				for i, host := range tt.hosts {
					before := time.Now()
					slot, err := f.pacer.await(t.Context(), string(host), "server", siteDelay{})
					testkit.Must(t, err)
					pauses = append(pauses, time.Since(before))
					slot.end(append(tt.outcomes, make([]outcome, len(tt.hosts))...)[i])
				}
				if got := fmt.Sprint(pauses[1:]); got != tt.want {
					t.Errorf("got %s, want %s", got, tt.want)
				}
			})
		})
	}
}

func TestConnectionsAreCountedForTheServerAndStillSpaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFetcher(t, Options{Delay: time.Second, Connections: 2})
		var requests sync.WaitGroup
		starts, began := make(chan time.Duration, 3), time.Now()
		for host := range 3 {
			requests.Go(func() {
				slot, _ := f.pacer.await(t.Context(), fmt.Sprint(host), "server", siteDelay{})
				starts <- time.Since(began)
				time.Sleep(time.Minute)
				slot.end(outcome{})
			})
		}
		requests.Wait()
		// The third may start as the second ends, and then waits for that one's pause too.
		if first, second, third := <-starts, <-starts, <-starts; first != 0 || second != time.Second || third < 61*time.Second {
			t.Errorf("requests began at %s, %s and %s", first, second, third)
		}
	})
}

func TestOldHostsAreForgottenAndNamesAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, network := newFetcher(t, Options{Delay: time.Second}, ok)
		for host := range 10_000 {
			slot, err := f.pacer.await(t.Context(), fmt.Sprint(host), "server", siteDelay{})
			testkit.Must(t, err)
			slot.end(outcome{})
		}
		for range 3 {
			testkit.Must(t, do(t, f, "http://site.test/"))
		}
		if len(f.pacer.pace.throttles) > 1024 || network.lookups != 1 {
			t.Errorf("%d throttles are kept, and one name took %d look-ups", len(f.pacer.pace.throttles), network.lookups)
		}
	})
}
