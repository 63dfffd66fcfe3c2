package papersite_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/loadtest/papersite"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

type expectation struct {
	count, size    int
	mime, exiftool string
	compressed     bool
}

// Table 1 of the paper, and what other programs call each format.
func tableOne() map[string]expectation {
	return map[string]expectation{
		".mp3":  {11, 124165, "audio/mpeg", "MP3", true},
		".png":  {51, 10016, "image/png", "PNG", true},
		".pdf":  {144, 232579, "application/pdf", "PDF", true},
		".ppt":  {50, 744652, "application/vnd.ms-powerpoint", "PPT", false},
		".txt":  {14, 7488, "text/plain", "TXT", false},
		".wmv":  {11, 58922, "video/x-ms-asf", "WMV", true},
		".html": {493, 2511, "text/html", "HTML", false},
		".jpeg": {51, 6052, "image/jpeg", "JPEG", true},
		".doc":  {47, 32789, "application/msword", "DOC", false},
		".svg":  {14, 24374, "image/svg+xml", "SVG", false},
		".gif":  {198, 6044, "image/gif", "GIF", true},
	}
}

func write(t *testing.T, o papersite.Options) (dir string, files testkit.Files) {
	t.Helper()
	testkit.Slow(t)
	dir = t.TempDir()
	totals, err := papersite.Write(t.Context(), dir, o)
	testkit.Must(t, err)
	if files = testkit.ReadFiles(t, dir); totals.Files != len(files) {
		t.Errorf("%+v reported, and %d files written", totals, len(files))
	}
	return dir, files
}

func wantNear(t *testing.T, what string, got, want int) {
	t.Helper()
	if math.Abs(float64(got)/float64(want)-1) > 0.05 {
		t.Errorf("%s: %d bytes, want within 5%% of %d", what, got, want)
	}
}

func wantUniqueAndLinked(t *testing.T, files testkit.Files) {
	t.Helper()
	digests := map[[sha256.Size]byte]bool{}
	for _, content := range files {
		digests[sha256.Sum256([]byte(content))] = true
	}
	reached := map[string]bool{"index.html": true}
	for queue := []string{"index.html"}; len(queue) > 0; queue = queue[1:] {
		content, exists := files[queue[0]]
		if !exists {
			t.Errorf("a link leads to the missing %s", queue[0])
		}
		page := links.Document{URL: &url.URL{Scheme: "http", Host: "a.test", Path: "/" + queue[0]}, Body: strings.NewReader(content),
			Header: http.Header{"Content-Type": {tableOne()[path.Ext(queue[0])].mime}}}
		for _, link := range links.Extract(page).Links {
			if name := link.URL.Path[1:]; !reached[name] {
				queue, reached[name] = append(queue, name), true
			}
		}
	}
	if len(digests) != len(files) || len(reached) != len(files) {
		t.Errorf("of %d files, %d are different and %d can be reached", len(files), len(digests), len(reached))
	}
}

