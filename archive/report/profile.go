package report

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/survey"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// Formats names the profile of a collection's files. In all but CSV it comes with its
// totals, and with the files that are invalid, unidentified or served with the wrong type.
const Formats = "formats"

// The rows of Formats for the files that have no PUID.
const (
	labelUnidentified = "(unidentified)"
	labelUndescribed  = "(not described)"
)

// A profile counts the open files of a collection. A file is a capture that survey.IsFile.
type profile struct {
	all      tally
	byFormat map[formatKey]*tally
	// closed and unreadable captures are in no other count.
	closed, unreadable int64
	// first has the beginning of each list that the report shows, which mostly spares it another pass.
	first map[string][]survey.Described
}

// A formatKey has the PUID, or else one of the labels.
type formatKey struct{ puid, label string }

type tally struct {
	name, version                                 string
	captures, bytes                               int64
	invalid, wrongType, unidentified, undescribed int64
}

func (t *tally) add(file *survey.Described) {
	count := func(counter *int64, applies bool) {
		if applies {
			*counter++
		}
	}
	t.captures++
	t.bytes += file.Size
	count(&t.invalid, failsValidation(file))
	count(&t.wrongType, hasWrongType(file))
	count(&t.unidentified, isUnidentified(file))
	count(&t.undescribed, isUndescribed(file))
}

func (p *profile) add(file *survey.Described, shown []fileList) {
	key := formatKey{puid: file.Facts.PUID}
	switch {
	case isUnidentified(file):
		key.label = labelUnidentified
	case isUndescribed(file):
		key.label = labelUndescribed
	}
	if p.byFormat[key] == nil {
		p.byFormat[key] = &tally{name: cmp.Or(key.label, file.Facts.FormatName), version: file.Facts.FormatVersion}
	}
	p.byFormat[key].add(file)
	p.all.add(file)
	for _, list := range shown {
		if list.has(file) && len(p.first[list.name]) <= pageRows {
			p.first[list.name] = append(p.first[list.name], *file)
		}
	}
}

// A fileBatch has the open files among some captures.
type fileBatch struct {
	files              []survey.Described
	closed, unreadable int64
}

func (s *source) fileBatches(ctx context.Context) iter.Seq2[fileBatch, error] {
	pages := survey.InAnyOrder(s.archive.Captures, archive.Selection{Collection: s.request.Collection})
	return survey.Batches(ctx, pages, func(ctx context.Context, batch []captures.Summary) (fileBatch, error) {
		all := slices.DeleteFunc(batch, func(c captures.Summary) bool { return !survey.IsFile(c.Entry) })
		open := slices.DeleteFunc(all, func(c captures.Summary) bool {
			closed, _ := s.rules.Closed(c.Entry.Key, c.Entry.Time)
			return closed
		})
		described, err := survey.Describe(ctx, s.archive.Captures, open)
		readable := slices.DeleteFunc(described, func(d survey.Described) bool { return d.Fault != nil })
		return fileBatch{files: readable, closed: int64(len(all) - len(open)), unreadable: int64(len(open) - len(readable))}, err
	})
}

// takeProfile goes through the collection once, however often it is called.
func (s *source) takeProfile(ctx context.Context) (*profile, error) {
	if s.profile != nil {
		return s.profile, nil
	}
	p := &profile{byFormat: map[formatKey]*tally{}, first: map[string][]survey.Described{}}
	shown := listsOfFaults()
	for batch, err := range s.fileBatches(ctx) {
		if err != nil {
			return nil, err
		}
		p.closed += batch.closed
		p.unreadable += batch.unreadable
		for i := range batch.files {
			p.add(&batch.files[i], shown)
		}
	}
	s.profile = p
	return p, nil
}

// ofProfile returns rows that are made of the profile.
func (s *source) ofProfile(rowsOf func(*profile) [][]cell) func(context.Context) rows {
	return func(ctx context.Context) rows {
		p, err := s.takeProfile(ctx)
		if err != nil {
			return listed(nil, err)
		}
		return listed(rowsOf(p), nil)
	}
}

