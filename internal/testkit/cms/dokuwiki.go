//go:build linux

package cms

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const dokuWikiFiles = "/usr/share/dokuwiki"

// DokuWiki is a town's wiki, with data and conf inside the web root as in
// DokuWiki's own releases.
type DokuWiki struct {
	// Root is the web root.
	Root string
	PHP  *PHP

	// Pages are the public pages that the wiki begins with. The first is the
	// start page, which shows an image and links to the others.
	Pages []WikiPage
	// Protected are the pages that the ACL closes to visitors. No public page
	// links to them.
	Protected []WikiPage
}

// A WikiPage is a page of a DokuWiki.
type WikiPage struct {
	ID string `json:"id"`
	// Text is a sentence that no other page has.
	Text string `json:"text"`
}

// Path returns the page's URL, relative to the web root.
func (p WikiPage) Path() string { return "doku.php?id=" + p.ID }

// StartDokuWiki installs a wiki that will be served at url, such as
// "http://example.org:8080". settings is the source of conf/local.protected.php,
// and may be empty.
func StartDokuWiki(tb testing.TB, url, settings string) *DokuWiki {
	tb.Helper()
	requirePackage(tb, "dokuwiki", dokuWikiFiles+"/doku.php")
	dir := newFolder(tb)
	w := &DokuWiki{Root: filepath.Join(dir, "www"), PHP: startPHP(tb, dir, "dokuwiki-api.php")}

	copyDokuWiki(tb, w.Root)
	testkit.Files{
		"conf/local.php":                 strings.ReplaceAll(script(tb, "dokuwiki-config.php"), "{url}", url),
		"conf/local.protected.php":       settings,
		"conf/acl.auth.php":              "*\t@ALL\t1\n*\t@user\t8\nstaff:*\t@ALL\t0\nstaff:*\t@user\t8\n",
		"conf/users.auth.php":            "clerk:!:The clerk:clerk@example.org:admin,user\n",
		"lib/plugins/offline/action.php": script(tb, "dokuwiki-offline.php"),
	}.Write(tb, w.Root)

	var content struct {
		Public    []WikiPage `json:"public"`
		Protected []WikiPage `json:"protected"`
	}
	w.PHP.call(tb, &content, "add_content")
	w.Pages = content.Public
	w.Protected = content.Protected
	return w
}

// copyDokuWiki gathers what Debian spreads over /usr, /etc and /var.
func copyDokuWiki(tb testing.TB, root string) {
	tb.Helper()
	// The preload script points to /etc. Only root may read the testing plugin.
	testkit.Must(tb, copyTree(dokuWikiFiles, root, dokuWikiFiles+"/inc/preload.php", dokuWikiFiles+"/lib/plugins/testing"))
	// These belong to the system's own wiki.
	testkit.Must(tb, copyTree("/etc/dokuwiki", root+"/conf",
		"/etc/dokuwiki/local.php", "/etc/dokuwiki/acl.auth.php", "/etc/dokuwiki/users.auth.php"))

	for _, name := range strings.Fields("attic cache index locks log media media_attic media_meta meta pages tmp") {
		testkit.Must(tb, os.MkdirAll(filepath.Join(root, "data", name), 0o755))
	}
	// Debian's data folder is closed to ordinary users, but its .htaccess is the same as this one.
	testkit.Must(tb, copyFile(root+"/bin/.htaccess", root+"/data/.htaccess"))
}

// SeparateBeacons gives each page view's tracking pixel its own URL until the
// test ends. That is what a harvester meets at its default pace of one request a
// second. A faster one sees views share a URL, and how many do is chance.
func (w *DokuWiki) SeparateBeacons(tb testing.TB) {
	tb.Helper()
	plugin := filepath.Join(w.Root, "lib", "plugins", "beacons")
	testkit.Files{"action.php": script(tb, "dokuwiki-beacons.php")}.Write(tb, plugin)
	tb.Cleanup(func() { testkit.Must(tb, os.RemoveAll(plugin)) })
}

// Save creates or replaces a page. It does not count among PHP.Requests.
func (w *DokuWiki) Save(tb testing.TB, page WikiPage) {
	tb.Helper()
	w.PHP.call(tb, nil, "save_revision", page.ID, page.Text)
}

// Delete deletes a page.
func (w *DokuWiki) Delete(tb testing.TB, page WikiPage) {
	tb.Helper()
	w.Save(tb, WikiPage{ID: page.ID})
}
