//go:build linux

package main

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/cms"
)

// wordPressTest holds the one WordPress that the subtests share.
type wordPressTest struct {
	site      *cmsSite
	wordPress *cms.WordPress
}

// The subtests run in order, and those that change the site come last. Each
// also passes alone.
func TestWordPress(t *testing.T) {
	t.Parallel()
	site := newCMSSite(t)
	wordPress := cms.StartWordPress(t, site.url)
	site.root = wordPress.Root
	site.php = wordPress.PHP
	site.knownPage = wordPress.Posts[0].Path
	wordPress.AddMustUsePlugin(t, "wordpress-marker.php", recipe(t, "wordpress-marker.php"))
	wordPress.Call(t, "get_bloginfo") // loading the plugin creates the marker

	w := wordPressTest{site: site, wordPress: wordPress}
	t.Run("bare directive", w.bareDirective)
	t.Run("the marker saves requests and loses no change", w.markerSavesRequestsAndLosesNoChange)
	t.Run("other changes rewrite the marker", w.otherChangesRewriteTheMarker)
}

func (w wordPressTest) marker(t *testing.T) string {
	t.Helper()
	return testkit.ReadFile(t, w.site.root, "wp-content/uploads/.sheaf-marker")
}

// Crawling WordPress is slow, so these subtests share the first crawl and the first harvest.
func (w wordPressTest) bareDirective(t *testing.T) {
	// The first page views are those that fill WordPress's caches.
	markerBefore := w.marker(t)
	client := w.site.serveWith(t, "wordpress", oaiPMHBlock, "\toai_pmh")
	crawled, harvested := t.TempDir(), t.TempDir()
	client.usesBrowser = true
	client.harvest(harvested)
	_, requests := client.harvest(crawled, "--mode", "crawl")

	t.Run("visitors leave the marker alone", func(t *testing.T) {
		w.wantMarkerUnchanged(t, markerBefore, requests)
	})
	t.Run("only what is published is archived", func(t *testing.T) {
		w.wantOnlyWhatIsPublished(t, harvested)
	})
	t.Run("a repeat harvest costs no more than a crawl", func(t *testing.T) {
		client := w.site.client(t)
		client.usesBrowser = true
		client.wantNoMoreRequestsThanACrawl(harvested, crawled)
	})
	t.Run("five changes are in the next harvest", func(t *testing.T) {
		w.wantFiveChangesAtOnce(t, harvested)
	})
}

// requests are those of a crawl since the marker was read.
func (w wordPressTest) wantMarkerUnchanged(t *testing.T, before string, requests []string) {
	t.Helper()
	client := w.site.client(t)
	for _, post := range w.wordPress.Posts {
		if !slices.Contains(requests, "/"+post.Path) {
			t.Errorf("the crawl did not ask PHP for /%s", post.Path)
		}
	}
	for _, other := range []string{"?s=notice", "no-such-page/", "wp-login.php"} {
		client.get(other)
	}
	if w.marker(t) != before {
		t.Error("page views rewrote the marker")
	}
}

func (w wordPressTest) wantOnlyWhatIsPublished(t *testing.T, archive string) {
	t.Helper()
	client := w.site.client(t)
	archived := testkit.Archived(t, archive, w.site.url)
	for _, post := range w.wordPress.Posts {
		w.wantPost(t, archived, post)
	}

	secrets := []string{w.wordPress.Draft.Text, w.wordPress.Draft.Path, "wp-personal-data-exports"}
	for name, content := range w.wordPress.Unpublished {
		secrets = append(secrets, path.Base(name), content)
		// No guard hides these files: only their names are secret.
		if got := client.get(name); got.Status != http.StatusOK || got.Body != content {
			t.Errorf("/%s: status %d, want 200 and the file", name, got.Status)
		}
	}
	wantNoSecrets(t, client.everythingOffered(), secrets)
	wantNoSecrets(t, everythingArchived(t, archive), secrets)
}

func (w wordPressTest) wantPost(t *testing.T, archived testkit.Files, post cms.Post) {
	t.Helper()
	wantText(t, archived, post.Path, post.Text)
	for _, image := range post.Images {
		if archived[image] != testkit.ReadFile(t, w.site.root, image) {
			t.Errorf("/%s, which /%s shows, is missing from the archive or differs", image, post.Path)
		}
	}
}

// A siteChange is made in a CMS, and then looked for in an archive.
type siteChange struct {
	name  string
	apply func()
	check func(archived testkit.Files)
}

