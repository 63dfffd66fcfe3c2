package tracker

import (
	"context"
	"log/slog"
	"slices"
	"sync"
)

// A topic is a trouble that may last.
type topic string

const (
	topicOutage    topic = "outage"
	topicState     topic = "state"
	topicMarker    topic = "marker"
	topicAllowance topic = "allowance"
	topicEmpty     topic = "empty"
	topicFiles     topic = "unreadable files"
	topicLinks     topic = "unread links"
	topicPages     topic = "unreadable pages"
)

// notices logs each trouble once, and again only after it has ended.
type notices struct {
	log *slog.Logger

	mu   sync.Mutex
	said map[topic][]string // the causes that have been logged
}

func (n *notices) say(about topic, level slog.Level, message string, args ...any) {
	n.sayOf(about, "", level, message, args...)
}

// sayOf speaks again if the trouble has another cause, up to a few times.
func (n *notices) sayOf(about topic, cause string, level slog.Level, message string, args ...any) {
	const mostCauses = 4
	n.mu.Lock()
	defer n.mu.Unlock()
	said := n.said[about]
	if slices.Contains(said, cause) || len(said) >= mostCauses || cause == "" && len(said) > 0 {
		return
	}
	if n.said == nil {
		n.said = map[topic][]string{}
	}
	n.said[about] = append(said, cause)
	n.log.Log(context.Background(), level, message, args...)
}

// end reports whether there was such a trouble.
func (n *notices) end(about topic) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, was := n.said[about]
	delete(n.said, about)
	return was
}
