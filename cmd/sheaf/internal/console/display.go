package console

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/bytesize"
)

const (
	barWidth  = 24
	eraseLine = "\r\x1b[K"
)

// A Display shows a harvest's progress: as a bar on a terminal, and elsewhere
// as a plain line now and then.
type Display struct {
	out      *os.File
	terminal bool
	interval time.Duration
	shown    time.Time
}

// NewDisplay returns a Display for one goroutine.
func NewDisplay(out *os.File) *Display {
	if term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb" {
		return &Display{out: out, terminal: true, interval: 100 * time.Millisecond}
	}
	return &Display{out: out, interval: 5 * time.Second, shown: time.Now()}
}

// Notice prints a line above the bar.
func (d *Display) Notice(text string) {
	d.Clear()
	fmt.Fprintln(d.out, Printable(strings.ReplaceAll(text, "\n", "; ")))
}

// Progress shows p, unless it has only just shown another.
func (d *Display) Progress(p harvester.Progress) {
	if time.Since(d.shown) < d.interval {
		return
	}
	d.shown = time.Now()
	line := fmt.Sprintf("%d records", p.Done)
	if p.Total > 0 {
		line = fmt.Sprintf("%d of %d records", p.Done, max(p.Total, p.Done))
	}
	line += fmt.Sprintf(", %s, %d failed, %s", bytesize.Format(p.Bytes), p.Failed, time.Duration(p.Seconds)*time.Second)
	if !d.terminal {
		fmt.Fprintln(d.out, line)
		return
	}
	line = bar(p) + " " + line
	// A line that wraps could not be erased.
	if width, _, err := term.GetSize(int(d.out.Fd())); err == nil && width > 1 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(d.out, eraseLine+line)
}

// bar has a moving mark while the total is unknown.
func bar(p harvester.Progress) string {
	filled := strings.Repeat(" ", int(p.Seconds*10)%barWidth) + "#"
	if p.Total > 0 {
		filled = strings.Repeat("#", barWidth*max(0, min(p.Done, p.Total))/p.Total)
	}
	return fmt.Sprintf("[%-*s]", barWidth, filled)
}

// Clear removes the bar.
func (d *Display) Clear() {
	if d.terminal {
		fmt.Fprint(d.out, eraseLine)
	}
}
