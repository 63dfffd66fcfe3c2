// Package lists writes an inventory as a sitemap, and as ResourceSync's lists.
package lists

import (
	"encoding/hex"
	"io"
	"regexp"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
)

// The documents' paths below the endpoint.
const (
	Sitemap      = "/sitemap.xml"
	Capabilities = "/capabilitylist.xml"
	Resources    = "/resourcelist.xml"
	Changes      = "/changelist.xml"
)

// PartArgument is the name in a query that asks for one part of a long list.
const PartArgument = "part"

// Escapes may triple a path. The rest of a document's size is for the markup.
const maxPathBytes = 8 << 20

// Site is all that the lists are made from.
type Site struct {
	BaseURL, Endpoint string
	// URLOf returns the identifier of a path.
	URLOf func(path string) string
	// GiveWay is called between entries.
	GiveWay func()
}

// WriteDescription writes the source description, which only points onwards.
func (s Site) WriteDescription(w io.Writer) error {
	out := sitemap.NewWriter(w, sitemap.Head{Meta: sitemap.Meta{Capability: sitemap.Description}})
	_ = out.Add(sitemap.Entry{URL: s.Endpoint + Capabilities, Meta: &sitemap.Meta{Capability: sitemap.CapabilityList}}) // Close gives the error
	return out.Close()
}

// WriteCapabilities writes the capability list.
func (s Site) WriteCapabilities(w io.Writer) error {
	out := sitemap.NewWriter(w, sitemap.Head{Meta: sitemap.Meta{Capability: sitemap.CapabilityList}, Links: []sitemap.Link{
		{Rel: "up", URL: s.BaseURL + sitemap.WellKnown}, {Rel: "describedby", URL: s.Endpoint + "?verb=Identify"},
	}})
	_ = out.Add(sitemap.Entry{URL: s.Endpoint + Resources, Meta: &sitemap.Meta{Capability: sitemap.ResourceList}}) // Close gives the error
	_ = out.Add(sitemap.Entry{URL: s.Endpoint + Changes, Meta: &sitemap.Meta{Capability: sitemap.ChangeList}})
	return out.Close()
}

// A List is a document that is ready to be written.
type List struct {
	site      Site
	inventory *inventory.Inventory
	name      string
	head      sitemap.Head
	parts     []inventory.Part
}

// Open prepares Sitemap, Resources or Changes. Without a part, a long one is an
// index. It fails with inventory.ErrBadPosition for a part that there is not.
func (s Site) Open(inv *inventory.Inventory, name, part string) (*List, error) {
	// Before anything is read, so that no later change is stamped before it.
	now, err := inv.Now()
	if err != nil {
		return nil, err
	}
	l := &List{site: s, inventory: inv, name: name}
	if l.parts, err = l.findParts(part); err != nil {
		return nil, err
	}
	l.head.IsIndex = len(l.parts) > 1
	if name == Sitemap {
		return l, nil
	}
	l.head.Links = []sitemap.Link{{Rel: "up", URL: s.Endpoint + Capabilities}}
	var covered inventory.Part
	if part != "" {
		covered = l.parts[0]
		l.head.Links = append(l.head.Links, sitemap.Link{Rel: "index", URL: s.Endpoint + name})
	}
	if name == Resources {
		l.head.Meta = sitemap.Meta{Capability: sitemap.ResourceList, At: now}
		return l, nil
	}
	l.head.Meta, err = l.span(covered)
	l.head.Meta.Capability = sitemap.ChangeList
	return l, err
}

func (l *List) findParts(asked string) ([]inventory.Part, error) {
	switch {
	case asked != "":
		part, err := inventory.ParsePart(asked)
		if err == nil && l.name == Changes {
			err = l.inventory.CheckChangePart(part)
		}
		return []inventory.Part{part}, err
	case l.name == Changes:
		return l.inventory.ChangeParts(l.view())
	}
	return l.inventory.Parts(l.view())
}

func (l *List) view() inventory.View {
	return inventory.View{WithDeleted: l.name == Changes, MaxEntries: sitemap.MaxEntries, MaxPathBytes: maxPathBytes}
}

// span returns the times that a part of the change list covers.
func (l *List) span(part inventory.Part) (sitemap.Meta, error) {
	from, err := l.inventory.ChangesFrom(part)
	return sitemap.Meta{From: from, Until: part.Until()}, err
}

// Write streams the document.
func (l *List) Write(reply *Reply) error {
	out := sitemap.NewWriter(reply, l.head)
	if l.head.IsIndex {
		return l.writeIndex(out)
	}
	each := l.inventory.Each
	if l.name == Changes {
		each = l.inventory.EachChange
	}
	err := each(l.parts[0], l.view(), func(e inventory.Entry) error {
		l.site.GiveWay()
		if entry := l.entry(e); len(entry.URL) <= sitemap.MaxURL {
			return out.Add(entry)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.Close()
}

func (l *List) writeIndex(out *sitemap.Writer) (err error) {
	for _, part := range l.parts {
		entry := sitemap.Entry{URL: l.site.Endpoint + l.name + "?" + PartArgument + "=" + part.String(), Meta: &sitemap.Meta{At: l.head.Meta.At}}
		if l.name == Changes {
			if *entry.Meta, err = l.span(part); err != nil {
				return err
			}
		}
		_ = out.Add(entry) // Close gives the error
	}
	return out.Close()
}

// ResourceSync's schema allows fewer types than there are.
var typeInSchema = regexp.MustCompile(`^[a-z0-9+-]+/[a-z0-9+-]+$`)

func (l *List) entry(e inventory.Entry) sitemap.Entry {
	entry := sitemap.Entry{URL: l.site.URLOf(e.Path), Meta: &sitemap.Meta{}}
	if l.name == Changes {
		entry.Meta = &sitemap.Meta{Change: sitemap.Created, ChangedAt: e.Datestamp()}
		if e.Deleted {
			entry.Meta.Change = sitemap.Deleted
			return entry
		}
		if e.Revised {
			entry.Meta.Change = sitemap.Updated
		}
	}
	entry.Modified = time.Unix(e.Modified, 0)
	if l.name == Sitemap {
		return entry
	}
	if !e.Volatile && !e.Unreadable { // or no fetch need match
		entry.Meta.Hash, entry.Meta.Length = "sha-256:"+hex.EncodeToString(e.SHA256[:]), &e.Size
	}
	if essence := format.Essence(e.ContentType); typeInSchema.MatchString(essence) {
		entry.Meta.Type = essence
	}
	return entry
}
