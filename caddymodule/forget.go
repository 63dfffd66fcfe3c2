package caddymodule

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/errands"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// In a state folder, beside the inventory.
const (
	baseURLFile = "base-url"
	cacheFolder = "plugin-cache"
)

// ErrNoState means that no state folder of a URL's site was found.
var ErrNoState = errors.New("no state folder was found for its site")

// ErrNoRecord means that there was nothing to forget, or to undo.
var ErrNoRecord = errors.New("no record")

// Forgetting withdraws a URL from an endpoint, whether its server runs or not.
// Archives keep what they have harvested.
type Forgetting struct {
	// URL may have a * in its path. It may also be a glob as for exclude, if only one site is in question.
	URL string
	// States are folders to look in, beside those under Caddy's data folder. For a
	// glob with no site before it, they are the only ones.
	States []string
	// Undo lets a withheld URL be listed again.
	Undo bool
}

// Forgotten counts what a [Forgetting] has removed or, with Undo, released.
type Forgotten struct {
	// Deletions were in the lists only as such.
	Deletions int
	// Withheld URLs were still listed, and stay out of the lists until that is undone.
	Withheld int
}

// Check explains what is wrong with the URL or the glob, if anything.
func (f Forgetting) Check() error {
	if f.isBareGlob() {
		return docroot.ValidateGlob(f.URL)
	}
	_, err := weburl.Parse(f.URL)
	return err
}

func (f Forgetting) isBareGlob() bool {
	return !strings.Contains(f.URL, "://") && (strings.HasPrefix(f.URL, "/") || strings.ContainsAny(f.URL, "*?[{"))
}

// Apply removes the records and deletion notices, and empties the site's plugin
// cache. A URL that was still listed would come back with the next scan, so it is
// withheld until that is undone.
func (f Forgetting) Apply(ctx context.Context) (total Forgotten, err error) {
	errandsByState, err := f.errands()
	if err != nil {
		return total, err
	}
	for dir, request := range errandsByState {
		done, err := forgetIn(ctx, dir, request)
		if err != nil {
			return total, err
		}
		total.Deletions += done.Deletions
		total.Withheld += done.Withheld
	}
	if total == (Forgotten{}) {
		return total, ErrNoRecord
	}
	return total, nil
}

// errands returns what to ask of each state folder that is in question.
func (f Forgetting) errands() (map[string]errands.Request, error) {
	if err := f.Check(); err != nil {
		return nil, err
	}
	requests, sites := map[string]errands.Request{}, map[string]bool{}
	for _, dir := range f.stateFolders() {
		base, err := os.ReadFile(filepath.Join(dir, baseURLFile))
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w; run this as the server's user", err)
		}
		site, err := weburl.Parse(string(base))
		if err != nil {
			continue
		}
		if request, isOurs := f.requestFor(site); isOurs {
			requests[dir], sites[site.String()] = request, true
		}
	}
	switch {
	case len(requests) == 0:
		return nil, ErrNoState
	case len(sites) > 1 && f.isBareGlob():
		names := slices.Sorted(maps.Keys(sites))
		return nil, fmt.Errorf("it could apply to any of the sites %s; start it with a site's address, like %sstaff/**, or give --state", strings.Join(names, ", "), names[0])
	}
	return requests, nil
}

func (f Forgetting) stateFolders() []string {
	dirs := slices.Clone(f.States)
	if len(dirs) > 0 && f.isBareGlob() {
		return dirs
	}
	usual, _ := os.ReadDir(defaultStates()) // there may be none
	for _, dir := range usual {
		dirs = append(dirs, filepath.Join(defaultStates(), dir.Name()))
	}
	return dirs
}

func (f Forgetting) requestFor(site *url.URL) (_ errands.Request, isOurs bool) {
	request := errands.Request{Undo: f.Undo}
	if f.isBareGlob() {
		request.Glob = f.URL
		return request, true
	}
	u, _ := weburl.Parse(f.URL) // it has been checked
	path, isOurs := (&address{baseURL: strings.TrimSuffix(site.String(), "/")}).pathOf(u.String())
	request.Path = []byte(path)
	if glob := sitepath.Target(path); strings.ContainsAny(glob.Path, "*[{") && glob.RawQuery == "" && docroot.ValidateGlob(glob.Path) == nil {
		request.Glob = glob.Path
	}
	return request, isOurs
}

func forgetIn(ctx context.Context, dir string, request errands.Request) (inventory.Forgotten, error) {
	opened, err := tracker.Open(dir)
	if errors.Is(err, inventory.ErrInUse) {
		return errands.Ask(ctx, dir, request)
	}
	if err != nil {
		return inventory.Forgotten{}, err
	}
	done, err := (&state{tracker: opened, key: stateKey{dir}}).forget(ctx, request)
	return done, errors.Join(err, opened.Close())
}

// forget empties the whole cache, which knows results by their content alone and
// so cannot tell which were those of the URL's earlier versions.
func (s *state) forget(ctx context.Context, request errands.Request) (inventory.Forgotten, error) {
	names := tracker.Names{Path: string(request.Path), Glob: request.Glob}
	if request.Undo {
		return s.tracker.Release(names)
	}
	patience, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	s.tracker.CatchUp(patience)
	done, err := s.tracker.Forget(names)
	if err != nil || done == (inventory.Forgotten{}) {
		return done, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cache := s.cache.Load(); cache != nil {
		return done, cache.Clear()
	}
	return done, os.RemoveAll(filepath.Join(s.key.dir, cacheFolder))
}
