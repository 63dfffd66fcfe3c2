// Package dublincore is the dc plugin. It maps what pages and documents say about
// themselves to the fifteen elements of Dublin Core.
package dublincore

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/content/document"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/facts"
)

type element string

const (
	title       element = "title"
	creator     element = "creator"
	subject     element = "subject"
	description element = "description"
	publisher   element = "publisher"
	contributor element = "contributor"
	date        element = "date"
	kind        element = "type"
	medium      element = "format"
	identifier  element = "identifier"
	source      element = "source"
	language    element = "language"
	relation    element = "relation"
	coverage    element = "coverage"
	rights      element = "rights"
)

func elements() []element {
	return []element{title, creator, subject, description, publisher, contributor, date, kind, medium, identifier, source, language, relation, coverage, rights}
}

// A record is what one source says.
type record map[element][]string

const (
	maxValues = 50
	// More than the output has of a value.
	maxValueSize = 2 * facts.MaxValue
)

func (r record) add(e element, values ...string) {
	for _, value := range values {
		if e == "" || len(r[e]) == maxValues {
			return
		}
		if value = collapse(value); value != "" && !slices.Contains(r[e], value) {
			r[e] = append(r[e], value)
		}
	}
}

// collapse leaves one space between words, and cuts a long text.
func collapse(text string) string {
	var out []byte
	for word := range strings.FieldsSeq(text) {
		if len(out) >= maxValueSize {
			break
		}
		out = append(out, word[:min(len(word), maxValueSize)]...)
		out = append(out, ' ')
	}
	return strings.TrimSuffix(string(out), " ")
}

func (r record) addKeywords(list string) {
	for keyword := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' || c == ';' }) {
		r.add(subject, keyword)
	}
}

// Plugin gives Dublin Core elements.
type Plugin struct{}

func (Plugin) Version() string { return "2" }

func (Plugin) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	sources, err := sourcesOf(ctx, r)
	if err != nil {
		return plugins.Output{}, err
	}
	sources = append(sources, record{kind: {dcmiType(format.Essence(r.ContentType))}, medium: {format.Essence(r.ContentType)}})
	out := etree.NewElement("dublinCore")
	out.CreateAttr("xmlns:dc", "http://purl.org/dc/elements/1.1/")
	// Sources repeat each other in other words, so each element comes from one.
	for _, e := range elements() {
		if i := slices.IndexFunc(sources, func(s record) bool { return len(s[e]) > 0 }); i >= 0 {
			facts.Add(out, "dc:"+string(e), sources[i][e]...)
		}
	}
	return facts.Output(out)
}

// sourcesOf returns the most deliberate source first.
func sourcesOf(ctx context.Context, r *plugins.Resource) ([]record, error) {
	found, err := facts.Format(ctx, r)
	if err != nil {
		return nil, err
	}
	if !facts.IsPage(r, found) {
		p, err := facts.Properties(ctx, r)
		return []record{fromProperties(p)}, err
	}
	page, err := facts.Statements(ctx, r)
	if err != nil {
		return nil, err
	}
	explicit, plain, openGraph := fromStatements(page)
	return []record{explicit, plain, fromJSONLD(page.JSONLD), openGraph}, nil
}

func fromProperties(p document.Properties) record {
	r := record{}
	r.add(title, p.Title)
	r.add(creator, p.Authors...)
	r.add(subject, append([]string{p.Subject}, p.Keywords...)...)
	r.add(description, p.Description)
	r.add(date, string(cmp.Or(p.Created, p.Modified)))
	r.add(language, p.Language)
	r.add(rights, p.Rights)
	return r
}

func dcmiType(mime string) string {
	switch top, _, _ := strings.Cut(mime, "/"); {
	case top == "image":
		return "StillImage"
	case top == "audio":
		return "Sound"
	case top == "video":
		return "MovingImage"
	case strings.Contains(mime, "font") || mime == format.Wasm:
		return "Software"
	case mime == format.XLS || strings.Contains(mime, "spreadsheet"):
		return "Dataset"
	}
	return "Text"
}
