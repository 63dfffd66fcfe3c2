package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func todaysFormats(tb testing.TB) testkit.Files {
	tb.Helper()
	return testkit.ReadFiles(tb, filepath.Join(testkit.Root(tb), "plugins/builtin/testdata/formats"))
}

// summariseDescriptions gives a line for each file of describe --json.
func summariseDescriptions(t *testing.T, dir, output string, values ...string) (lines []string) {
	t.Helper()
	for line := range strings.Lines(output) {
		var d struct {
			File, Error string
			Results     []struct {
				Text, Error string
				Values      map[string][]string
			}
		}
		testkit.Must(t, json.Unmarshal([]byte(line), &d))
		words := []string{d.File, d.Error}
		for _, r := range d.Results {
			words = append(words, r.Text, r.Error)
			for _, name := range values {
				words = append(words, r.Values[name]...)
			}
		}
		lines = append(lines, strings.ReplaceAll(strings.Join(strings.Fields(strings.Join(words, " ")), " "), dir+"/", ""))
	}
	return lines
}

func TestDescribeTakesFilesAndFoldersAndGoesOnAfterAFailure(t *testing.T) {
	t.Parallel()
	film := todaysFormats(t)["film.mp4"]
	dir := testkit.Files{"a.json": `{"a": [1,2`, "site/cut.mp4": film[:2000], "site/deep/film": film, "site/empty.doc": ""}.Write(t, t.TempDir())
	testkit.Must(t, os.Symlink("..", dir+"/site/deep/loop"))
	r := finish(t, command(t, "describe", dir+"/a.json", dir+"/absent", dir+"/site", "--plugins", "pronom,validate", "--json"))
	got := summariseDescriptions(t, dir, r.stdout, "match/puid", "wellFormed")
	want := []string{"a.json fmt/817 false", "absent stat absent: no such file or directory", "site/cut.mp4 fmt/199 false", "site/deep/film fmt/199 true", "site/empty.doc"}
	if !slices.Equal(got, want) || r.status != 1 || !strings.Contains(r.stderr, "1 of 5 could not be read") {
		t.Errorf("got %q with status %d and %q, want %q", got, r.status, r.stderr, want)
	}
}

func TestDescribeRunsThePluginsOfACaddyfile(t *testing.T) {
	t.Parallel()
	const site = " {\nhandle {\noai_pmh {\nplugin sha256\nplugin shout {\ncommand tr a-z A-Z\ntypes text/*\n}\n}\n}\n}\n"
	dir := testkit.Files{"a.html": "abc", "Caddyfile": "http://a.example" + site + "http://b.example" + site}.Write(t, t.TempDir())
	for names, want := range map[string]string{"all": "a.html ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad ABC", "shout": "a.html ABC"} {
		out := succeed(t, command(t, "describe", dir+"/a.html", "--config", dir+"/Caddyfile", "--json", "--plugins", names))
		if got := summariseDescriptions(t, dir, out); !slices.Equal(got, []string{want}) {
			t.Errorf("--plugins %s: got %q, want %q", names, got, want)
		}
	}
	if r := finish(t, command(t, "describe", dir, "--config", dir+"/Caddyfile", "--plugins", "exif")); r.status == 0 || !strings.Contains(r.stderr, "it has sha256, shout") {
		t.Errorf("a plugin that the file lacks: got %+v", r)
	}
}

func TestTheDryRunNamesPositionsInTodaysFormats(t *testing.T) {
	t.Parallel()
	all := todaysFormats(t)
	dir := testkit.Files{"a.heic": all["photo.heic"], "b.avif": all["photo.avif"], "c.mp4": all["film.mp4"], "d.unknown": all["phone.mov"], "e.webm": all["film.webm"]}.Write(t, t.TempDir())
	got := strings.Join(strings.Fields(succeed(t, command(t, "check", dir))), " ")
	if want := "GPS positions: 4 /a.heic 55.5 N, 12.25 W /b.avif 55.5 N, 12.25 W /c.mp4 55.5, -12.25 /d.unknown 55.5, -12.25"; !strings.Contains(got, want) {
		t.Errorf("no %q in: %s", want, got)
	}
}

