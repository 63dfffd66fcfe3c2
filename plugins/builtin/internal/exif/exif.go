// Package exif is the plugin for the dimensions and embedded metadata of images.
package exif

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/beevik/etree"
	"github.com/bep/imagemeta"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/xmp"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/facts"
)

const (
	maxTags   = 1000
	maxPacket = 1 << 20
)

// Plugin gives width, height, and Exif, IPTC and XMP tags.
type Plugin struct{}

func (Plugin) Version() string { return "2" }

func (Plugin) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	found, err := facts.Format(ctx, r)
	if err != nil {
		return plugins.Output{}, err
	}
	kind, known := map[string]imagemeta.ImageFormat{
		format.JPEG: imagemeta.JPEG, format.TIFF: imagemeta.TIFF, format.PNG: imagemeta.PNG, format.GIF: imagemeta.GIF, format.WebP: imagemeta.WebP,
		format.AVIF: imagemeta.AVIF, format.HEIC: imagemeta.HEIF, format.HEIF: imagemeta.HEIF, format.JXL: imagemeta.JXL,
	}[found.MIME]
	if !known {
		return plugins.Output{}, facts.Mislabelled(r, found)
	}
	if err := r.Reserve(ctx, min(memoryFor(r.Open(), kind), plugins.MaxMemory)); err != nil {
		return plugins.Output{}, err
	}
	size, err := imagemeta.Decode(imagemeta.Options{R: open(r, kind), ImageFormat: kind, Sources: imagemeta.CONFIG})
	if size.ImageConfig.Width <= 0 || size.ImageConfig.Height <= 0 {
		return plugins.Output{}, errors.Join(errors.New("the image is cut off or damaged before its dimensions"), err)
	}
	out := &tags{Element: etree.NewElement("exif")}
	facts.Add(out.Element, "width", strconv.Itoa(size.ImageConfig.Width))
	facts.Add(out.Element, "height", strconv.Itoa(size.ImageConfig.Height))
	facts.Add(out.Element, "frames", strconv.Itoa(max(1, size.ImageConfig.FrameCount)))
	if err := out.read(ctx, r, kind); err != nil {
		facts.Add(out.Element, "warning", "not all tags could be read: "+err.Error())
	}
	return facts.Output(out.Element)
}

type tags struct {
	*etree.Element
	size int
}

func (t *tags) add(group, name, value string) {
	if t.size += len(value); len(t.Child) >= maxTags || t.size > plugins.MaxOutput/2 {
		return
	}
	if tag := facts.Add(t.Element, "tag", strings.TrimSpace(strings.Trim(value, "\x00"))); tag != nil {
		tag.CreateAttr("group", group)
		tag.CreateAttr("name", strings.Clone(name[:min(len(name), 100)]))
	}
}

func (t *tags) addXMP(packet []byte) {
	for _, property := range xmp.Parse(packet) {
		first, size := utf8.DecodeRuneInString(property.Name)
		t.add("XMP", strings.ToUpper(string(first))+property.Name[size:], property.Value)
	}
}

func (t *tags) read(ctx context.Context, r *plugins.Resource, kind imagemeta.ImageFormat) error {
	// imagemeta does not look for XMP in these two.
	switch kind {
	case imagemeta.GIF:
		packet, err := gifPacket(r.Open())
		if err != nil {
			return err
		}
		if err := r.Reserve(ctx, xmp.Memory(packet)); err != nil {
			return err
		}
		t.addXMP(packet)
		return nil
	case imagemeta.PNG:
		t.addXMP(pngPacket(ctx, r.Open()))
	}
	_, err := imagemeta.Decode(imagemeta.Options{
		R: open(r, kind), ImageFormat: kind,
		HandleTag: func(tag imagemeta.TagInfo) error {
			for _, value := range valuesOf(tag) {
				t.add(tag.Source.String(), tag.Tag, value)
			}
			return nil
		},
		HandleXMP: func(packet io.Reader) error {
			text, err := io.ReadAll(io.LimitReader(packet, maxPacket))
			t.addXMP(text)
			_, skipErr := io.Copy(io.Discard, packet)
			return errors.Join(err, skipErr)
		},
	})
	return err
}

func valuesOf(tag imagemeta.TagInfo) []string {
	switch value := tag.Value.(type) {
	case nil:
		return nil
	case []string:
		return value
	case string:
		return []string{value}
	case []byte:
		return []string{fmt.Sprintf("(%d bytes)", len(value))}
	default:
		return []string{strings.Trim(fmt.Sprint(value), "[]")}
	}
}
