package builtin_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const exiftool, exiftoolPackage = "exiftool", "Debian's libimage-exiftool-perl"

func TestDigestsAndTypesAgreeWithCoreutilsAndFile(t *testing.T) {
	all := runnerOf(t, "md5", "sha1", "sha256", "sha512", "file")
	for _, sample := range testkit.Samples(t) {
		results, err := all.Describe(t.Context(), resource(sample.Content, sample.MIME))
		testkit.Must(t, err)
		for _, r := range results[:4] {
			if want := strings.Fields(run(t, r.Name+"sum", "coreutils", sample.Path))[0]; r.Text != want {
				t.Errorf("%s of %s: got %s, want %s", r.Name, sample.Name, r.Text, want)
			}
		}
		file := said{results[4]}
		theirs := run(t, "file", "Debian's file", "--brief", "--mime", sample.Path)
		if got := file.at("mimeType") + "; charset=" + file.at("encoding"); got != theirs || file.at("servedType") != "" {
			t.Errorf("%s: got %s, but file says %s", sample.Name, file, theirs)
		}
	}
}

func TestCountsAgreeWithWc(t *testing.T) {
	files := testkit.Files{
		"empty": "", "no newline": "one two", "spaces": " a\tb\vc\fd\r\n\n e\u00a0f\u2003g\u3000h\u200bi ", "wide": "日本語 é 😀 \uFEFF",
		"across buffers": strings.Repeat("x", 32<<10-1) + "\u2003y" + strings.Repeat("é ", 40_000),
	}
	// Later versions count control characters and invalid bytes as words.
	if strings.Contains(run(t, "wc", "coreutils", "--version"), ") 9.1\n") {
		files["odd bytes"] = "a\x01b \x02 \xff \xe9t\xe9 \xc2"
	}
	dir := files.Write(t, t.TempDir())
	for name, content := range files {
		want := strings.Join(strings.Fields(run(t, "wc", "coreutils", filepath.Join(dir, name)))[:3], "|")
		if got := describe(t, "wc", content, "text/plain").at("*"); got != want {
			t.Errorf("%s: got %s, wc says %s", name, got, want)
		}
	}
}

func TestImageTagsAgreeWithExifTool(t *testing.T) {
	testkit.Slow(t)
	images := ownFiles(t)
	// One pixel, lossless.
	images["image/webp"] = "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"
	for mime, groups := range map[string]string{"image/jpeg": "EXIF IPTC XMP", "image/tiff": "EXIF IPTC XMP", "image/png": "EXIF IPTC XMP", "image/webp": "EXIF XMP", "image/gif": "XMP"} {
		name := strings.Replace(mime, "/", ".", 1)
		path := filepath.Join(testkit.Files{name: images[mime]}.Write(t, t.TempDir()), name)
		run(t, exiftool, exiftoolPackage, "-overwrite_original", "-EXIF:Make=Maker", "-EXIF:ISO=200", "-EXIF:DateTimeOriginal=2008:03:13 09:30:00",
			"-IPTC:Keywords=one", "-IPTC:Keywords=two", "-XMP:Title=Café <&>", "-XMP:Creator=An Office", path)
		ours := describe(t, "exif", testkit.ReadFile(t, path), mime)
		args, got := []string{"-s3", "-sep", "|", "-ImageWidth", "-ImageHeight"}, []string{ours.at("width"), ours.at("height")}
		for _, tag := range strings.Fields("EXIF:Make EXIF:ISO EXIF:DateTimeOriginal IPTC:Keywords XMP:Title XMP:Creator") {
			if group, name, _ := strings.Cut(tag, ":"); strings.Contains(groups, group) {
				args, got = append(args, "-"+tag), append(got, ours.at("tag[@group='"+group+"'][@name='"+name+"']"))
			}
		}
		if want := run(t, exiftool, exiftoolPackage, append(args, path)...); strings.Join(got, "\n") != want {
			t.Errorf("%s: got %q, ExifTool says %q; in all: %s", mime, got, want, ours)
		}
	}
}

func TestPropertiesAgreeWithPdfinfoAndExifTool(t *testing.T) {
	testkit.Slow(t)
	for _, sample := range testkit.Samples(t) {
		if !runnerOf(t, "properties").Rules[0].Types.Match(sample.MIME) {
			continue
		}
		ours := describe(t, "properties", sample.Content, sample.MIME)
		if want := run(t, exiftool, exiftoolPackage, "-s3", "-Title", sample.Path); ours.at("title") != want {
			t.Errorf("%s: got %s, but ExifTool says the title is %q", sample.Name, ours, want)
		}
		if sample.MIME != "application/pdf" {
			continue
		}
		info := run(t, "pdfinfo", "Debian's poppler-utils", "-isodates", sample.Path)
		for theirs, element := range map[string]string{"Author": "author", "Creator": "application", "Producer": "producer", "Pages": "pages", "CreationDate": "created"} {
			want := ""
			if match := regexp.MustCompile(`(?m)^` + theirs + `: *(.*)$`).FindStringSubmatch(info); match != nil {
				want = match[1]
			}
			if got := ours.at(element); got != want && (element != "created" || got != want+":00") {
				t.Errorf("%s: %s is %q, but pdfinfo says %q", sample.Name, element, got, want)
			}
		}
	}
}

func TestExtentsOfOrdinaryFiles(t *testing.T) {
	pages := map[string]string{"lorem-lo.doc": "1", "lorem-lo.odt": "1", "odf13.odp": "2", "slides.ppt": "2", "slides.pptx": "2"}
	for _, sample := range testkit.Samples(t) {
		if want, known := pages[sample.Name]; known {
			if got := describe(t, "properties", sample.Content, sample.MIME); got.at("pages") != want || strings.Contains(got.String(), "1970") {
				t.Errorf("%s: got %s, want %s pages", sample.Name, got, want)
			}
		} else if strings.HasPrefix(sample.MIME, "audio/") || strings.HasPrefix(sample.MIME, "video/") {
			got := describe(t, "properties", sample.Content, sample.MIME)
			// All were made two seconds long.
			if d, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(got.at("duration"), "PT"))); err != nil || d.Round(200*time.Millisecond) != 2*time.Second {
				t.Errorf("%s: got %s, want 2 s", sample.Name, got)
			}
		}
	}
}

func TestEveryOutputIsValidUnderOurSchema(t *testing.T) {
	all, documents := runnerOf(t, "all"), testkit.Files{}
	samples := append(testkit.Samples(t), testkit.Sample{Name: "page", MIME: "text/html", Content: "<title>a</title><p>The cat and the dog sat on the mat.</b>"})
	samples = append(samples, testkit.Sample{Name: "style", MIME: "text/css", Content: "a {}"})
	for name, content := range todaysFiles(t) {
		samples = append(samples, testkit.Sample{Name: name, MIME: servedAs(name), Content: content})
	}
	for _, sample := range samples {
		results, err := all.Describe(t.Context(), resource(sample.Content, sample.MIME))
		testkit.Must(t, err)
		for _, r := range results {
			if r.Err != nil {
				t.Errorf("%s of %s: %v", r.Name, sample.Name, r.Err)
			} else if r.XML != nil {
				documents[r.Name+" of "+sample.Name] = said{r}.document()
			}
		}
	}
	testkit.ValidateXML(t, documents)
}
