package caddymodule

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/errands"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/internal/weburl"
)

// In a state folder, beside the inventory.
const (
	baseURLFile = "base-url"
	cacheFolder = "plugin-cache"
)

// ErrNoState means that no state folder of a URL's site was found.
var ErrNoState = errors.New("no state folder of its site was found")

// ErrNoRecord means that there was nothing to forget, or to undo.
var ErrNoRecord = errors.New("no record")

// Forgetting withdraws a URL from an endpoint, whether its server runs or not.
// Archives keep what they have harvested.
type Forgetting struct {
	URL string
	// States are folders to look in, beside those under Caddy's data folder.
	States []string
	// Undo lets a withheld URL be listed again.
	Undo bool
}

// Do removes the URL's record or deletion notice, and empties the site's plugin
// cache. A URL that was still listed would come back with the next scan, so it is
// withheld until that is undone.
func (f Forgetting) Do(ctx context.Context) (withheld bool, err error) {
	u, err := weburl.Parse(f.URL)
	if err != nil {
		return false, err
	}
	usual, _ := os.ReadDir(defaultStates()) // there may be none
	dirs := slices.Clone(f.States)
	for _, dir := range usual {
		dirs = append(dirs, filepath.Join(defaultStates(), dir.Name()))
	}
	outcome := ErrNoState
	for _, dir := range dirs {
		base, err := os.ReadFile(filepath.Join(dir, baseURLFile))
		if errors.Is(err, fs.ErrPermission) {
			return false, fmt.Errorf("%w; run this as the server's user", err)
		}
		site, err := weburl.Parse(string(base))
		if err != nil {
			continue
		}
		path, isOurs := (&address{baseURL: strings.TrimSuffix(site.String(), "/")}).pathOf(u.String())
		if !isOurs {
			continue
		}
		switch was, err := forgetIn(ctx, dir, errands.Request{Path: []byte(path), Undo: f.Undo}); {
		case err != nil:
			return false, err
		case was != inventory.WasUnknown:
			withheld, outcome = withheld || was != inventory.WasDeleted && !f.Undo, nil
		case outcome != nil:
			outcome = ErrNoRecord
		}
	}
	return withheld, outcome
}

func forgetIn(ctx context.Context, dir string, request errands.Request) (inventory.Forgotten, error) {
	inv, err := inventory.Open(dir)
	if errors.Is(err, inventory.ErrInUse) {
		return errands.Ask(ctx, dir, request)
	} else if err != nil {
		return "", err
	}
	was, err := (&state{Inventory: inv, key: stateKey{dir}}).forget(ctx, request)
	return was, errors.Join(err, inv.Close())
}

// forget empties the whole cache, which knows results by their content alone and
// so cannot tell which were those of the URL's earlier versions.
func (s *state) forget(ctx context.Context, request errands.Request) (inventory.Forgotten, error) {
	if request.Undo {
		return s.Release(string(request.Path))
	}
	patience, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	s.CatchUp(patience)
	was, err := s.Forget(string(request.Path))
	if err != nil || was == inventory.WasUnknown {
		return was, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cache := s.cache.Load(); cache != nil {
		return was, cache.Clear()
	}
	return was, os.RemoveAll(filepath.Join(s.key.dir, cacheFolder))
}
