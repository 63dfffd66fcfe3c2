package browse

import (
	"maps"
	"net/http"
	"slices"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/crate"
)

// More of a metadata record is not shown.
const shownXML = 256 << 10

type capturePage struct {
	archive.Entry
	Address string
	Path    string
	Status  int
	// Original is set for a revisit. Its URL is empty if that is closed.
	Original *archive.Entry
	Fields   []archive.Field
	Header   []archive.Field
	Metadata *archive.Metadata
	Crate    *crate.Item
	Plugins  []pluginOutput
	XML      string
	// Summary has the main facts from both the server and the archive.
	Summary []archive.Field
	// Described is what the archive's own plugins have found.
	Described []pluginOutput
}

func (v *visit) capture(path string) error {
	w, err := parseWish(path)
	if err != nil {
		return err
	}
	w.Literal = true
	found, err := v.finder.Nearest(v.ctx, w.Wish)
	if err != nil {
		return v.absent(w, err)
	}
	defer found.Close()
	p := capturePage{Entry: found.Entry, Address: addressOf(found.Entry), Path: stampOf(found.Entry, found.Next), Status: found.Response.Status, Fields: found.Fields}
	if original := found.Original; !original.Is(found.Entry) {
		p.Original = &original
	}
	for _, name := range slices.Sorted(maps.Keys(found.Header)) {
		for _, value := range found.Header[name] {
			p.Header = append(p.Header, archive.Field{Name: name, Value: value})
		}
	}
	if p.Metadata, err = v.archive.Metadata(v.ctx, found.Entry); err != nil {
		return err
	} else if p.Metadata != nil {
		p.XML, p.Crate = string(p.Metadata.XML[:min(len(p.Metadata.XML), shownXML)]), p.Metadata.Crate()
	}
	if p.Crate != nil {
		p.Plugins = outputsOf(p.Crate.Plugins)
	}
	if err := v.addDescription(&p); err != nil {
		return err
	}
	p.hideClosed(v.finder.Closed)
	return render(v, http.StatusOK, "capture", p)
}

// hideClosed removes whatever names a closed URL.
func (p *capturePage) hideClosed(rules *access.Rules) {
	namesClosed := func(f archive.Field) bool { return rules.MentionedInField(f.Name, f.Value, p.URL, p.Time) }
	p.Header = slices.DeleteFunc(p.Header, namesClosed)
	p.Fields = slices.DeleteFunc(p.Fields, namesClosed)
	if p.Original != nil && rules.ClosesURL(p.Original.URL, p.Original.Time) {
		p.Original.URL = ""
		p.Fields = slices.DeleteFunc(p.Fields, func(f archive.Field) bool { return f.Name == gowarc.WarcRefersToTargetURI })
	}
	if rules.Mentioned(p.XML, p.Time) {
		p.XML = ""
	}
	p.Summary = slices.DeleteFunc(p.Summary, func(f archive.Field) bool { return rules.Mentioned(f.Value, p.Time) })
	for _, outputs := range [][]pluginOutput{p.Plugins, p.Described} {
		for i := range outputs {
			plugin := &outputs[i]
			plugin.Facts = slices.DeleteFunc(plugin.Facts, func(f archive.Field) bool { return namesClosed(f) || rules.Mentioned(f.Value, p.Time) })
			if rules.Mentioned(plugin.Text, p.Time) {
				plugin.Text = ""
			}
		}
	}
}
