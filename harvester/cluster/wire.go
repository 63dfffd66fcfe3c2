package cluster

import (
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
)

// A wireMessage is a route.Message as the database stores it. Unfinished harvests
// of earlier releases have such messages, so its keys and kinds never change.
type wireMessage struct {
	Domain string   `json:"d"`
	Kind   wireKind `json:"k"`
	URL    string   `json:"u,omitempty"`
	// Text is an invalid seed's reason, a moved seed's old URL, or a former seed's digest.
	Text  string    `json:"t,omitempty"`
	Entry job.Entry `json:"e,omitzero"`

	Rank          frontier.Rank `json:"rank,omitempty"`
	Count         int64         `json:"n,omitempty"`
	Bytes         int64         `json:"bytes,omitempty"`
	NoFollow      bool          `json:"nofollow,omitempty"`
	ObeysNoFollow bool          `json:"refused,omitempty"`
}

type wireKind string

const (
	wireSeed         wireKind = "seed"
	wireInvalidSeed  wireKind = "rejected"
	wireSeedMoved    wireKind = "moved"
	wireLink         wireKind = "offer"
	wireEnqueue      wireKind = "queue"
	wireInboundLinks wireKind = "links"
	wireEmbedCharge  wireKind = "borrowed"
	wireFormerSeed   wireKind = "root"
	wireNationalHost wireKind = "national"
	wireFormerUsage  wireKind = "spent"
	wireMissed       wireKind = "missed"
)

// toWire leaves the Domain to its caller.
func toWire(m route.Message) wireMessage {
	switch m := m.(type) {
	case route.Seed:
		return wireMessage{Kind: wireSeed, URL: m.URL.String(), Rank: m.Rank, Entry: job.Entry{MayTryHTTP: m.IsBare, IsUrgent: m.IsUrgent}}
	case route.InvalidSeed:
		return wireMessage{Kind: wireInvalidSeed, URL: m.Line, Text: m.Reason}
	case route.SeedMoved:
		return wireMessage{Kind: wireSeedMoved, URL: m.To.String(), Text: m.From.String()}
	case *route.Link:
		return wireMessage{Kind: wireLink, URL: m.URL.String(), Entry: m.Entry, NoFollow: m.NoFollow, ObeysNoFollow: m.ObeysNoFollow}
	case route.Enqueue:
		return wireMessage{Kind: wireEnqueue, URL: m.URL.String(), Entry: m.Entry}
	case route.InboundLinks:
		return wireMessage{Kind: wireInboundLinks, URL: m.URL.String(), Count: m.Count}
	case route.EmbedCharge:
		return wireMessage{Kind: wireEmbedCharge, URL: m.Page.String(), Bytes: m.Bytes}
	case route.FormerSeed:
		return wireMessage{Kind: wireFormerSeed, URL: m.URL.String(), Text: m.FrontDigest}
	case route.NationalHost:
		return wireMessage{Kind: wireNationalHost, URL: m.URL.String()}
	case route.FormerUsage:
		return wireMessage{Kind: wireFormerUsage, Count: m.URLs, Bytes: m.Bytes}
	case route.Missed:
		return wireMessage{Kind: wireMissed, URL: m.URL.String(), Entry: m.Entry}
	}
	panic(fmt.Sprintf("a %T has no stored form", m))
}

// message never fails, since one bad message would stop its batch for good. The
// crawl logs a route.InvalidSeed as a failed URL.
func (w wireMessage) message() route.Message {
	switch w.Kind {
	case wireInvalidSeed:
		return route.InvalidSeed{Line: w.URL, Reason: w.Text}
	case wireFormerUsage:
		return route.FormerUsage{Name: w.Domain, URLs: w.Count, Bytes: w.Bytes}
	default:
	}
	m, err := w.messageAboutURL()
	if err != nil {
		return route.InvalidSeed{Line: w.URL, Reason: "a message between batches is damaged: " + err.Error()}
	}
	return m
}

func (w wireMessage) messageAboutURL() (route.Message, error) {
	u, err := url.Parse(w.URL)
	if err != nil {
		return nil, err
	}
	switch w.Kind {
	case wireSeed:
		return route.Seed{URL: u, Rank: w.Rank, IsBare: w.Entry.MayTryHTTP, IsUrgent: w.Entry.IsUrgent}, nil
	case wireSeedMoved:
		from, err := url.Parse(w.Text)
		return route.SeedMoved{From: from, To: u}, err
	case wireLink:
		via, _ := url.Parse(w.Entry.Via) // nil will do
		return &route.Link{URL: u, Entry: w.Entry, From: scope.Source{URL: via}, NoFollow: w.NoFollow, ObeysNoFollow: w.ObeysNoFollow}, nil
	case wireEnqueue:
		return route.Enqueue{URL: u, Entry: w.Entry}, nil
	case wireInboundLinks:
		return route.InboundLinks{URL: u, Count: w.Count}, nil
	case wireEmbedCharge:
		return route.EmbedCharge{Page: u, Bytes: w.Bytes}, nil
	case wireFormerSeed:
		return route.FormerSeed{URL: u, FrontDigest: w.Text}, nil
	case wireNationalHost:
		return route.NationalHost{URL: u}, nil
	case wireMissed:
		return route.Missed{URL: u, Entry: w.Entry}, nil
	default:
		return nil, fmt.Errorf("%s has the unknown kind %q", w.URL, w.Kind)
	}
}
