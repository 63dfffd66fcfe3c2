// Package builtin holds the plugins that come with Sheaf. They stand for the
// eleven utilities of Smith and Nelson's evaluation of CRATE, and need nothing
// installed.
package builtin

import (
	"crypto"
	"fmt"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/pronom"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/digest"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/dublincore"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/exif"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/filemagic"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/pronomid"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/properties"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/summary"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/validate"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/wordcount"
)

// Names returns the plugin of a name, or those of a group: "default", "all" or
// "none". For an unknown name, the error suggests one of these or of others.
func Names(name string, others ...string) ([]string, error) {
	all := []string{"md5", "sha1", "sha256", "sha512", "file", "wc", "exif", "dc", "summary", "properties", "validate", "pronom"}
	switch {
	case name == "none":
		return nil, nil
	case name == "all":
		return all, nil
	case name == "default":
		return []string{"sha256", "file", "exif", "dc", "pronom"}, nil
	case slices.Contains(all, name):
		return []string{name}, nil
	}
	return nil, fmt.Errorf("unknown plugin %q; %s", name, suggest.Among(name, slices.Concat(all, others, []string{"default", "all", "none"})))
}

// Options set up built-in plugins.
type Options struct {
	// Signatures are DROID's signature files for pronom, or folders that hold
	// them. Without any, it uses those that "sheaf signatures update"
	// installed, or else a smaller set of our own.
	Signatures []string
}

// Rules returns the plugins of some names and groups, each once, with the types
// that it understands.
func Rules(options Options, names ...string) (rules []plugins.Rule, err error) {
	for _, group := range names {
		members, err := Names(group)
		if err != nil {
			return nil, err
		}
		for _, name := range members {
			if slices.ContainsFunc(rules, func(r plugins.Rule) bool { return r.Name == name }) {
				continue
			}
			rule, err := newRule(name, options)
			if err != nil {
				return nil, err
			}
			rule.Name = name
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

func newRule(name string, options Options) (plugins.Rule, error) {
	const hashing, parsing = "hashing", "parsing"
	pages := plugins.Types{format.HTML, format.XHTML}
	texts := plugins.Types{"text/*", "application/xml", "*/*+xml", format.JSON, "application/javascript"}
	images := plugins.Types{format.JPEG, format.PNG, format.GIF, format.TIFF, format.WebP, format.AVIF, "image/hei[cf]*", format.JXL}
	containers := plugins.Types{
		format.MP4, "audio/mp4", "application/mp4", format.M4A, "audio/m4a", format.M4V, format.ThreeGP, format.QuickTime,
		format.WebM, "audio/webm", "video/*matroska", "audio/*matroska", format.OggAudio, format.OggVideo, "application/ogg", "audio/opus",
		"audio/*flac", "audio/*wav", "audio/*wave", "font/woff*", "application/*font-woff", format.EPUB, format.Wasm,
	}
	documents := plugins.Types{
		format.PDF, format.DOC, format.PPT, format.XLS, "application/vnd.openxmlformats-officedocument.*", format.OpenDocumentPrefix + "*",
		"*/rtf", format.MP3, "*/x-ms-wm[av]", "*/*ms-asf", format.SVG,
	}
	documents = append(documents, containers...)
	switch name {
	case "md5":
		return plugins.Rule{Plugin: digest.Plugin{Hash: crypto.MD5}, Lane: hashing}, nil
	case "sha1":
		return plugins.Rule{Plugin: digest.Plugin{Hash: crypto.SHA1}, Lane: hashing}, nil
	case "sha256":
		return plugins.Rule{Plugin: digest.Plugin{Hash: crypto.SHA256}, Lane: hashing}, nil
	case "sha512":
		return plugins.Rule{Plugin: digest.Plugin{Hash: crypto.SHA512}, Lane: hashing}, nil
	case "file":
		return plugins.Rule{Plugin: filemagic.Plugin{}, Lane: parsing}, nil
	case "wc":
		return plugins.Rule{Plugin: wordcount.Plugin{}, Types: texts}, nil
	case "exif":
		return plugins.Rule{Plugin: exif.Plugin{}, Lane: parsing, Types: images}, nil
	case "dc":
		return plugins.Rule{Plugin: dublincore.Plugin{}, Lane: parsing, Types: append(pages, documents...)}, nil
	case "summary":
		return plugins.Rule{Plugin: summary.New(), Lane: parsing, Types: append(pages, format.Plain, "text/markdown")}, nil
	case "properties":
		return plugins.Rule{Plugin: properties.Plugin{}, Lane: parsing, Types: documents}, nil
	case "validate":
		return plugins.Rule{Plugin: validate.Plugin{}, Lane: parsing, Types: slices.Concat(images, texts, containers, plugins.Types{format.PDF, "application/*+json"})}, nil
	}
	registry, err := pronom.Open(options.Signatures...)
	return plugins.Rule{Plugin: pronomid.Plugin{Registry: registry}}, err
}
