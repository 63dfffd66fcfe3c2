package report

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/sheaf-archive/sheaf/archive/internal/survey"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/description"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// The lists of files, to which the counts of Formats lead.
const (
	reportFiles        = "files"
	reportInvalid      = "invalid-files"
	reportUnidentified = "unidentified"
	reportWrongType    = "wrong-type"
	reportUndescribed  = "not-described"
)

// A fileList is a report with a row for each of some files.
type fileList struct {
	name, about, columns string
	has                  func(*survey.Described) bool
}

func failsValidation(file *survey.Described) bool {
	return file.Facts.WellFormed == description.VerdictFalse || file.Facts.Valid == description.VerdictFalse
}

func hasWrongType(file *survey.Described) bool { return file.Facts.TypeMismatch }

func isUnidentified(file *survey.Described) bool {
	return file.Facts.PUID == "" && file.Facts.IsUnidentified
}

// isUndescribed also holds if only other plugins than pronom have run.
func isUndescribed(file *survey.Described) bool {
	return file.Facts.PUID == "" && !file.Facts.IsUnidentified
}

func listsOfFaults() []fileList {
	return []fileList{
		{reportInvalid, "Files that are not well-formed, or not valid", "url time puid well_formed problem", failsValidation},
		{reportUnidentified, "Files that match no signature", "url time size served detected", isUnidentified},
		{reportWrongType, "Files that were served with the wrong type", "url time served detected", hasWrongType},
	}
}

// fileTables are Formats and the lists to which it leads.
func (s *source) fileTables() []table {
	lists := append(listsOfFaults(),
		fileList{reportUndescribed, "Files whose format has not been looked for yet", "url time size served", isUndescribed},
		fileList{reportFiles, "Every file with its format, or those of one --puid", "url time size puid format version", func(*survey.Described) bool { return true }},
	)
	tables := []table{s.formats()}
	for _, list := range lists {
		tables = append(tables, s.files(list))
	}
	return tables
}

// IsOfFiles reports whether a report is [Formats] or a list to which that leads. Those are
// about a collection, or the whole archive, and not about a harvest.
func IsOfFiles(name string) bool {
	return slices.ContainsFunc((&source{}).fileTables(), func(t table) bool { return t.Name == name })
}

func (r Request) validateForFiles() error {
	switch {
	case r.PUID != "" && (!IsOfFiles(r.Name) || r.Name == Formats):
		return errors.New("--puid narrows a list of files; name one, such as files or invalid-files")
	case r.PUID != "" && !format.IsPUID(r.PUID):
		return fmt.Errorf("%q is not a PUID; write it as sheaf report formats does, like fmt/18", r.PUID)
	case r.Harvest != 0 && IsOfFiles(r.Name):
		return fmt.Errorf("the report %s is about a collection, not a harvest; give --collection, or neither for the whole archive", r.Name)
	}
	return nil
}

// ErrNoCollection means that a report on files was asked for a collection that has none.
var ErrNoCollection = errors.New("the archive has no such collection; sheaf collection lists them")

func checkCollection(ctx context.Context, a *archivestore.Archive, name string) error {
	if name == "" {
		return nil
	}
	files, err := a.Captures.Files(ctx)
	if err != nil || slices.ContainsFunc(files, func(f captures.File) bool { return f.Collection == name }) {
		return err
	}
	return ErrNoCollection
}

func (s *source) files(list fileList) table {
	t := ofFiles(list.name, list.about, list.columns)
	t.rows = func(ctx context.Context) rows {
		return func(yield func([]cell, error) bool) {
			for batch, err := range s.batchesFor(ctx, list) {
				if err != nil {
					yield(nil, err)
					return
				}
				for i := range batch.files {
					file := &batch.files[i]
					isListed := list.has(file) && (s.request.PUID == "" || s.request.PUID == file.Facts.PUID)
					if isListed && !yield(s.fileRow(file, t.Columns), nil) {
						return
					}
				}
			}
		}
	}
	return t
}

// batchesFor takes a short list from the profile, if that has been taken.
func (s *source) batchesFor(ctx context.Context, list fileList) iter.Seq2[fileBatch, error] {
	if s.profile == nil || len(s.profile.first[list.name]) > pageRows && s.request.Format != HTML {
		return s.fileBatches(ctx)
	}
	return func(yield func(fileBatch, error) bool) { yield(fileBatch{files: s.profile.first[list.name]}, nil) }
}

func (s *source) fileRow(file *survey.Described, columns []string) []cell {
	row := make([]cell, len(columns))
	for i, column := range columns {
		row[i] = s.fileCell(file, column)
	}
	return row
}

func (s *source) fileCell(file *survey.Described, column string) cell {
	switch column {
	case "url":
		c := text(file.Entry.URL)
		c.link.capture = &file.Entry
		return c
	case "time":
		return moment(file.Entry.Time)
	case "size":
		return size(file.Size)
	case "puid":
		return text(file.Facts.PUID)
	case "format":
		return text(file.Facts.FormatName)
	case "version":
		return text(file.Facts.FormatVersion)
	case "served":
		return text(file.Entry.MIME)
	case "detected":
		return text(file.Facts.DetectedMIME)
	case "well_formed":
		return text(file.Facts.WellFormed)
	default:
		return text(censor{rules: s.rules, captured: file.Entry.Time}.clean(file.Facts.Problem))
	}
}
