package browse

import (
	"maps"
	"net/http"
	"slices"

	"github.com/beevik/etree"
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
}

type pluginOutput struct {
	crate.PluginResult
	Facts []archive.Field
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
		for _, result := range p.Crate.Plugins {
			p.Plugins = append(p.Plugins, pluginOutput{result, factsIn(result.XML, nil)})
		}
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
	if !rules.Mentioned(p.XML, p.Time) {
		return
	}
	p.XML = ""
	for i := range p.Plugins {
		plugin := &p.Plugins[i]
		plugin.Facts = slices.DeleteFunc(plugin.Facts, namesClosed)
		if rules.Mentioned(plugin.Text, p.Time) {
			plugin.Text = ""
		}
	}
}

// factsIn flattens a plugin's XML, which may be nil, into names and values.
func factsIn(e *etree.Element, facts []archive.Field) []archive.Field {
	if e == nil {
		return facts
	}
	children := e.ChildElements()
	if len(children) == 0 && e.Text() != "" {
		return append(facts, archive.Field{Name: e.SelectAttrValue("name", e.Tag), Value: e.Text()})
	}
	for _, child := range children {
		facts = factsIn(child, facts)
	}
	return facts
}
