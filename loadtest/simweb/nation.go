package simweb

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"
	"time"
)

// Nation makes a web like New Zealand's of 2008. Its URLs have no port, so a
// crawler must be told to dial [Web.Port], and to ask only the web's name server.
type Nation struct {
	// TLD is the country's, such as nz, au or dk.
	TLD string
	// Largest is the most URLs that a site has. Three have that many.
	Largest int
	// Album, if not 0, is the size of each image on those three, and Film that of a
	// file on one site in forty.
	Album, Film int
	// Cooperating is the share of sites with an OAI-PMH endpoint, and Change the
	// share of URLs that change at each [Web.Advance].
	Cooperating, Change float64
	// Faults makes some pages and images answer 503 until [Web.FixFaults].
	Faults bool
	// IgnoredRobots makes it no breach to disobey robots.txt, though it still is not to ask for it.
	IgnoredRobots bool
}

// country is the nation's ISO code.
func (n Nation) country() string { return strings.ToUpper(n.TLD) }

// suffixes has the government's first, then education's. The usual one comes most often.
func (n Nation) suffixes() (all []string) {
	for _, label := range strings.Fields(map[string]string{"nz": "govt ac co co co co co co org net school", "au": "gov edu com com com com com org net asn"}[n.TLD]) {
		all = append(all, label+"."+n.TLD)
	}
	if all == nil {
		return []string{n.TLD}
	}
	return all
}

// Standing is how a site belongs to the nation.
type Standing int

// The standings.
const (
	// Registered is a domain in the zone, or a host below one that only links lead to.
	Registered Standing = iota
	// Resident is a .com whose server is in the country.
	Resident
	Foreign
)

// Trap is a part of a site that has no end.
type Trap int

// The traps.
const (
	NoTrap Trap = iota
	// Calendar has pages that differ only in their dates, under /calendar/.
	Calendar
	// Shop has pages under /shop/ that look like any others.
	Shop
)

// The second byte of the addresses in each place. Nothing listens in the last.
const atHome, abroad, nowhere = 16, 64, 24

// A founder populates a nation.
type founder struct {
	*Web
	Nation
	random *rand.Rand
	// open has, for each place, the server that is being filled.
	open map[byte]*server
	// referrers are sites that every harvest of the nation reads whole.
	referrers []*site
}

func (w *Web) populateNation() {
	f := &founder{Web: w, Nation: *w.config.Nation, random: rand.New(rand.NewPCG(w.config.Seed, 1)), open: map[byte]*server{}}
	w.network = &site{home: "sheaf-sim-static.com", standing: Foreign, seed: 1, fetched: make([]bool, 200)}
	w.addHost(w.network.home, w.network, f.serverIn(abroad))
	for i := range w.config.Hosts {
		f.found(i)
		if i%5 == 4 {
			f.addDead(i)
		}
	}
}

// sizeOf draws from the bands of requests for each host: 68%, 17%, 10%, 4% and 0.1%.
func (f *founder) sizeOf(i int) int {
	if i < 3 {
		return f.Largest
	}
	band, draw := 0, 100*f.random.Float64()
	for _, share := range []float64{68.1, 85.6, 95.8, 99.9} {
		if draw > share {
			band++
		}
	}
	return min(f.Largest-1, int(math.Pow(10, float64(band)+math.Pow(f.random.Float64(), 1.5))))
}