func TestTheSiteOfTableOne(t *testing.T) {
	dir, files := write(t, papersite.Options{Seed: 1})
	names := slices.Sorted(maps.Keys(files))

	t.Run("numbers and sizes", func(t *testing.T) { wantNumbersAndSizes(t, files) })
	t.Run("unique and linked", func(t *testing.T) { wantUniqueAndLinked(t, files) })
	t.Run("incompressible", func(t *testing.T) {
		var zipped bytes.Buffer
		z := gzip.NewWriter(nil)
		for _, name := range names {
			if !tableOne()[path.Ext(name)].compressed {
				continue
			}
			zipped.Reset()
			z.Reset(&zipped)
			_, _ = z.Write([]byte(files[name]))
			// Only a format's own tables and padding can shrink.
			if testkit.Must(t, z.Close()); float64(zipped.Len()) < 0.99*float64(len(files[name])) {
				t.Errorf("gzip shrinks %s from %d to %d bytes", name, len(files[name]), zipped.Len())
			}
		}
	})
	t.Run("file", func(t *testing.T) {
		said := output(t, dir, testkit.Program(t, "file", "Debian's file"), append([]string{"--brief", "--mime-type"}, names...)...)
		for i, name := range names {
			if got, want := strings.Fields(said)[i], tableOne()[path.Ext(name)].mime; got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
	})
	t.Run("exiftool", func(t *testing.T) {
		var said []struct{ SourceFile, FileType, Warning, Error string }
		exiftool := testkit.Program(t, "exiftool", "Debian's libimage-exiftool-perl")
		testkit.Must(t, json.Unmarshal([]byte(output(t, dir, exiftool, append([]string{"-json", "-FileType", "-Warning", "-Error"}, names...)...)), &said))
		for i, name := range names {
			if said[i].FileType != tableOne()[path.Ext(name)].exiftool || said[i].Warning+said[i].Error != "" {
				t.Errorf("%+v", said[i])
			}
		}
	})
	t.Run("plugins", func(t *testing.T) { wantValidAndDescribed(t, files) })
	t.Run("seeded and scaled", func(t *testing.T) {
		_, same := write(t, papersite.Options{Seed: 1})
		_, other := write(t, papersite.Options{Seed: 2, Scale: 2})
		if !maps.Equal(same, files) || len(other) != 2*1084 || other["banner1.gif"] == files["banner1.gif"] {
			t.Errorf("the same seed differs in %d files, and another at scale 2 has %d", len(same.Diff(files)), len(other))
		}
		wantUniqueAndLinked(t, other)
	})
}

func output(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	said, err := cmd.Output()
	testkit.Must(t, err)
	return string(said)
}

func TestAFolderInUseIsLeftAlone(t *testing.T) {
	dir := testkit.Files{"index.html": "mine"}.Write(t, t.TempDir())
	if _, err := papersite.Write(t.Context(), dir, papersite.Options{}); err == nil || testkit.ReadFile(t, dir, "index.html") != "mine" {
		t.Errorf("got %v", err)
	}
}

func wantNumbersAndSizes(t *testing.T, files testkit.Files) {
	t.Helper()
	counts, sizes, inFolder, total := map[string]int{}, map[string]int{}, map[string]int{}, 0
	for name, content := range files {
		counts[path.Ext(name)]++
		inFolder[path.Dir(name)+path.Ext(name)]++
		sizes[path.Ext(name)], total = sizes[path.Ext(name)]+len(content), total+len(content)
	}
	for extension, want := range tableOne() {
		if wantNear(t, extension, sizes[extension]/want.count, want.size); counts[extension] != want.count {
			t.Errorf("%d files of %s, want %d", counts[extension], extension, want.count)
		}
	}
	wantNear(t, "the site", total, 77_979_284)
	for i := range 48 {
		group := fmt.Sprint("group", i/4+1)
		folder := fmt.Sprint(group, "/dir", i%4+1)
		if inFolder[group+".html"] != 1 || inFolder[group+".pdf"] < 3 || inFolder[folder+".html"] != 10 || inFolder[folder+".gif"] < 3 || inFolder[folder+".pdf"] > 1 {
			t.Errorf("%s or its group is not as in Table 1", folder)
		}
	}
}

func wantValidAndDescribed(t *testing.T, files testkit.Files) {
	t.Helper()
	rules, err := builtin.Rules(builtin.Options{}, "all")
	testkit.Must(t, err)
	runner := plugins.Runner{Rules: rules, Budget: plugins.NewBudget()}
	for name, content := range files {
		described, err := runner.Describe(t.Context(), plugins.Resource{
			Content: strings.NewReader(content), Size: int64(len(content)), ContentType: tableOne()[path.Ext(name)].mime, Extension: path.Ext(name),
		})
		testkit.Must(t, err)
		for _, r := range described {
			if r.Err != nil || r.Name == "validate" && r.Element().FindElement("valid[text()='true']") == nil || r.Name == "properties" && r.Element().FindElement("title") == nil {
				t.Errorf("%s of %s: %v", r.Name, name, r.Err)
			}
		}
	}
}
