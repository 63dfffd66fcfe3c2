package modernweb

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// Packages says where a build gets npm's packages.
type Packages int

const (
	// CachedPackages keeps the build off the network.
	CachedPackages Packages = iota
	// FetchedPackages lets npm use its registry.
	FetchedPackages
)

// Build returns a folder of the user's cache that holds the sites. It builds
// them only if their sources have changed.
func Build(tb testing.TB, packages Packages) string {
	tb.Helper()
	source := sources(tb)
	cache, err := os.UserCacheDir()
	testkit.Must(tb, err)
	cache = filepath.Join(cache, "sheaf-ci")
	dir := filepath.Join(cache, "modern-web-"+digest(testkit.ReadFiles(tb, source)))
	if exists(dir) {
		return dir
	}

	testkit.Program(tb, "npm", "Node.js 20")
	testkit.Program(tb, "ffmpeg", "Debian's ffmpeg")
	testkit.Program(tb, "mkdocs", "Debian's mkdocs and mkdocs-material")
	// Only a finished build gets the folder's name.
	testkit.Must(tb, os.MkdirAll(cache, 0o755))
	unfinished, err := os.MkdirTemp(cache, "unfinished-")
	testkit.Must(tb, err)
	defer os.RemoveAll(unfinished)

	build := exec.CommandContext(tb.Context(), filepath.Join(source, "build"), unfinished)
	if packages == CachedPackages {
		build.Env = append(os.Environ(), "npm_config_offline=true", "npm_config_update_notifier=false")
	}
	output, err := build.CombinedOutput()
	if err != nil && packages == CachedPackages {
		const advice = "go test ./archive/browse -run TestModernSitesBuild -fetch-packages"
		testkit.SkipOrFail(tb, fmt.Sprintf("the sites do not build offline; run %s\n%s", advice, output))
	}
	if err != nil {
		tb.Fatalf("building the sites: %v\n%s", err, output)
	}
	// Another checkout's test may have finished first.
	if err := os.Rename(unfinished, dir); !exists(dir) {
		tb.Fatal(err)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func digest(files testkit.Files) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(hash, "%q %q\n", name, files[name])
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
