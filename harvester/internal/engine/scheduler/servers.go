package scheduler

import "github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"

// servers limits the visits to each server, and parks its other origins on disk.
// Otherwise hundreds of hosts on one machine could take every visit, only to wait
// for each other.
type servers struct {
	origins *frontier.Origins
	limit   int
	// visitors counts the visits that use a server, or have it reserved.
	visitors map[string]int
	// reserved has the server that was handed to an origin which was parked.
	reserved map[string]string
}

func newServers(origins *frontier.Origins, limit int) *servers {
	return &servers{origins: origins, limit: limit, visitors: map[string]int{}, reserved: map[string]string{}}
}

// acquire parks the origin if its server has enough visitors. The server may be "".
func (s *servers) acquire(origin, server string) (acquired bool) {
	reserved := s.reserved[origin]
	delete(s.reserved, origin)
	if reserved == server {
		return true
	}
	s.release(reserved) // the host has moved meanwhile
	if server == "" {
		return true
	}
	if s.visitors[server] >= s.limit {
		s.origins.Park(origin, server)
		return false
	}
	s.visitors[server]++
	return true
}

// release hands a server to the origin that has waited longest for it.
func (s *servers) release(server string) {
	if server == "" {
		return
	}
	if next, found := s.origins.Parked(server); found {
		s.origins.Unpark(next)
		s.reserved[next] = server
		return
	}
	s.visitors[server]--
	if s.visitors[server] == 0 {
		delete(s.visitors, server)
	}
}

func (s *servers) isWanted(server string) bool {
	_, found := s.origins.Parked(server)
	return found
}
