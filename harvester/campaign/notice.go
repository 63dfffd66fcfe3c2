package campaign

import (
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/agent"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
)

//go:embed notice.html
var noticeTemplate string

type notice struct {
	Name, Organisation, Email, Purpose string
	Strategy                           strategy
	UserAgent, Token                   string
	Robots                             admission.Policy
	Period, Schedule, TimeLimit        string
	// Delay is empty if there is none.
	Delay, Limits, MaxFileSize string
	Connections                int
	Exceptions                 []exception
}

// WriteNotice writes the page for webmasters that the campaign's contact is to
// point to. It is one HTML file that loads nothing. Where sites have settings of
// their own, it gives the fastest pace, and names them with what else differs. It names
// no site that is closed in the campaign's archive.
func (c *Campaign) WriteNotice(w io.Writer) error {
	if c.organisation == "" || c.email == "" {
		return fmt.Errorf("%s: a notice must say who harvests; add the keys organisation and email", c.file)
	}
	common := c.parts[0]
	n := notice{
		Name: c.Name, Organisation: c.organisation, Email: c.email, Purpose: c.purpose, Strategy: c.strategy,
		UserAgent: agent.UserAgent(common.options.Contact), Token: agent.Token, Robots: admission.Policy(strings.ToLower(common.options.Robots)),
		Period: c.period(), Limits: common.limits(),
	}
	if len(c.parts) == 1 {
		n.Schedule = common.schedule.String()
	}
	delay := common.options.Delay
	for _, p := range c.parts {
		delay = min(delay, p.options.Delay)
		n.Connections = max(n.Connections, p.options.Connections, 1)
	}
	n.Delay = unlessZero(delay)
	n.TimeLimit = unlessZero(common.timeLimit)
	if size := common.options.MaxFileSize; size > 0 {
		n.MaxFileSize = bytesize.Format(size)
	}
	closed, err := c.closures(context.Background())
	if err != nil {
		return err
	}
	if n.Exceptions, err = c.exceptions(closed); err != nil {
		return err
	}
	page, err := template.New("").Parse(noticeTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, n)
}

func unlessZero(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return duration.InWords(d)
}
