package lists

import (
	"bytes"
	"io"
	"net/http"

	"github.com/sheaf-archive/sheaf/internal/web/keepalive"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
)

// A Reply takes one List, and keeps its client waiting until that is ready.
type Reply struct {
	out       http.ResponseWriter
	keepAlive *keepalive.Timer
	// hasDeclaration says that the document's first line has gone ahead.
	hasDeclaration, hasDocument bool
}

// NewReply returns a Reply, which must be closed.
func NewReply(w http.ResponseWriter) *Reply {
	r := &Reply{out: w}
	r.keepAlive = keepalive.Start(r.beat)
	return r
}

// Close leaves the ResponseWriter alone from now on.
func (r *Reply) Close() { r.keepAlive.Stop() }

// Waiting runs the work that comes before the document.
func (r *Reply) Waiting(work func()) { r.keepAlive.Waiting(work) }

// Begun reports whether it is too late for another status.
func (r *Reply) Begun() bool { return r.hasDeclaration || r.hasDocument }

func (r *Reply) beat() {
	space := "\n"
	if !r.hasDeclaration {
		r.hasDeclaration = true
		space = sitemap.Declaration + keepalive.Padding
	}
	_, _ = io.WriteString(r.out, space) // a lost client shows at the next write
	_ = http.NewResponseController(r.out).Flush()
}

func (r *Reply) Write(p []byte) (int, error) {
	rest := p
	if r.hasDeclaration && !r.hasDocument {
		rest = bytes.TrimPrefix(p, []byte(sitemap.Declaration))
	}
	r.hasDocument = true
	n, err := r.out.Write(rest)
	return n + len(p) - len(rest), err
}
