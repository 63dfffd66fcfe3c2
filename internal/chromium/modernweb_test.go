package chromium

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest/modernweb"
)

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
