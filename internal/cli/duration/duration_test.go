package duration_test

import (
	"testing"

	"github.com/sheaf-archive/sheaf/internal/cli/duration"
)

func TestLengthsAreReadAndWritten(t *testing.T) {
	for text, want := range map[string]string{
		"90s": "1m30s, 90 seconds", "1h30m": "1h30m, 90 minutes", "0.5 hours": "30m, 30 minutes", "36 H": "36h, 36 hours", "1 day": "1d, 1 day",
		"14d": "2w, 2 weeks", "250ms": "250ms, 0.25 seconds", "0": "0, 0 seconds",
		"5": "refused", "3M": "refused", "1 month": "refused", "1,5h": "refused", "99999999w": "refused", "": "refused",
	} {
		got := "refused"
		if length, err := duration.Parse(text); err == nil {
			got = duration.Format(length) + ", " + duration.InWords(length)
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
