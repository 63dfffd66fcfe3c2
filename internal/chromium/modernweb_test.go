package chromium

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest/modernweb"
)

func TestModernSitesLoadWhatAReaderNeeds(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	address := modernweb.Serve(t, modernweb.Build(t, modernweb.CachedPackages))
	server := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = address }}
	// A click on the site's link would ask for these.
	afterClick := map[string][]string{
		"docsify":    {"/tides.md"},
		"vitepress":  {"/assets/timetable.md."},
		"vue-router": {"/assets/About-"},
	}
	for _, modern := range modernweb.Sites(t) {
		t.Run(modern.Name, func(t *testing.T) {
			t.Parallel()
			s := &site{others: server}
			wantText(t, openWell(t, Visit{URL: modern.URL, Handler: s}), modern.Text)
			s.wantAsked(t, afterClick[modern.Name]...)
			if s.count("favicon") > 0 {
				t.Errorf("the browser asked for an icon: %q", s.requests())
			}
		})
	}
}

func TestAPlayerLoadsAllItsSegments(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	built := modernweb.Build(t, modernweb.CachedPackages)
	const segments = 30
	dir := t.TempDir()
	// Five minutes are far more than a player buffers, or than there is time to play.
	output, err := exec.CommandContext(t.Context(), testkit.Program(t, "ffmpeg", "Debian's ffmpeg"), "-f", "lavfi", "-i", "testsrc=s=64x48:r=2:d=300",
		"-pix_fmt", "yuv420p", "-g", "4", "-hls_time", "10", "-hls_playlist_type", "vod", filepath.Join(dir, "film.m3u8")).CombinedOutput()
	if err != nil {
		t.Fatalf("ffmpeg: %v\n%s", err, output)
	}
	s := &site{others: http.FileServer(http.Dir(dir)), files: testkit.Files{
		"/":          `<iframe src="//player.test/player"></iframe>`,
		"/player":    `<video id=film><source src="/film.m3u8" type="application/x-mpegURL"></video><script src="/player.js"></script><script>videojs("film")</script>`,
		"/player.js": testkit.ReadFile(t, built, "sites", "videojs", "video.min.js"),
	}}
	openWell(t, Visit{Handler: s})
	for i := range segments {
		s.wantAsked(t, fmt.Sprintf("/film%d.ts", i))
	}
}
