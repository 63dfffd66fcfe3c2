package simweb

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"time"
)

// A host's resources form a tree: those that number n leads to follow fanOut × n.
const fanOut = 8

type host struct {
	name   string
	seed   uint64
	server *server
	// hasRobots says that its robots.txt forbids /private/.
	hasRobots  bool
	crawlDelay time.Duration
	compresses bool

	// Guarded by the Web's mu.
	fetched     []bool
	askedRobots bool
	answered    time.Time
}

type server struct {
	address netip.Addr
	latency time.Duration

	// Guarded by the Web's mu.
	open     int
	answered time.Time
}

// populate puts a fifth of the hosts on crowded servers, and the rest by ones to fours.
func (w *Web) populate() {
	random := rand.New(rand.NewPCG(w.config.Seed, 0))
	room := 0
	for i, size := range sizes(random, w.config.Hosts, w.config.URLs) {
		if room == 0 {
			n := len(w.servers)
			w.servers = append(w.servers, &server{
				address: netip.AddrFrom4([4]byte{127, byte(16 + n/250/256), byte(n / 250), byte(1 + n%250)}),
				latency: time.Duration(math.Pow(random.Float64(), 3) * float64(w.config.Latency)),
			})
			if room = 1 + random.IntN(4); i < w.config.Hosts/5 {
				room = min(200, w.config.Hosts/5-i)
			}
		}
		room--
		h := &host{
			name: fmt.Sprintf("%ssite%d.test", []string{"", "www."}[random.IntN(2)], i), seed: random.Uint64(), server: w.servers[len(w.servers)-1],
			hasRobots: i%3 != 0, compresses: i%4 == 0, fetched: make([]bool, size),
		}
		if h.hasRobots && i%7 == 1 {
			h.crawlDelay = 2 * w.config.Delay
		}
		w.hosts, w.byName[h.name] = append(w.hosts, h), h
	}
}

// sizes shares out the URLs so that most hosts are small and a few are large.
func sizes(random *rand.Rand, hosts, urls int) []int {
	weights, total := make([]float64, hosts), 0.0
	for i := range weights {
		weights[i] = math.Exp(random.NormFloat64())
		total += weights[i]
	}
	all, left := make([]int, hosts), urls
	for i, weight := range weights {
		all[i] = 1 + int(float64(urls-hosts)*weight/total)
		left -= all[i]
	}
	all[0] += left
	return all
}

type kind int

const (
	pageKind kind = iota
	imageKind
	styleKind
	redirectKind
	// logoKind has the same bytes everywhere.
	logoKind
)

func (h *host) random(n int) *rand.Rand { return rand.New(rand.NewPCG(h.seed, uint64(n))) }

func (h *host) kind(n int) kind {
	if n == 0 || fanOut*n+1 < len(h.fetched) {
		return pageKind
	}
	return [...]kind{imageKind, imageKind, imageKind, imageKind, imageKind, styleKind, redirectKind, logoKind, 19: pageKind}[h.random(n).IntN(20)]
}

func (h *host) path(n int) string {
	if n == 0 {
		return "/"
	}
	return fmt.Sprintf([...]string{"/pages/%d.html", "/images/%d.gif", "/styles/%d.css", "/old/%d", "/logos/%d.gif"}[h.kind(n)], n)
}