func droidFile(version int, sequence string) string {
	return fmt.Sprintf(`<FFSignatureFile Version="%d"><InternalSignatureCollection>
		<InternalSignature ID="1"><ByteSequence Reference="BOFoffset"><SubSequence><Sequence>%s</Sequence></SubSequence></ByteSequence></InternalSignature>
		</InternalSignatureCollection><FileFormatCollection><FileFormat ID="2" PUID="fmt/483"/>
		<FileFormat ID="1" PUID="x-fmt/263"><InternalSignatureID>1</InternalSignatureID></FileFormat></FileFormatCollection></FFSignatureFile>`, version, sequence)
}

func TestSignaturesAreInstalledWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	const containers = `<ContainerSignatureMapping signatureVersion="7"><ContainerSignatures><ContainerSignature Id="1" ContainerType="ZIP"/></ContainerSignatures></ContainerSignatureMapping>`
	links := func(names ...string) string { return `<a href="` + strings.Join(names, `"></a><a href="`) + `"></a>` }
	dir := testkit.Files{
		"DROID_SignatureFile_V9.xml": droidFile(9, "504B"), "DROID_SignatureFile_V10.xml": droidFile(10, "504B"), "DROID_SignatureFile_V11.xml": droidFile(11, "504B"),
		"container-signature-20260101.xml": containers, "container-signature-20260202.xml": containers[:80],
		"good.htm":    links("DROID_SignatureFile_V10.xml", "DROID_SignatureFile_V9.xml", "/container-signature-20260101.xml"),
		"cut.htm":     links("DROID_SignatureFile_V11.xml", "container-signature-20260202.xml"),
		"lacking.htm": links("DROID_SignatureFile_V11.xml", "container-signature-20260303.xml"),
		"forged.xml":  droidFile(12, "5G"), "hollow.xml": `<FFSignatureFile Version="13"/>`, "login.htm": "<p>Log in", "cut.pdf": "%PDF-1.4\n", "book.epub": todaysFormats(t)["book.epub"],
	}.Write(t, t.TempDir())
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	home := t.TempDir()
	sheaf := func(args ...string) result {
		cmd := command(t, args...)
		cmd.Env = append(cmd.Env, "XDG_DATA_HOME="+home)
		return finish(t, cmd)
	}
	want := func(r result, status int, text string) {
		t.Helper()
		if r.status != status || !strings.Contains(r.stdout+r.stderr, text) {
			t.Errorf("got %+v, want status %d and %q", r, status, text)
		}
	}
	want(sheaf("signatures", "update", "--from", dir+"/DROID_SignatureFile_V9.xml"), 0, "Installed DROID V9")
	want(sheaf("describe", dir+"/book.epub", "--plugins", "pronom"), 0, "<puid>fmt/483")
	want(sheaf("signatures", "update", "--from", server.URL+"/good.htm"), 0, "Installed DROID V10, containers 7")
	want(sheaf("signatures", "update", "--from", server.URL+"/good.htm"), 0, "already installed")
	want(sheaf("describe", dir+"/cut.pdf", "--plugins", "pronom"), 0, "by Sheaf's own signature")
	before := testkit.ReadFiles(t, home)
	for name, reason := range map[string]string{"cut.htm": "not a whole", "lacking.htm": "404", "forged.xml": "signature 1", "hollow.xml": "no signatures", "login.htm": "not a whole"} {
		want(sheaf("signatures", "update", "--from", server.URL+"/"+name), 1, reason)
		if changes := testkit.ReadFiles(t, home).Diff(before); len(changes) > 0 {
			t.Errorf("%s changed the installed files: %.200q", name, changes)
		}
	}
	want(sheaf("plugins"), 0, "signatures: DROID V10")
	testkit.Files{"sheaf/signatures.zip": "damaged"}.Write(t, home)
	want(sheaf("plugins"), 1, "run 'sheaf signatures update'")
	want(sheaf("signatures", "update", "--from", server.URL+"/good.htm"), 0, "Installed DROID V10")
}
