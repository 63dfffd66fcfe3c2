package browse_test

import (
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/describer"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestACapturesPageShowsTheArchivesMetadata(t *testing.T) {
	const page = "<!DOCTYPE html><title>The &lt;script&gt; levee</title>"
	a := archivetest.New(t,
		archivetest.Page{URL: "http://a.test/first", Body: page},
		archivetest.Page{URL: "http://a.test/copy", Body: page},
		archivetest.Page{URL: "http://a.test/logo.png", Type: "image/png", Body: page})
	s := serve(t, a, browse.Options{})
	s.check(t, get("/capture/2005/http://a.test/copy", 200, "sheaf describe --archive", "!What it is"))

	rules, err := describer.BuiltinRules([]string{"all"})
	testkit.Must(t, err)
	files, err := a.Files(t.Context())
	testkit.Must(t, err)
	_, err = describer.Local(t.Context(), archivestore.Of(a), files, describer.Options{Rules: rules})
	testkit.Must(t, err)
	s.check(t,
		get("/capture/2005/http://a.test/copy", 200, "Hypertext Markup Language 5 (fmt/471)", "The &lt;script&gt; levee", "The archive, from the stored content",
			"<h3>sha512", "!The <script>", "!a.test/first", "!sheaf describe --archive"),
		get("/capture/2005/http://a.test/logo.png", 200, "text/html, but served as image/png", "Not well-formed: "))
}
