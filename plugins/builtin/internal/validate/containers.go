package validate

import (
	"context"
	"errors"

	"github.com/sheaf-archive/sheaf/internal/content/font"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/media"
	"github.com/sheaf-archive/sheaf/internal/content/structure"
	"github.com/sheaf-archive/sheaf/internal/content/wasm"
)

func (c *check) media(context.Context) error {
	if err := c.begin(media.Memory(c.Size)); err != nil {
		return err
	}
	return c.adopt(media.Check(c.Open(), c.as))
}

func (c *check) font(ctx context.Context) error {
	if err := c.begin(font.Memory); err != nil {
		return err
	}
	return c.adopt(font.Check(ctx, c.Open()))
}

func (c *check) wasm(context.Context) error {
	if err := c.begin(0); err != nil {
		return err
	}
	return c.adopt(wasm.Check(c.Open()))
}

// begin makes sure that the bytes are of the format, and that there is memory for its check.
func (c *check) begin(memory int64) error {
	if c.found.MIME != c.as {
		c.checks("the format's signature")
		return c.notA(format.Format{MIME: c.as}.Description())
	}
	return c.meter.Charge(memory)
}

func (c *check) adopt(report structure.Report, err error) error {
	c.checked, c.unchecked = report.Checked, report.Unchecked
	for _, p := range report.Problems {
		c.invalid(p.Offset, "%s", p.Reason)
	}
	if fault, isFault := errors.AsType[structure.Fault](err); isFault {
		return malformed(fault.Offset, "%s", fault.Reason)
	}
	return err
}
