package console

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

const (
	barWidth  = 24
	eraseLine = "\r\x1b[K"
)

// A Display shows progress: as a bar on a terminal, and elsewhere
// as a plain line now and then.
type Display struct {
	out      *os.File
	terminal bool
	interval time.Duration
	shown    time.Time
}

// NewDisplay returns a Display for one goroutine at a time.
func NewDisplay(out *os.File) *Display {
	if IsTerminal(out) {
		return &Display{out: out, terminal: true, interval: 100 * time.Millisecond}
	}
	return &Display{out: out, interval: 5 * time.Second, shown: time.Now()}
}

// IsTerminal reports whether out understands escape sequences.
func IsTerminal(out *os.File) bool {
	return term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
}

// Notice prints a line above the bar.
func (d *Display) Notice(text string) {
	d.Clear()
	fmt.Fprintln(d.out, printable.Line(strings.ReplaceAll(text, "\n", "; ")))
}

// Progress is Step for a harvest.
func (d *Display) Progress(p harvester.Progress) {
	if time.Since(d.shown) < d.interval {
		return // before the cost of the text
	}
	d.Step(p.Done, p.Total, fmt.Sprintf("%d of %d URLs, %s, %d failed, %s", p.Done, max(p.Total, p.Done), bytesize.Format(p.Bytes), p.Failed, time.Duration(p.Seconds)*time.Second))
}

// Step shows how far the work is, unless it has only just done so.
func (d *Display) Step(done, total int, line string) {
	if time.Since(d.shown) < d.interval {
		return
	}
	d.shown = time.Now()
	if !d.terminal {
		fmt.Fprintln(d.out, line)
		return
	}
	line = bar(done, total) + " " + line
	// A line that wraps could not be erased.
	if width, _, err := term.GetSize(int(d.out.Fd())); err == nil && width > 1 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(d.out, eraseLine+line)
}

func bar(done, total int) string {
	return fmt.Sprintf("[%-*s]", barWidth, strings.Repeat("#", barWidth*max(0, min(done, total))/max(total, 1)))
}

// Clear removes the bar.
func (d *Display) Clear() {
	if d.terminal {
		fmt.Fprint(d.out, eraseLine)
	}
}
