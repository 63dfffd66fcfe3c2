package engine

import (
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
)

// steps takes a crawl through the steps of its quotas. Call it inside an update.
type steps struct {
	quotas  *admission.Quotas
	origins *frontier.Origins
	done    frontier.Counter
	monitor *progress.Monitor
	// beginStep numbers the lines of the crawl log.
	beginStep func(step int)
	announce  func(text string)
}

// advance begins the next step, if any origin has waited for it.
func (s *steps) advance() {
	if s.origins.Readmit() {
		s.done.Add(1)
		s.enter()
	}
}

// catchUp takes the number of steps that the harvest as a whole has done. Call enter afterwards.
func (s *steps) catchUp(done int) {
	if int64(done) > s.done.Value() {
		s.origins.Readmit()
		s.done.Set(int64(done))
	}
}

// enter puts the current step into force.
func (s *steps) enter() {
	limits := s.quotas.Limits
	descriptions := []string{admission.Limit{}.String()}
	if len(limits.Steps) > 0 {
		descriptions = nil
	}
	for _, limit := range limits.Steps {
		descriptions = append(descriptions, limit.String())
	}
	// A campaign's steps may have been cut down between runs.
	step := min(1+int(s.done.Value()), len(descriptions))
	s.quotas.Step = step
	s.beginStep(step)
	s.monitor.EnterStep(step, descriptions)
	if len(limits.Steps) > 1 {
		s.announce(limits.DescribeStep(step))
	}
}
