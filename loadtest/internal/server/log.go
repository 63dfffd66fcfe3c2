package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// A log follows what a server says. Its fields may be read once that has ended.
type log struct {
	// up gets nil when the server is ready, or why it never will be.
	up         chan error
	readyWords string

	unfinished []byte
	// The beginning of what was not an ordinary entry, such as a panic.
	complaints []string
	refusal    string
}

func newLog(hasEndpoint bool) *log {
	l := &log{up: make(chan error, 1), readyWords: "serving initial configuration"}
	if hasEndpoint {
		l.readyWords = "scanned the site"
	}
	return l
}

func (l *log) Write(p []byte) (int, error) {
	l.unfinished = append(l.unfinished, p...)
	for {
		line, rest, found := bytes.Cut(l.unfinished, []byte("\n"))
		if !found {
			return len(p), nil
		}
		l.take(line)
		l.unfinished = rest
	}
}

func (l *log) take(line []byte) {
	var entry struct{ Level, Logger, Msg, Error string }
	switch err := json.Unmarshal(line, &entry); {
	case err != nil:
		// Caddy wraps the cause in a dozen layers of modules.
		if _, cause, found := strings.Cut(string(line), "provision http.handlers.oai_pmh: "); found {
			l.refusal = cause
		}
		if len(l.complaints) < 3 && len(line) > 0 {
			l.complaints = append(l.complaints, fmt.Sprintf("%.500s", line))
		}
	case entry.Msg == l.readyWords:
		l.tell(nil)
	case entry.Level == "error" && entry.Logger == "http.handlers.oai_pmh":
		l.tell(fmt.Errorf("the server says that %s: %s", entry.Msg, entry.Error))
	}
}

func (l *log) tell(err error) {
	select {
	case l.up <- err:
	default:
	}
}

func (l *log) lastWords() string {
	if len(l.complaints) == 0 {
		return ""
	}
	return " and said: " + strings.Join(l.complaints, " ")
}