// profileTables are those of the report Formats.
func (s *source) profileTables() []table {
	tables := []table{s.profileTotals(), s.formats()}
	for _, list := range listsOfFaults() {
		tables = append(tables, s.files(list))
	}
	return tables
}

func (s *source) profileTotals() table {
	t := ofFiles("totals", "The files in figures", "captures bytes formats invalid unidentified wrong_type not_described closed unreadable")
	t.single = true
	t.rows = s.ofProfile(func(p *profile) [][]cell {
		var formats int
		for key := range p.byFormat {
			if key.puid != "" {
				formats++
			}
		}
		return [][]cell{{
			s.leadingTo(p.all.captures, link{report: reportFiles}),
			size(p.all.bytes),
			number(formats),
			s.leadingTo(p.all.invalid, link{report: reportInvalid}),
			s.leadingTo(p.all.unidentified, link{report: reportUnidentified}),
			s.leadingTo(p.all.wrongType, link{report: reportWrongType}),
			s.leadingTo(p.all.undescribed, link{report: reportUndescribed}),
			number(p.closed),
			number(p.unreadable),
		}}
	})
	return t
}

func (s *source) formats() table {
	t := ofFiles(Formats, "A collection's files by format and version", "format version puid captures bytes percent invalid wrong_type")
	t.charted = slices.Index(t.Columns, "captures")
	t.barLabel = func(row []cell) cell { return text(description.FormatLabel(row[0].text, row[1].text)) }
	t.rows = s.ofProfile(func(p *profile) (all [][]cell) {
		largestFirst := func(a, b formatKey) int {
			return cmp.Or(
				cmp.Compare(p.byFormat[b].captures, p.byFormat[a].captures),
				cmp.Compare(p.byFormat[b].bytes, p.byFormat[a].bytes),
				cmp.Compare(a.puid+a.label, b.puid+b.label),
			)
		}
		for _, key := range slices.SortedFunc(maps.Keys(p.byFormat), largestFirst) {
			all = append(all, s.formatRow(key, p.byFormat[key], p.all.captures))
		}
		return all
	})
	return t
}

func (s *source) formatRow(key formatKey, t *tally, allCaptures int64) []cell {
	files := link{report: reportFiles, puid: key.puid}
	invalid := s.leadingTo(t.invalid, link{report: reportInvalid, puid: key.puid})
	wrongType := s.leadingTo(t.wrongType, link{report: reportWrongType, puid: key.puid})
	if key.puid == "" {
		// Without a PUID those two lists cannot be narrowed to this row.
		invalid, wrongType = number(t.invalid), number(t.wrongType)
		files.report = reportUndescribed
	}
	if key.label == labelUnidentified {
		files.report = reportUnidentified
	}
	return []cell{
		text(t.name), text(t.version), text(key.puid), s.leadingTo(t.captures, files),
		size(t.bytes), percent(t.captures, allCaptures), invalid, wrongType,
	}
}

// ofFiles begins a table that leaves out closed captures by itself, each by its own time.
func ofFiles(name, about, columns string) table {
	return table{Name: name, About: about, Columns: strings.Fields(columns), onRequest: true, ofFiles: true, namesClosed: true}
}

// undescribedAdvice returns "" unless a profile has been taken and lacks some descriptions.
func (s *source) undescribedAdvice() (fact, command string) {
	if s.profile == nil || s.profile.all.undescribed == 0 {
		return "", ""
	}
	fact = fmt.Sprintf("%d of %d captures have not been described", s.profile.all.undescribed, s.profile.all.captures)
	return fact, "sheaf describe " + s.placeOfFiles()
}

// placeOfFiles returns the flags that name the same captures in a command that the user may paste.
func (s *source) placeOfFiles() string {
	place := cmp.Or(s.request.Place, "--archive DIR")
	if s.request.Collection == "" {
		return place
	}
	return place + " --collection " + printable.ShellWord(s.request.Collection)
}
