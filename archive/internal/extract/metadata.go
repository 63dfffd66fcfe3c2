package extract

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"github.com/bep/imagemeta"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/content/document"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/xmp"
)

var (
	// The tags of Exif, IPTC and XMP that a person wrote, or that name a camera.
	titleTag       = regexp.MustCompile(`(?i)^(?:title|objectname|headline)$`)
	descriptiveTag = regexp.MustCompile(`(?i)description|caption|keyword|subject|comment|artist|creator$|by-line|credit|rights|copyright|city|country|^make$|^model$`)
)

// properties sets the title, and returns what else a file says about itself.
func (j *job) properties(ctx context.Context) string {
	p, _ := document.Read(ctx, j.content, format.Family(j.MIME)) // what was read before any damage will do
	j.Title = p.Title
	return strings.Join(slices.Concat([]string{p.Subject, p.Description, p.Rights}, p.Authors, p.Keywords), "\n")
}

func (j *job) media(ctx context.Context) {
	j.Text = j.properties(ctx)
	kind, isImage := map[string]imagemeta.ImageFormat{format.JPEG: imagemeta.JPEG, format.TIFF: imagemeta.TIFF, format.PNG: imagemeta.PNG, format.WebP: imagemeta.WebP}[j.MIME]
	if !isImage {
		return
	}
	// Tags that were read before any damage will do.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: io.NewSectionReader(j.content, 0, j.content.Size()), ImageFormat: kind,
		HandleTag: func(tag imagemeta.TagInfo) error {
			switch value := tag.Value.(type) {
			case string:
				j.tag(tag.Tag, value)
			case []string:
				j.tag(tag.Tag, strings.Join(value, ", "))
			}
			return nil
		},
		HandleXMP: func(packet io.Reader) error {
			text, _ := io.ReadAll(io.LimitReader(packet, MaxText))
			for _, property := range xmp.Parse(text) {
				j.tag(property.Name, property.Value)
			}
			_, err := io.Copy(io.Discard, packet)
			return err
		},
	})
}

func (j *job) tag(name, value string) {
	if titleTag.MatchString(name) {
		j.Title = cmp.Or(j.Title, value)
	} else if descriptiveTag.MatchString(name) {
		j.say(value)
	}
}

func (j *job) say(line string) {
	const enough = 16 << 10
	if line = strings.TrimSpace(line); len(j.Text) < enough && !strings.Contains(j.Text, line) {
		j.Text += "\n" + line
	}
}

// describe believes a CRATE about the format, since its server may have had more
// signatures than we. Where there is no text, it adds what the plugins found.
func (j *job) describe(ctx context.Context, e archive.Entry, response *archive.Response) {
	// A record that names no concurrent one has no metadata, which spares most the look-up.
	if slices.ContainsFunc(response.Fields, func(f archive.Field) bool { return f.Name == "WARC-Concurrent-To" }) {
		metadata, _ := j.archive.Metadata(ctx, e) // damage to that record leaves this one readable
		if item := metadata.Crate(); item != nil {
			for _, result := range item.Plugins {
				j.takeFromPlugin(result.Name, result.Text, result.XML)
			}
		}
	}
	if j.PUID == "" && j.Formats != nil {
		if matches, _ := j.Formats.Identify(j.content, extensionOf(e.URL)); len(matches) > 0 {
			j.PUID = matches[0].PUID
		}
	}
	if !j.IsProse {
		j.say(format.Format{MIME: j.MIME}.Description())
	}
}

func (j *job) takeFromPlugin(name, text string, tree *etree.Element) {
	switch {
	case name == "pronom" && tree != nil:
		if found := tree.FindElement(".//puid"); found != nil && format.IsPUID(found.Text()) {
			j.PUID = found.Text()
		}
	case j.IsProse || strings.HasPrefix(name, "sha") || name == "md5" || name == "wc":
	case tree == nil:
		j.say(text)
	default:
		for _, child := range tree.ChildElements() {
			j.tag(child.SelectAttrValue("name", child.Tag), child.Text())
		}
	}
}
