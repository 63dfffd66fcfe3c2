//go:build linux

package cms

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const wordPressFiles = "/usr/share/wordpress"

// WordPress is a town's site with pretty permalinks and a classic theme. The
// block theme twentytwentythree is installed too.
type WordPress struct {
	// Root is the web root.
	Root string
	PHP  *PHP

	// Posts are the 20 posts and then the 5 pages that the site begins with.
	Posts []Post
	// Draft is not published, and neither are its images.
	Draft Post
	// Unpublished holds the files in the web root that nothing published links
	// to and that must not be archived: a personal-data export, a database
	// backup, the draft's images, a copy of the configuration and a debug log.
	Unpublished testkit.Files
}

// A Post is a WordPress post or page.
type Post struct {
	ID   int    `json:"id"`
	Path string `json:"path"`
	// Text is a sentence that no other post has.
	Text string `json:"text"`
	// Images are the paths of those that it shows, in each size that it offers.
	Images []string `json:"images"`
}

// StartWordPress installs a site that will be served at url, such as
// "http://example.org:8080".
func StartWordPress(tb testing.TB, url string) *WordPress {
	tb.Helper()
	requirePackage(tb, "wordpress", wordPressFiles+"/wp-settings.php")
	for _, theme := range []string{"twentytwentyone", "twentytwentythree"} {
		requirePackage(tb, "wordpress-theme-"+theme, wordPressFiles+"/wp-content/themes/"+theme)
	}
	dir := newFolder(tb)
	database := startMariaDB(tb, dir, "wordpress")
	w := &WordPress{Root: filepath.Join(dir, "www"), PHP: startPHP(tb, dir, "wordpress-api.php")}

	testkit.Must(tb, copyTree(wordPressFiles, w.Root))
	settings := strings.NewReplacer("{url}", url, "{socket}", database)
	testkit.Files{"wp-config.php": settings.Replace(script(tb, "wordpress-config.php"))}.Write(tb, w.Root)
	testkit.Files{"wordpress-content.php": script(tb, "wordpress-content.php")}.Write(tb, dir)
	w.AddMustUsePlugin(tb, "offline.php", script(tb, "wordpress-offline.php"))

	awaitSocket(tb, database)
	w.Call(tb, "install_site")
	w.addContent(tb)
	return w
}

func (w *WordPress) addContent(tb testing.TB) {
	tb.Helper()
	var content struct {
		Posts       []Post   `json:"posts"`
		Draft       Post     `json:"draft"`
		Unpublished []string `json:"unpublished"`
	}
	w.PHP.call(tb, &content, "add_content")
	w.Posts = content.Posts
	w.Draft = content.Draft
	w.Unpublished = testkit.Files{}
	for _, path := range content.Unpublished {
		w.Unpublished[path] = testkit.ReadFile(tb, w.Root, path)
	}
}

// AddMustUsePlugin writes a plugin that WordPress loads from the next request on.
func (w *WordPress) AddMustUsePlugin(tb testing.TB, name, source string) {
	tb.Helper()
	testkit.Files{"wp-content/mu-plugins/" + name: source}.Write(tb, w.Root)
}

// Call calls one of WordPress's functions, and fails the test if that returns a
// WP_Error. The arguments travel as JSON. Like the methods below, it does not
// count among PHP.Requests.
func (w *WordPress) Call(tb testing.TB, function string, args ...any) {
	tb.Helper()
	w.PHP.call(tb, nil, function, args...)
}

// AddPost publishes a post with an image.
func (w *WordPress) AddPost(tb testing.TB, title, text string) Post {
	tb.Helper()
	var post Post
	w.PHP.call(tb, &post, "add_illustrated_post", title, text)
	return post
}

// EditPost replaces a post's content with text.
func (w *WordPress) EditPost(tb testing.TB, post Post, text string) {
	tb.Helper()
	w.Call(tb, "wp_update_post", map[string]any{"ID": post.ID, "post_content": text}, true)
}

// TrashPost moves a post to the trash.
func (w *WordPress) TrashPost(tb testing.TB, post Post) {
	tb.Helper()
	w.Call(tb, "wp_trash_post", post.ID)
}

// AddComment adds an approved comment.
func (w *WordPress) AddComment(tb testing.TB, post Post, text string) {
	tb.Helper()
	w.Call(tb, "add_approved_comment", post.ID, text)
}

// SetMenu puts a new menu at the top of every page. Its one item leads to post.
func (w *WordPress) SetMenu(tb testing.TB, label string, post Post) {
	tb.Helper()
	w.Call(tb, "set_primary_menu", label, post.ID)
}