// fiveChanges changes the first three of posts. label makes the new texts unique.
func (w wordPressTest) fiveChanges(t *testing.T, label string, posts []cms.Post) []siteChange {
	t.Helper()
	edited, commented, trashed := posts[0], posts[1], posts[2]
	untouched := w.wordPress.Posts[0]
	var added cms.Post
	return []siteChange{{
		name:  "an edit",
		apply: func() { w.wordPress.EditPost(t, edited, label+" correction") },
		check: func(archived testkit.Files) { wantText(t, archived, edited.Path, label+" correction") },
	}, {
		name:  "a comment",
		apply: func() { w.wordPress.AddComment(t, commented, label+" objection") },
		check: func(archived testkit.Files) { wantText(t, archived, commented.Path, label+" objection") },
	}, {
		name:  "a trashed post",
		apply: func() { w.wordPress.TrashPost(t, trashed) },
		check: func(archived testkit.Files) { wantDeleted(t, archived, trashed.Path) },
	}, {
		name:  "a new post",
		apply: func() { added = w.wordPress.AddPost(t, label+" fair", label+" fair opens on Saturday.") },
		check: func(archived testkit.Files) { w.wantPost(t, archived, added) },
	}, {
		name:  "a new menu",
		apply: func() { w.wordPress.SetMenu(t, label+" menu", untouched) },
		check: func(archived testkit.Files) {
			// A menu changes every page, and no lastmod in the sitemap.
			wantText(t, archived, "", label+" menu")
			wantText(t, archived, untouched.Path, label+" menu")
		},
	}}
}

func (w wordPressTest) wantFiveChangesAtOnce(t *testing.T, archive string) {
	t.Helper()
	client := w.site.client(t)
	posts := w.wordPress.Posts[4:7]
	wantText(t, testkit.Archived(t, archive, w.site.url), posts[2].Path, posts[2].Text)

	changes := w.fiveChanges(t, "Spring", posts)
	for _, change := range changes {
		change.apply()
	}
	archived := client.pull(archive)
	for _, change := range changes {
		change.check(archived)
	}
}

// wantEachChange harvests after every change, so that none can arrive thanks to another.
func wantEachChange(t *testing.T, client cmsClient, archive string, changes []siteChange) {
	t.Helper()
	for _, change := range changes {
		t.Log("harvesting after", change.name)
		change.apply()
		change.check(client.pull(archive))
	}
}

func (w wordPressTest) markerSavesRequestsAndLosesNoChange(t *testing.T) {
	client := w.site.serve(t, "wordpress")
	archive := t.TempDir()
	posts := w.wordPress.Posts[12:15]
	wantText(t, client.pull(archive), posts[2].Path, posts[2].Text)

	client.wantNoPageRequests(archive)
	wantEachChange(t, client, archive, w.fiveChanges(t, "Autumn", posts))
	client.wantNoPageRequests(archive)
}

func (w wordPressTest) otherChangesRewriteTheMarker(t *testing.T) {
	type fields = map[string]any
	const clerkID = 1
	post := w.wordPress.Posts[1]
	testkit.Files{"wp-content/plugins/empty.php": "<?php // Plugin Name: Empty\n"}.Write(t, w.site.root)
	for _, tt := range []struct {
		name, function string
		args           []any
		want           bool
	}{
		{"the site's title", "update_option", []any{"blogname", "Another town"}, true},
		{"a widget", "update_option", []any{"widget_text", fields{"2": fields{"text": "Closed on Monday"}}}, true},
		{"a theme's setting", "set_theme_mod", []any{"background_color", "ffffff"}, true},
		{"custom CSS", "wp_update_custom_css_post", []any{"p { color: navy }"}, true},
		{"a term", "wp_insert_term", []any{"Parks", "category"}, true},
		{"a post's tags", "wp_set_post_tags", []any{post.ID, "budget"}, true},
		{"a post's metadata", "update_post_meta", []any{post.ID, "venue", "The hall"}, true},
		{"an author's name", "wp_update_user", []any{fields{"ID": clerkID, "display_name": "The town clerk"}}, true},
		{"a transient", "set_transient", []any{"weather", "rain", 60}, false},
		{"a scheduled task", "wp_schedule_single_event", []any{4_000_000_000, "tidy_up"}, false},
		{"spam", "wp_insert_comment", []any{fields{"comment_post_ID": post.ID, "comment_approved": "spam"}}, false},
		{"a plugin's own signal", "do_action", []any{"sheaf_site_changed"}, true},
		{"a plugin", "activate_plugin", []any{"empty.php"}, true},
		{"the theme", "switch_theme", []any{"twentytwentythree"}, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			before := w.marker(t)
			w.wordPress.Call(t, tt.function, tt.args...)
			if got := w.marker(t) != before; got != tt.want {
				t.Errorf("%s%v: marker rewritten is %t, want %t", tt.function, tt.args, got, tt.want)
			}
		})
	}
}

// dokuWikiTest holds the one DokuWiki that the subtests share.
type dokuWikiTest struct {
	site *cmsSite
	wiki *cms.DokuWiki
}

