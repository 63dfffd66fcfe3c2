package tracker

import (
	"context"
	"io"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
)

// publishAliases publishes the file behind a path such as /docs/ or /about, and
// reports whether the lists then have the path as its folder's index file.
// Unless its caller must know that, a file that is listed already costs no probe.
func (s *scan) publishAliases(ctx context.Context, path string, publication inventory.Publication, mustKnow bool) (isIndex bool, err error) {
	if s.f.Listing == SitemapsOnly {
		return false, nil
	}
	for _, alias := range sitepath.AliasesAt(path) {
		isBehind, err := s.publishAlias(ctx, alias, publication, mustKnow)
		if isBehind || err != nil {
			return isBehind && alias.IsIndex && alias.Path == path, err
		}
	}
	return false, nil
}

func (s *scan) publishAlias(ctx context.Context, alias sitepath.Alias, publication inventory.Publication, mustKnow bool) (isBehind bool, err error) {
	file, err := s.f.admit(ctx, alias.File)
	if err != nil {
		return false, nil //nolint:nilerr // it is no candidate
	}
	known, err := s.f.inventory.Get(alias.File)
	if err != nil || !mustKnow && known.Live() && s.f.lists(known) && known.Publication != inventory.Unpublished {
		return false, err
	}
	relation, err := s.f.relate(ctx, alias, file)
	switch {
	case endsScan(err):
		return false, err
	case err != nil:
		s.noteUnclear(alias.File, err)
		return false, ctx.Err()
	case relation == onlyByAlias:
		return false, s.f.inventory.AddPage(alias.Path)
	case relation == sameAnswer:
		return true, s.publish(ctx, alias.File, publication, true)
	}
	return false, nil
}

// A relation is what an alias has to do with its file.
type relation int

const (
	unrelated relation = iota
	sameAnswer
	// onlyByAlias is for a site on which /about.html redirects to /about.
	onlyByAlias
)

// relate asks the site for both. A page of a CMS may have a stray file of the
// same name beside it, which the links to that page do not publish.
func (f *follower) relate(ctx context.Context, alias sitepath.Alias, file docroot.File) (relation, error) {
	atAlias, err := f.digestOf(ctx, alias.Path)
	if err != nil {
		return unrelated, err
	}
	atFile, err := f.digestOf(ctx, alias.File)
	switch {
	case err != nil:
		return unrelated, err
	case atAlias == nil && atFile == nil:
		return unrelated, f.witnesses.confirmFiles(ctx, nil)
	case atAlias == nil:
		return unrelated, nil
	case atFile == nil:
		own, err := f.digestFile(alias.File, docroot.SignatureOf(file.Info))
		if err != nil || own != *atAlias {
			return unrelated, err
		}
		return onlyByAlias, nil
	case *atAlias == *atFile:
		return sameAnswer, nil
	}
	// A file with a nonce in it never matches.
	again, err := f.digestOf(ctx, alias.File)
	if err != nil || again == nil || *again == *atFile {
		return unrelated, err
	}
	return sameAnswer, nil
}

// digestOf returns nil unless the site answers 200.
func (f *follower) digestOf(ctx context.Context, path string) (*digest, error) {
	body := newDigester(nil, maxGrowth)
	head, err := f.site.Ask(ctx, path, nil, func(probe.Head) io.Writer { return body })
	if public, err := isPublic(head, body.errOr(err)); !public {
		return nil, err
	}
	return new(body.sum()), nil
}
