package report

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/access"
)

// closedText stands for any text that names a closed URL.
const closedText = "(closed)"

// A censor tells which texts name a URL or a host that is closed for captures of some time.
type censor struct {
	rules    *access.Rules
	captured time.Time
}

// hides also looks at a text as a regular expression, which is how a trap or an exclusion names a URL.
func (c censor) hides(text string) bool {
	if c.rules.Mentioned(text, c.captured) {
		return true
	}
	return strings.ContainsAny(text, `\^$`) && c.rules.Mentioned(strings.NewReplacer(`\`, "", "^", "", "$", "").Replace(text), c.captured)
}

func (c censor) clean(text string) string {
	if c.hides(text) {
		return closedText
	}
	return text
}

// hideClosed drops each row that is about something closed, and in the others replaces
// each cell that names it. Figures stay as they are.
func (s *source) hideClosed(t *table, rules *access.Rules) {
	if len(rules.Closures()) == 0 || t.namesClosed {
		return
	}
	// An embargo ends last for the latest capture.
	c := censor{rules: rules, captured: s.lastRun().Ended}
	if c.captured.IsZero() || t.ofArchive {
		c.captured = time.Now()
	}
	subject := slices.IndexFunc(t.Columns, func(column string) bool {
		return slices.Contains([]string{"url", "seed", "variant", "host", "domain", "pattern"}, column)
	})
	all := t.rows
	t.rows = func(ctx context.Context) rows {
		return each(all(ctx), func(row []cell) ([]cell, error) {
			if subject >= 0 && c.hides(row[subject].text) {
				s.hiddenRows++
				return nil, nil
			}
			for i := range row {
				if row[i].kind == textCell {
					row[i].text = c.clean(row[i].text)
				}
			}
			return row, nil
		})
	}
}
