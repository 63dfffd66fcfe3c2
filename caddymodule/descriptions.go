package caddymodule

import (
	"cmp"
	"encoding/hex"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
	"github.com/sheaf-archive/sheaf/plugins/command"
)

// rulesByFormat returns the plugins that each format draws on. PREMIS exists to
// give the format and the creating application, so it has the two plugins for
// those unless the site has switched off all.
func rulesByFormat(rules []plugins.Rule) (map[string][]plugins.Rule, error) {
	named := func(names ...string) []plugins.Rule {
		return slices.DeleteFunc(slices.Clone(rules), func(rule plugins.Rule) bool {
			_, external := rule.Plugin.(*command.Plugin)
			return external || !slices.Contains(names, rule.Name)
		})
	}
	premis := named("md5", "sha1", "sha512", "exif", "pronom", "properties")
	for _, name := range []string{"pronom", "properties"} {
		if len(rules) > 0 && len(named(name)) == 0 {
			standard, err := builtin.Rules(builtin.Options{}, name)
			if err != nil {
				return nil, err
			}
			premis = append(premis, standard...)
		}
	}
	return map[string][]plugins.Rule{crate.PrefixCrate: rules, crate.PrefixCrateRef: rules, crate.PrefixDC: named("dc"), crate.PrefixPREMIS: premis}, nil
}

func textAt(e *etree.Element, path string) string {
	if found := e.FindElement(path); found != nil {
		return found.Text()
	}
	return ""
}

// dublinCore has what the server knows, wherever the resource does not say.
func dublinCore(url string, reading tracker.Reading, results []plugins.Result) crate.DublinCore {
	dc := crate.DublinCore{Identifier: []string{url}, Format: []string{format.Essence(reading.ContentType)}}
	for _, result := range results {
		if root := result.Element(); root != nil {
			for _, e := range root.ChildElements() {
				dc.Add(e.Tag, e.Text())
			}
		}
	}
	dc.Add("format", strconv.FormatInt(reading.Size, 10)+" bytes")
	if dc.Title == nil {
		dc.Add("title", path.Base(reading.Path))
	}
	if dc.Date == nil {
		dc.Add("date", reading.Datestamp().Format(time.RFC3339))
	}
	return dc
}

// stating adds the site's statements where a resource makes none of its own.
func (c Config) stating(dc crate.DublinCore) crate.DublinCore {
	given := func(values ...string) []string {
		return slices.DeleteFunc(values, func(value string) bool { return value == "" })
	}
	if dc.Publisher == nil {
		dc.Publisher = given(c.Publisher)
	}
	if dc.Rights == nil {
		dc.Rights = given(c.Rights, c.License)
	}
	return dc
}

func premis(url string, reading tracker.Reading, results []plugins.Result) crate.PREMIS {
	p := crate.PREMIS{
		Identifier: url, OriginalName: reading.Path, Size: reading.Size,
		Digests: []crate.Digest{{Algorithm: "SHA-256", Value: hex.EncodeToString(reading.SHA256[:])}},
	}
	for _, result := range results {
		switch e := result.Element(); {
		case result.Err != nil:
		case e == nil:
			algorithm := map[string]string{"md5": "MD5", "sha1": "SHA-1", "sha512": "SHA-512"}[result.Name]
			p.Digests = append(p.Digests, crate.Digest{Algorithm: algorithm, Value: result.Text})
		case result.Name == "pronom":
			for _, match := range e.SelectElements("match") {
				p.Formats = append(p.Formats, crate.FileFormat{
					Name: cmp.Or(textAt(match, "formatName"), textAt(match, "puid")), Version: textAt(match, "formatVersion"), PUID: textAt(match, "puid"),
					Note: "identified by " + textAt(match, "basis") + ": " + textAt(match, "evidence"),
				})
			}
		case result.Name == "exif":
			p.Applications = append(p.Applications, crate.Application{Name: cmp.Or(textAt(e, "tag[@name='Software']"), textAt(e, "tag[@name='CreatorTool']"))})
		case result.Name == "properties":
			for _, name := range slices.Compact([]string{textAt(e, "application"), textAt(e, "producer")}) {
				if name != "" {
					p.Applications = append(p.Applications, crate.Application{Name: name, Date: textAt(e, "created")})
				}
			}
		}
	}
	if p.Formats == nil {
		p.Formats = []crate.FileFormat{{Name: format.Essence(reading.ContentType), Note: "as served; not identified from the bytes"}}
	}
	return p
}

// publicHeaders drops what was meant for the probe alone.
func publicHeaders(head probe.Head) *crate.Headers {
	for _, name := range []string{"Set-Cookie", "Connection", "Keep-Alive", "Transfer-Encoding"} {
		head.Header.Del(name)
	}
	return &crate.Headers{Status: head.Status, Fields: head.Header}
}

func crateItem(url string, reading tracker.Reading, results []plugins.Result) *crate.Item {
	item := &crate.Item{
		Identifier: url, MIMEType: format.Essence(reading.ContentType), Headers: publicHeaders(reading.Head),
		Fixity: &crate.Fixity{Length: reading.Size, SHA256: reading.SHA256}, Volatile: reading.Volatile,
	}
	if reading.Unreadable { // so whoever fetches it expects nothing
		item.Headers, item.Fixity = nil, nil
	}
	for _, result := range results {
		described := crate.PluginResult{Name: result.Name, Version: result.Version, Generated: result.Generated, Text: result.Text, Markup: result.XML}
		if result.Err != nil {
			described.Error = cmp.Or(result.Err.Error(), "it failed without saying why")
		}
		item.Plugins = append(item.Plugins, described)
	}
	return item
}
