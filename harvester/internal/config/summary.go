package config

// Summary counts what one run did, by the fates of crawllog.Fate.
type Summary struct {
	// Harvest is its ID in the archive's log. A run that resumes has the same.
	Harvest int64 `json:"harvest"`

	New       int `json:"new"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Deleted   int `json:"deleted"`
	Missing   int `json:"missing"`
	Truncated int `json:"truncated"`
	// Counted URLs are those that a dry run would have captured.
	Counted int `json:"counted"`
	// Failed also counts the seeds that could not be harvested.
	Failed  int `json:"failed"`
	LeftOut int `json:"left_out"`
	// Outstanding URLs were still queued when the run was stopped.
	Outstanding int `json:"outstanding"`
	// Rendered pages were opened in a browser. NeedBrowser counts those that appear
	// to need one, where none could be used.
	Rendered    int `json:"rendered"`
	NeedBrowser int `json:"need_browser"`
	// Unfinished says that the same options have something to resume.
	Unfinished bool `json:"unfinished"`

	// Bytes is the size of the resources that arrived and were stored or found
	// unchanged. Received is all that crossed the wire.
	Bytes    int64   `json:"bytes"`
	Received int64   `json:"received"`
	Requests int     `json:"requests"`
	Seconds  float64 `json:"seconds"`
}

// Add adds the counts of another.
func (s *Summary) Add(other Summary) {
	s.New += other.New
	s.Changed += other.Changed
	s.Unchanged += other.Unchanged
	s.Deleted += other.Deleted
	s.Missing += other.Missing
	s.Truncated += other.Truncated
	s.Counted += other.Counted
	s.Failed += other.Failed
	s.LeftOut += other.LeftOut
	s.Outstanding += other.Outstanding
	s.Rendered += other.Rendered
	s.NeedBrowser += other.NeedBrowser
	s.Bytes += other.Bytes
	s.Received += other.Received
	s.Requests += other.Requests
}

// Progress is a harvest under way.
type Progress struct {
	Summary
	// Done URLs and records have been dealt with, out of the Total known so far.
	Done, Total int
}
