package date_test

import (
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/cli/date"
)

func TestADateIsUnderstoodOrRefusedWithTheCause(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2030-01-31":           {"2030-01-31", " 2030-1-31 ", "2030/01/31", "20300131", "31 Jan 2030", "31 january 2030", "January 31, 2030", "31-Jan-2030"},
		"2030-01-31T09:30:00Z": {"2030-01-31t09:30:00z", "2030-01-31 10:30:00+01:00", "2030-01-31 09:30", "20300131093000"},
		"which is the day":     {"01/02/2030", "1.2.2030", "01-02-30"},
		"is not a date":        {"", "2030", "2030-02-30", "tomorrow", "0001-01-01"},
	} {
		for _, text := range spellings {
			d, err := date.Parse(text)
			if err == nil && d.String() != want || err != nil && (want[0] == '2' || !strings.Contains(err.Error(), want)) {
				t.Errorf("Parse(%q) = %s, %v; want %s", text, d, err, want)
			}
		}
	}
}
