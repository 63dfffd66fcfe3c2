package chromium

import (
	"net/http/httputil"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest/modernweb"
)

func TestModernSitesLoadWhatAReaderNeeds(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	built := modernweb.Build(t, modernweb.CachedPackages)
	address := modernweb.Serve(t, built)
	server := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = address }}
	segments, err := filepath.Glob(filepath.Join(built, "sites", "videojs", "hls", "*.ts"))
	testkit.Must(t, err)
	_ = os.Args

	for _, modern := range modernweb.Sites(t) {
		t.Run(modern.Name, func(t *testing.T) {
			s := &site{others: server}
			result := openWell(t, Visit{URL: modern.URL, Handler: s})
			wantText(t, result, modern.Text)
			t.Log(s.requests(), result.Routes, result.Links, len(segments))
		})
	}
}
