package chromium

import (
	"slices"
	"strings"
	"sync"
)

const (
	maxText      = 1 << 20
	maxURLs      = 20000
	maxURLLength = 8 << 10

	problemDownload = "the page started a download"
)

// A reading is what scripts/read.js finds in a document at one moment.
type reading struct {
	URL    string   `json:"url"`
	Title  string   `json:"title"`
	Text   string   `json:"text"`
	Links  []string `json:"links"`
	Embeds []string `json:"embeds"`
	// WithoutTarget are the links to a fragment that names no element. To a router they may be routes.
	WithoutTarget []string `json:"withoutTarget"`
}

// findings gathers a Result. A page is read several times, since a long list may drop what has scrolled out of view.
type findings struct {
	mu        sync.Mutex
	documents []string
	title     string
	text      string
	links     urlSet
	embeds    urlSet
	movedTo   string
	problems  []string
}

// A urlSet keeps its order.
type urlSet struct {
	list []string
	seen map[string]bool
}

func (s *urlSet) add(address string) {
	if !isWebURL(address) || len(address) > maxURLLength || len(s.list) >= maxURLs || s.seen[address] {
		return
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[address] = true
	s.list = append(s.list, address)
}

// addPage takes a reading of the top frame.
func (f *findings) addPage(r reading) {
	f.addFrame(r)
	f.mu.Lock()
	defer f.mu.Unlock()
	document, _, _ := strings.Cut(r.URL, "#")
	f.documents = append(f.documents, document)
	f.title = r.Title
	f.text = mergeText(f.text, r.Text)
}

func (f *findings) addRoutes(addresses []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, address := range addresses {
		f.links.add(address)
	}
}

// addFrame takes only the URLs, since another origin's text is not this page's.
func (f *findings) addFrame(r reading) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, link := range r.Links {
		f.links.add(withoutAnchor(link))
	}
	for _, embed := range r.Embeds {
		resource, _, _ := strings.Cut(embed, "#")
		f.embeds.add(resource)
	}
}

// mergeText returns the later text, after those lines of the earlier that it has lost.
func mergeText(earlier, later string) string {
	kept := map[string]bool{}
	for line := range strings.SplitSeq(later, "\n") {
		kept[line] = true
	}
	var merged strings.Builder
	for line := range strings.SplitSeq(earlier, "\n") {
		if line != "" && !kept[line] {
			merged.WriteString(line + "\n")
		}
	}
	merged.WriteString(later)
	text := strings.TrimSpace(merged.String())
	return strings.ToValidUTF8(text[:min(len(text), maxText)], "")
}

// withoutAnchor removes a fragment, unless it is a route. An empty route is the document itself.
func withoutAnchor(address string) string {
	document, fragment, _ := strings.Cut(address, "#")
	isRoute := strings.HasPrefix(fragment, "/") || strings.HasPrefix(fragment, "!")
	if isRoute && strings.Trim(fragment, "!/") != "" {
		return address
	}
	return document
}

func (f *findings) addLink(address string) {
	f.addFrame(reading{Links: []string{address}})
}

func (f *findings) addProblem(problem string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.problems, problem) {
		f.problems = append(f.problems, problem)
	}
}

func (f *findings) setMovedTo(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.movedTo == "" {
		f.movedTo = address
	}
}

func (f *findings) result() Result {
	f.mu.Lock()
	defer f.mu.Unlock()
	result := Result{
		Title:   f.title,
		Text:    f.text,
		Embeds:  slices.Clone(f.embeds.list),
		MovedTo: f.movedTo,
		Problem: strings.Join(f.problems, "; "),
	}
	for _, link := range f.links.list {
		document, _, isRoute := strings.Cut(link, "#")
		if isRoute && slices.Contains(f.documents, document) {
			result.Routes = append(result.Routes, link)
		} else {
			result.Links = append(result.Links, link)
		}
	}
	return result
}