func (f *founder) found(i int) {
	s := &site{seed: f.random.Uint64(), fetched: make([]bool, f.sizeOf(i)), hasRobots: f.random.Float64() < 0.29 || i%10 == 0}
	name, suffixes := fmt.Sprint("sheaf-sim-", i), f.suffixes()
	switch {
	case i%25 == 6 || i%25 == 18:
		s.standing, s.home, s.language = Foreign, name+".com", []string{"en", "da", "de"}[i%3]
		f.addHost(s.home, s, f.serverIn(abroad))
		f.refer(s, 1+i%4)
	case i%25 == 12:
		s.standing, s.home = Resident, name+".com"
		f.addHost(s.home, s, f.serverIn(atHome))
		f.refer(s, 1)
	case i%20 == 9:
		parent := f.referrers[len(f.referrers)-1]
		s.home = name + "." + parent.domain
		f.addHost(s.home, s, f.byName[parent.home].server)
		parent.links, s.domain = append(parent.links, s), parent.domain
	default:
		if s.domain = name + "." + suffixes[f.random.IntN(len(suffixes))]; i < 3 {
			s.domain = name + "." + suffixes[min(i, len(suffixes)-1)]
		}
		f.register(i, s)
	}
	s.domain = cmp.Or(s.domain, s.home)
	f.sites = append(f.sites, s)
}

func (f *founder) refer(to *site, times int) {
	for _, from := range f.referrers[max(0, len(f.referrers)-times):] {
		from.links = append(from.links, to)
	}
}

// register gives a domain its names and its quirks.
func (f *founder) register(i int, s *site) {
	place := byte(atHome)
	if i%10 == 7 {
		place = abroad
	}
	on := f.serverIn(place)
	f.zone, s.home = append(f.zone, s.domain), s.domain
	bare := f.addHost(s.domain, s, on)
	if naming := f.random.IntN(10); naming < 7 {
		if f.addHost("www."+s.domain, s, on); naming < 5 {
			s.home, bare.redirects = "www."+s.domain, naming < 4
		}
	}
	s.cooperates = f.random.Float64() < f.Cooperating || i == 2 && f.Cooperating > 0
	switch {
	case i < 3:
		s.imageSize = f.Album
	case i%50 == 3:
		s.locked, s.cooperates = true, false
	case i%50 == 4:
		s.excluded = true
	case i%60 == 5:
		s.trap = Calendar
	case i%60 == 8:
		s.trap = Shop
	case i%30 == 11:
		s.cooperates, s.fetched = false, make([]bool, max(len(s.fetched), min(60, f.Largest-1)))
		alias := strings.Replace(s.domain, "sim-", "sim-also-", 1)
		f.zone = append(f.zone, f.addHost(alias, s, on).name)
	default:
		s.hasFilm, s.borrows, s.isFaulty = i%40 == 10 && f.Film > 0, i%8 == 0, i%15 == 13 && f.Faults
		if !s.isFaulty {
			f.referrers = append(f.referrers, s)
		}
	}
	if i == 0 {
		f.referrers = append(f.referrers, s)
	}
	if s.compresses = i%4 == 0 && !s.cooperates; s.hasRobots && i%7 == 3 {
		s.crawlDelay = 2 * f.config.Delay
	}
	f.registered = append(f.registered, s)
}

// addDead registers a name that does not resolve, or whose server is gone.
func (f *founder) addDead(i int) {
	name := fmt.Sprintf("sheaf-sim-gone-%d.%s", i, f.suffixes()[len(f.suffixes())/2])
	if f.zone = append(f.zone, name); i%20 == 4 {
		f.byName[name] = &host{name: name, site: &site{}, server: &server{address: addressIn(nowhere, i/20)}}
	}
}

func addressIn(place byte, n int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, place + byte(n/250/256), byte(n / 250), byte(1 + n%250)})
}

// serverIn makes one in forty crowded, and one in twenty slow. In a large nation
// all have more sites, since each takes an open file.
func (f *founder) serverIn(place byte) *server {
	if s := f.open[place]; s == nil || s.room == 0 {
		n := len(f.servers)
		s = &server{address: addressIn(place, n), room: (1 + f.random.IntN(4)) * (1 + f.config.Hosts/25_000)}
		if n%40 == 3 {
			s.room = min(200, 8+f.config.Hosts/500)
		}
		if s.latency = time.Duration(f.random.Float64() * float64(f.config.Latency) / 10); n%20 == 7 {
			s.latency = f.config.Latency
		}
		f.servers, f.open[place] = append(f.servers, s), s
	}
	f.open[place].room--
	return f.open[place]
}
