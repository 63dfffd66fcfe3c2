package visitors_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"path"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
	"github.com/sheaf-archive/sheaf/loadtest/internal/visitors"
)

func TestTheMixIsThePapers(t *testing.T) {
	const picks = 200_000
	var files []visitors.File
	for i := range 100 {
		for _, extension := range []string{".gif", ".HTM", ".pdf"} {
			files = append(files, visitors.File{URL: fmt.Sprint("/", i, extension)})
		}
	}
	mix, random := visitors.NewMix(files, 1), rand.New(rand.NewPCG(1, 1))
	byType, byURL := map[string]float64{}, map[string]float64{}
	for range picks {
		url := mix.Pick(random)
		byType[path.Ext(url)] += 1.0 / picks
		byURL[url] += 1.0 / picks
	}
	var gifs []float64
	for i := range 100 {
		gifs = append(gifs, byURL[fmt.Sprint("/", i, ".gif")])
	}
	var popular float64
	for _, share := range slices.Sorted(slices.Values(gifs))[80:] {
		popular += share / byType[".gif"]
	}
	const total = 792618 + 238085 + 3479.0
	for name, pair := range map[string][2]float64{
		"GIF": {byType[".gif"], 792618 / total}, "HTML": {byType[".HTM"], 238085 / total}, "PDF": {byType[".pdf"], 3479 / total}, "the top fifth of GIFs": {popular, 0.8},
	} {
		if math.Abs(pair[0]/pair[1]-1) > 0.1 || math.Abs(pair[0]-pair[1]) > 0.01 {
			t.Errorf("%s got %.4f of the requests, want %.4f", name, pair[0], pair[1])
		}
	}
}

// pipes is a network inside the test's bubble, where the clock is exact.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if connection, open := <-p; open {
		return connection, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) transport() *http.Transport {
	return &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		p <- far
		return near, nil
	}}
}

func TestAStallCountsForEveryRequestThatItHoldsUp(t *testing.T) {
	// At the higher rate, the stall takes more connections than the generator has.
	for _, rate := range []int{100, 2000} {
		synctest.Test(t, func(t *testing.T) {
			network, stall := make(pipes), time.Now().Add(500*time.Millisecond)
			server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				if time.Now().After(stall) {
					time.Sleep(time.Until(stall.Add(400 * time.Millisecond)))
				}
			})}
			var serving sync.WaitGroup
			serving.Go(func() { _ = server.Serve(network) })
			crowd := visitors.Crowd{Mix: visitors.NewMix([]visitors.File{{URL: "http://site.test/a.gif"}}, 1), Transport: network.transport}
			got := crowd.During(t.Context(), rate, func() { time.Sleep(2 * time.Second) })
			_ = server.Close()
			serving.Wait()
			// A fifth of the time, with waits from 400 ms down to none.
			if got.Requests != 2*rate || got.Errors > 0 || got.P50 > 1 || math.Abs(got.P90-200) > 15 || math.Abs(got.P99-380) > 15 || math.Abs(got.Prompt-0.81) > 0.01 || got.GeneratorLimited {
				t.Errorf("at %d requests a second: %+v", rate, got)
			}
		})
	}
}

func TestCapacityIsFoundToATenthDespiteAHiccup(t *testing.T) {
	for _, limit := range []int{3, 70, 1000, 23_456} {
		trials := 0
		got, err := visitors.FindCapacity(func(rate int) (results.Visits, error) {
			if trials++; rate > limit || trials == 1 {
				return results.Visits{Prompt: 0.5, GeneratorLimited: limit > 20_000}, nil
			}
			return results.Visits{Prompt: 1}, nil
		})
		if (err != nil) != (limit == 3) || err == nil && (got.Rate > limit || got.Rate < limit*9/10 || got.GeneratorLimited != (limit > 20_000)) {
			t.Errorf("a server that takes %d: found %d (generator: %t), %v", limit, got.Rate, got.GeneratorLimited, err)
		}
	}
}
