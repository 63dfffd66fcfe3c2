//go:build linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func summaryIn(t *testing.T, output string) (summary harvester.Summary) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(output), &summary))
	return summary
}

func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func TestAfterARestoreTheNextHarvestMakesTheArchiveEqualToTheSite(t *testing.T) {
	for name, tt := range map[string]struct {
		backUp, restore string
		// Other clients can be told only if files were copied.
		tellsEveryone bool
	}{
		"copied back":           {"cp -a live backup", "rm -r live && cp -a backup live", true},
		"copied over the files": {"cp -a live backup", "rm live/site/* && cp -a backup/. live", true},
		"only the database":     {"cp -a live backup", "rm live/site/* && cp -a backup/site live && cp backup/state/inventory.db live/state", true},
		// The very same files come back, as from a snapshot of the disk.
		"a snapshot": {"mkdir backup && cp -a live/site backup && cp -al live/state backup && cp --remove-destination live/state/inventory.db backup/state", "rm -r live && mv backup live", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			yesterday := testkit.Files{"edited.txt": "old", "deleted.txt": "there", "same.txt": "same"}
			dir, archive, address := t.TempDir(), t.TempDir(), testkit.FreeAddress(t)
			site := yesterday.Write(t, dir+"/live/site")
			shell := func(script string) {
				cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
				cmd.Dir = dir
				succeed(t, cmd)
			}
			visit := func(seeds ...string) (stateID string) {
				nextSecond()
				s := serveFolder(t, site, "--state", dir+"/live/state", "--listen", address, "--plugins", "none")
				defer s.stop()
				for _, seed := range seeds {
					succeed(t, command(t, "harvest", s.url+seed, "--archive", archive+seed, "--delay", "0", "--mode", "oai", "--connect-to", "*="+address))
				}
				return regexp.MustCompile(`[\w-]+</stateId>`).FindString(testkit.Get(t, s.url+"/oai?verb=Identify").Body)
			}
			seeds := []string{"/oai"}
			if tt.tellsEveryone {
				seeds = append(seeds, "/.well-known/resourcesync")
			}
			first := visit(seeds...)
			shell(tt.backUp)
			testkit.Files{"edited.txt": "new", "added.txt": "new"}.Write(t, site)
			testkit.Must(t, os.Remove(site+"/deleted.txt"))
			if visit(seeds...) != first {
				t.Error("a plain restart changed the state's id")
			}
			shell(tt.restore)
			if changed := visit(seeds...) != first; !changed && tt.tellsEveryone {
				t.Error("the restored state kept its id")
			}
			for _, seed := range seeds {
				wantArchived(t, archive+seed, "http://"+address, yesterday)
			}
		})
	}
}

func TestAnUpgradeWithdrawsUnpublishedNamesAndTheArchiveKeepsThem(t *testing.T) {
	t.Parallel()
	dir := thaw(t)
	testkit.Files{"index.html": linksTo("minutes.txt")}.Write(t, dir+"/site")
	s, harvest := serveTown(t, dir, "--list", "linked")
	for _, path := range []string{"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc", "/oai/changelist.xml", "/oai/status"} {
		if got := testkit.Get(t, s.url+path).Body; !strings.Contains(got, "minutes.txt") || strings.Contains(got, "map.txt") || strings.Contains(got, "draft.txt") {
			t.Errorf("%s: want only the file that is linked:\n%s", path, got)
		}
	}
	wantPage(t, s.url+"/oai?verb=Identify", 200, ">E44XN2CJU54DHFPAGLUHILCLG5<")
	pull := summaryIn(t, succeed(t, command(t, append(harvest, "--archive", dir+"/archive", "--collection", "pulled", "--mode", "oai", "--json")...)))
	if pull.Changed != 1 || pull.New+pull.Deleted > 0 || testkit.Archived(t, dir+"/archive", town)["map.txt"] == "" {
		t.Errorf("want the home page changed, and the map still archived: %+v", pull)
	}
}

func TestAWithdrawnFileIsNeitherDeletedNorTakenForUnchanged(t *testing.T) {
	for name, flags := range map[string][]string{"an incremental harvest": nil, "a full one": {"--full"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := testkit.Files{"index.html": "home", "sitemap.xml": "<urlset/>", "unlinked.txt": "x"}
			root, state, archive, address := files.Write(t, t.TempDir()), t.TempDir(), t.TempDir(), testkit.FreeAddress(t)
			nextSecond()
			s := serveFolder(t, root, "--state", state, "--listen", address)
			harvestInto(t, s.url, archive)
			s.stop()

			s = serveFolder(t, root, "--state", state, "--listen", address, "--list", "linked")
			files["sitemap.xml"] = "<urlset></urlset>"
			testkit.Files{"sitemap.xml": files["sitemap.xml"]}.Write(t, root)
			if summary := harvestInto(t, s.url, archive, append(flags, "--mode", "auto")...); summary.Deleted != 0 || summary.Changed != 1 {
				t.Errorf("want the sitemap crawled, and no deletion: %+v", summary)
			}
			archived := testkit.Archived(t, archive, s.url)
			if archived["unlinked.txt"] != "x" || archived["sitemap.xml"] != files["sitemap.xml"] {
				t.Errorf("the archive has %q", archived)
			}
		})
	}
}
