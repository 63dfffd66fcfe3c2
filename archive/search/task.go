package search

import (
	"context"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
)

type action int

const (
	actionNone action = iota
	actionIndex
	actionIndexRendering
	actionWait
)

// A task is one entry on its way into the index.
type task struct {
	entry  archive.Entry
	action action
	// from and to are the part of its file that it stands for, unless it has waited.
	from, to    int64
	waited      bool
	fingerprint intake.Fingerprint
	problem     string
	// rendering is nil unless the entry is a rendered text.
	rendering *intake.Rendering

	// read is nil unless its content is new. Once it is closed, the rest is set.
	read chan struct{}
	err  error
	intake.Content
	sources []string
}

func (t *task) extract(ctx context.Context, extractor *extract.Extractor, targets intake.Targets) {
	defer close(t.read)
	if t.rendering != nil {
		t.extractRendering(ctx, extractor)
		return
	}
	t.Content, t.err = intake.Read(ctx, extractor, targets, t.entry)
	t.problem = t.Document.Problem
}

func (t *task) extractRendering(ctx context.Context, extractor *extract.Extractor) {
	var read intake.Rendered
	read, t.err = t.rendering.Read(ctx, extractor)
	t.Content = read.Whole
	t.sources = read.Sources
	t.problem = read.Problem
	if !read.AddsText {
		t.action = actionNone
	}
}

// capture returns the entry that a search would find.
func (t *task) capture() archive.Entry {
	if t.rendering != nil {
		return t.rendering.Capture
	}
	return t.entry
}