func TestDokuWiki(t *testing.T) {
	t.Parallel()
	site := newCMSSite(t)
	wiki := cms.StartDokuWiki(t, site.url, recipe(t, "dokuwiki.php"))
	site.root = wiki.Root
	site.php = wiki.PHP
	site.knownPage = wiki.Pages[1].Path()

	d := dokuWikiTest{site: site, wiki: wiki}
	t.Run("only public pages are archived", d.onlyPublicPagesAreArchived)
	t.Run("a repeat harvest costs no more than a crawl", d.harvestCostsNoMoreThanACrawl)
	t.Run("without the marker", d.changesArriveWithoutTheMarker)
	t.Run("with the marker", d.markerSavesRequestsAndLosesNoChange)
}

func (d dokuWikiTest) onlyPublicPagesAreArchived(t *testing.T) {
	client := d.site.serve(t, "dokuwiki")
	archive := t.TempDir()
	client.harvest(archive)

	archived := testkit.Archived(t, archive, d.site.url)
	for _, page := range d.wiki.Pages {
		wantText(t, archived, page.Path(), page.Text)
	}

	secrets := []string{d.site.url + "/data/", d.site.url + "/conf/"}
	for _, name := range []string{"data/pages/staff/salaries.txt", "data/meta/_dokuwiki.changes", "conf/acl.auth.php", "conf/users.auth.php"} {
		secrets = append(secrets, testkit.ReadFile(t, d.site.root, name))
		if got := client.get(name).Status; got != http.StatusForbidden {
			t.Errorf("/%s: status %d, want 403", name, got)
		}
	}
	for _, page := range d.wiki.Protected {
		_, name, _ := strings.Cut(page.ID, ":")
		secrets = append(secrets, name, page.Text)
	}
	wantNoSecrets(t, client.everythingOffered(), secrets)
	wantNoSecrets(t, everythingArchived(t, archive), secrets)
}

func (d dokuWikiTest) harvestCostsNoMoreThanACrawl(t *testing.T) {
	d.wiki.SeparateBeacons(t)
	client := d.site.serveWith(t, "dokuwiki", changeMarkerLine, "")
	harvested, crawled := t.TempDir(), t.TempDir()
	client.harvest(harvested)
	client.harvest(crawled, "--mode", "crawl")

	// The costs are comparable only if both cover the whole wiki.
	for _, archive := range []string{harvested, crawled} {
		archived := testkit.Archived(t, archive, d.site.url)
		for _, page := range d.wiki.Pages {
			wantText(t, archived, page.Path(), page.Text)
		}
	}
	client.wantNoMoreRequestsThanACrawl(harvested, crawled)
}

// threeChanges edits one page and deletes another. label makes the new texts unique.
func (d dokuWikiTest) threeChanges(t *testing.T, label string, edited, deleted cms.WikiPage) []siteChange {
	t.Helper()
	edited.Text = "The " + label + " correction."
	added := cms.WikiPage{ID: "events:" + label, Text: "No page links to the " + label + " fair."}
	return []siteChange{{
		name:  "an edit",
		apply: func() { d.wiki.Save(t, edited) },
		check: func(archived testkit.Files) { wantText(t, archived, edited.Path(), edited.Text) },
	}, {
		name:  "a new page",
		apply: func() { d.wiki.Save(t, added) },
		check: func(archived testkit.Files) { wantText(t, archived, added.Path(), added.Text) },
	}, {
		name:  "a deleted page",
		apply: func() { d.wiki.Delete(t, deleted) },
		check: func(archived testkit.Files) { wantDeleted(t, archived, deleted.Path()) },
	}}
}

func (d dokuWikiTest) changesArriveWithoutTheMarker(t *testing.T) {
	client := d.site.serveWith(t, "dokuwiki", changeMarkerLine, "")
	archive := t.TempDir()
	edited, deleted := d.wiki.Pages[2], d.wiki.Pages[4]
	wantText(t, client.pull(archive), deleted.Path(), deleted.Text)

	wantEachChange(t, client, archive, d.threeChanges(t, "spring", edited, deleted))
	time.Sleep(time.Second) // so that the clock in each page has moved on
	client.wantNothingNew(archive)
}

func (d dokuWikiTest) markerSavesRequestsAndLosesNoChange(t *testing.T) {
	client := d.site.serve(t, "dokuwiki")
	archive := t.TempDir()
	edited, deleted := d.wiki.Pages[3], d.wiki.Pages[6]
	wantText(t, client.pull(archive), deleted.Path(), deleted.Text)

	client.wantNoPageRequests(archive)
	wantEachChange(t, client, archive, d.threeChanges(t, "autumn", edited, deleted))
	client.wantNoPageRequests(archive)
}
