package validate

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/content/container"
	"github.com/sheaf-archive/sheaf/internal/content/document"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/inflate"
	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

func (c *check) epub(ctx context.Context) error {
	if err := c.meter.Charge(document.Memory(c.Size, format.EPUB)); err != nil {
		return err
	}
	c.checks("the ZIP directory, and the CRC of every member", "that mimetype comes first", "that the package document has a title, a language and an identifier",
		"that the manifest's files and the spine's items exist")
	c.skips("the content documents")
	file := structure.Open(c.Open())
	if c.found.MIME != format.EPUB && c.found.MIME != format.ZIP {
		return c.notA("EPUB")
	}
	if head := file.At(0, 64); !head.Is(30, "mimetype"+format.EPUB) {
		c.invalid(0, "the first member is not mimetype, uncompressed and without extra fields")
	}
	err := c.epubMembers(ctx)
	// The libraries do not tell damage from a failure to read.
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return file.Outcome(err)
}

func (c *check) epubMembers(ctx context.Context) error {
	members, err := container.OpenZIP(c.Open())
	if errors.Is(err, container.ErrLargeDirectory) {
		return err
	}
	if err != nil {
		return malformed(c.Size, "the file is cut off, or its ZIP directory is damaged: %v", err)
	}
	if err := c.checkCRCs(ctx, members); err != nil {
		return err
	}
	book, err := document.ReadBook(members)
	if errors.Is(err, document.ErrLargeBook) {
		c.isUndecided = true
		c.skips("a package document of over 1 MiB")
		return nil
	}
	if err != nil {
		return malformed(nowhere, "%v", err)
	}
	if book.Properties.Title == "" || book.Properties.Language == "" || book.Identifier == "" || len(book.Spine) == 0 {
		c.invalid(nowhere, "the package document lacks a title, a language, an identifier or a spine")
	}
	for _, name := range slices.Sorted(maps.Values(book.Members)) {
		if name != "" && !members.Has(name) {
			c.invalid(nowhere, "the manifest names %s, which is missing", name)
		}
	}
	for _, id := range book.Spine {
		if _, isListed := book.Members[id]; !isListed {
			c.invalid(nowhere, "the spine names %q, which is not in the manifest", id)
		}
	}
	return nil
}

func (c *check) checkCRCs(ctx context.Context, members *container.Container) error {
	var drain inflate.Drain
	left := int64(maxInflated)
	for _, name := range members.Names() {
		member, err := members.Open(name)
		if err != nil {
			return malformed(nowhere, "%s cannot be read: %v", name, err)
		}
		size, err := drain.Copy(ctx, io.Discard, member, left)
		member.Close()
		if err != nil {
			return malformed(nowhere, "%s is damaged: %v", name, err)
		}
		left -= size
		if left <= 0 {
			c.skips("the CRCs of members after the first 512 MiB")
			break
		}
	}
	return nil
}
