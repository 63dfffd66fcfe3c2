// Package validate is the plugin that says whether a file is sound.
//
// As in JHOVE, a file is well-formed if its syntax holds from the first byte to
// the last, and valid if it also meets the format's further rules. Both verdicts
// reach only as far as the checks that the output lists, and where the syntax was not
// checked there are none.
package validate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/content/font"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/media"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/facts"
)

const (
	maxProblems = 20
	// How much may be decompressed from one file.
	maxInflated = 512 << 20
)

// Plugin gives the verdicts, their reasons, and what was checked.
type Plugin struct{}

func (Plugin) Version() string { return "2" }

// A validator's error is a problem, or else a reason why it has no verdict.
type validator func(*check, context.Context) error

func validatorFor(mime string) validator {
	switch mime {
	case format.JPEG:
		return (*check).jpeg
	case format.PNG:
		return (*check).png
	case format.GIF:
		return (*check).gif
	case format.TIFF:
		return (*check).tiff
	case format.PDF:
		return (*check).pdf
	case format.HTML:
		return (*check).html
	case format.CSV:
		return (*check).csv
	case format.EPUB:
		return (*check).epub
	case format.WOFF, format.WOFF2:
		return (*check).font
	case format.Wasm:
		return (*check).wasm
	}
	switch {
	case format.IsXML(mime):
		return (*check).xml
	case mime == format.JSON, strings.HasSuffix(mime, "+json"):
		return (*check).json
	case strings.HasPrefix(mime, "text/"), mime == "application/javascript":
		return (*check).text
	case media.Checks(mime):
		return (*check).media
	}
	return nil
}

// judgedAs returns the served type, or the type of the bytes where that is of the same family.
func judgedAs(contentType string, found format.Format) string {
	served := format.Essence(contentType)
	family := format.Family(served)
	if family == format.Family(found.MIME) {
		return found.MIME
	}
	for _, mime := range []string{format.Canonical(served), family} {
		if validatorFor(mime) != nil {
			return mime
		}
	}
	return found.MIME
}

// Describe judges a file as what it is served as, since that is how it is used.
func (Plugin) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	found, err := facts.Format(ctx, r)
	if err != nil {
		return plugins.Output{}, err
	}
	as := judgedAs(r.ContentType, found)
	validate := validatorFor(as)
	if validate == nil {
		return plugins.Output{}, facts.Mislabelled(r, found)
	}
	c, err := facts.Metered(ctx, r, guessMemory(r.Size, as), func(meter *memory.Meter) (*check, error) {
		c := &check{Resource: r, as: as, found: found, meter: meter}
		return c, validate(c, ctx)
	})
	fault, isMalformed := errors.AsType[problem](err)
	if err != nil && !isMalformed {
		return plugins.Output{}, err
	} else if isMalformed {
		c.problems = append([]problem{fault}, c.problems...)
	}
	out := etree.NewElement("validation")
	facts.Add(out, "format", as)
	isDecided := isMalformed || len(c.checked) > 0 && !c.isUndecided
	if isDecided {
		facts.Add(out, "wellFormed", strconv.FormatBool(!isMalformed))
	}
	if isDecided || len(c.problems) > 0 {
		facts.Add(out, "valid", strconv.FormatBool(len(c.problems) == 0))
	}
	for _, p := range c.problems {
		if e := facts.Add(out, "problem", p.reason); p.offset != nowhere {
			e.CreateAttr("offset", strconv.FormatInt(p.offset, 10))
		}
	}
	facts.Add(out, "checked", c.checked...)
	facts.Add(out, "unchecked", c.unchecked...)
	return facts.Output(out)
}

// guessMemory is enough for most files.
func guessMemory(size int64, mime string) int64 {
	switch {
	case mime == format.PDF:
		return 2<<20 + 32*size
	case mime == format.WOFF || mime == format.WOFF2:
		return font.Memory
	case media.Checks(mime):
		return media.Memory(size)
	}
	return min(1<<20+16*size, 8<<20)
}

// nowhere is the offset of a problem that cannot be placed.
const nowhere = -1

// A problem that is returned as an error makes a file malformed, and ends the check.
type problem struct {
	offset int64
	reason string
}

func (p problem) Error() string { return p.reason }

func malformed(offset int64, reason string, args ...any) error {
	return newProblem(offset, reason, args...)
}

// newProblem cuts its reason, which may quote a name of any length.
func newProblem(offset int64, reason string, args ...any) problem {
	text := fmt.Sprintf(reason, args...)
	return problem{offset, strings.Clone(text[:min(len(text), 2*facts.MaxValue)])}
}

// A check is the work on one file.
type check struct {
	*plugins.Resource
	as                 string // the type that it is judged as
	found              format.Format
	meter              *memory.Meter
	problems           []problem
	checked, unchecked []string
	// isUndecided is set where the checks leave out the format's syntax.
	isUndecided bool
}

func (c *check) invalid(offset int64, reason string, args ...any) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, newProblem(offset, reason, args...))
	}
}

func (c *check) checks(what ...string) { c.checked = append(c.checked, what...) }

func (c *check) skips(what string) {
	if !slices.Contains(c.unchecked, what) {
		c.unchecked = append(c.unchecked, what)
	}
}

// skipsIfLimited lists a part as unchecked if err is for lack of memory, which says
// nothing against the file. It returns any other error.
func (c *check) skipsIfLimited(err error, part string) error {
	if !errors.Is(err, memory.ErrLimit) {
		return err
	}
	c.skips(part + ", which would take over 48 MiB of memory")
	return nil
}

func restFrom(offset int64) string { return fmt.Sprintf("all from byte %d on", offset) }

func (c *check) notA(name string) error {
	return malformed(0, "it does not begin as %s does; the bytes are %s", name, c.found.MIME)
}

// cutOff turns running out of bytes into a verdict.
func (c *check) cutOff(err error, inside string) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return malformed(c.Size, "the file is cut off in %s", inside)
	}
	return err
}
