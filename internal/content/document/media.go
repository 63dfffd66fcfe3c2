package document

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/font"
	"github.com/sheaf-archive/sheaf/internal/content/media"
	"github.com/sheaf-archive/sheaf/internal/content/wasm"
)

func (p *Properties) readMedia(content *io.SectionReader, mime string) error {
	info, err := media.Read(content, mime)
	for tag, value := range info.Tags {
		p.set(string(tag), value)
	}
	// A tag may have no more than the year.
	if written := dateOf(info.Created); strings.HasPrefix(string(written), string(p.Created)) {
		p.Created = cmp.Or(written, p.Created)
	}
	p.Duration, p.Codecs, p.Position = info.Duration, info.Codecs, info.Position
	p.SampleRate, p.Channels = info.SampleRate, info.Channels
	if info.Width > 0 {
		p.Width, p.Height = strconv.FormatInt(info.Width, 10), strconv.FormatInt(info.Height, 10)
	}
	return err
}

func (p *Properties) readFont(ctx context.Context, content *io.SectionReader) error {
	info, err := font.Read(ctx, content)
	p.set("title", info.Name)
	p.set("creator", cmp.Or(info.Designer, info.Manufacturer))
	p.set("description", info.Description)
	p.set("rights", info.Copyright)
	p.Created, p.Modified = dateOf(info.Created), dateOf(info.Modified)
	return err
}

func (p *Properties) readWasm(content *io.SectionReader) error {
	info, err := wasm.Read(content)
	p.set("title", info.Name)
	p.set("Producer", info.Producer)
	return err
}
