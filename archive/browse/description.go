package browse

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
)

// A pluginOutput is a result with its XML flattened into names and values.
type pluginOutput struct {
	crate.PluginResult
	Facts []archive.Field
}

func outputsOf(results []crate.PluginResult) []pluginOutput {
	outputs := make([]pluginOutput, len(results))
	for i, result := range results {
		outputs[i] = pluginOutput{result, factsIn(result.XML, nil)}
	}
	return outputs
}

// factsIn takes nil for a result that is text.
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

// addDescription gives the page its summary, and the archive's own results.
func (v *visit) addDescription(p *capturePage) error {
	reader := archivestore.Of(v.archive).Captures
	described, err := reader.Described(v.ctx, []archive.Entry{p.Entry})
	if err != nil {
		return err
	}
	p.Summary = summaryOf(described[0].Facts(), described[0].Subject.MIME)
	if described[0].Archive == nil {
		return nil
	}
	item, err := reader.ReadDescription(described[0].Archive)
	if errors.Is(err, captures.ErrDamaged) {
		return nil // the capture itself is sound, and the summary comes from the index
	}
	p.Described = outputsOf(item.Plugins)
	return err
}

// summaryOf leaves out what is not known.
func summaryOf(f description.Facts, servedType string) []archive.Field {
	fields := []archive.Field{
		{Name: "Format", Value: formatOf(f)},
		{Name: "Type", Value: typeOf(f, servedType)},
		{Name: "Validation", Value: verdictOf(f)},
		{Name: "Title", Value: f.Title},
		{Name: "Author", Value: f.Author},
		{Name: "Created", Value: f.Created},
		{Name: "Language", Value: f.Language},
		{Name: "Codecs", Value: strings.ReplaceAll(f.Codecs, ",", ", ")},
	}
	add := func(name, value string) { fields = append(fields, archive.Field{Name: name, Value: value}) }
	if f.Pages > 0 {
		add("Pages", strconv.FormatInt(f.Pages, 10))
	}
	if f.Width > 0 && f.Height > 0 {
		add("Dimensions", fmt.Sprintf("%d × %d", f.Width, f.Height))
	}
	if f.DurationSeconds > 0 {
		add("Duration", time.Duration(f.DurationSeconds*float64(time.Second)).Round(time.Millisecond).String())
	}
	if f.Latitude != nil && f.Longitude != nil {
		add("Latitude and longitude", fmt.Sprintf("%.5f, %.5f", *f.Latitude, *f.Longitude))
	}
	return slices.DeleteFunc(fields, func(field archive.Field) bool { return field.Value == "" })
}

func formatOf(f description.Facts) string {
	switch {
	case f.IsUnidentified:
		return "Not identified"
	case f.PUID == "":
		return ""
	}
	return fmt.Sprintf("%s (%s)", description.FormatLabel(f.FormatName, f.FormatVersion), f.PUID)
}

func typeOf(f description.Facts, servedType string) string {
	if f.TypeMismatch {
		return f.DetectedMIME + ", but served as " + servedType
	}
	return f.DetectedMIME
}

func verdictOf(f description.Facts) string {
	var verdict string
	switch {
	case f.WellFormed == description.VerdictUnknown:
		return ""
	case f.WellFormed == description.VerdictFalse:
		verdict = "Not well-formed"
	case f.Valid == description.VerdictFalse:
		verdict = "Well-formed, but not valid"
	case f.Valid == description.VerdictTrue:
		verdict = "Well-formed and valid"
	default:
		verdict = "Well-formed"
	}
	if f.Problem != "" {
		verdict += ": " + f.Problem
	}
	return verdict
}
