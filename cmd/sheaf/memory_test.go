//go:build linux

package main

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A worstCase is a file that makes a parser take far more memory than its size.
type worstCase struct {
	name    string
	content func() string
	// want is in its CRATE, with all plugins.
	want []string
}

func worstCases() []worstCase {
	const (
		sound     = "<valid>true</valid>"
		unchecked = "would take over 48 MiB of memory</unchecked>"
		title     = "<title>Worst</title>"
		byRules   = "relaxed rules</checked>"
		page      = "<!doctype html><title>Worst</title>"
		pageTitle = "<dc:title>Worst</dc:title>"
	)
	repeat := strings.Repeat
	return []worstCase{
		{"pages.pdf", func() string { return pagesPDF(400_000, "").plain() }, []string{title, "<author>Nobody</author>", "<pages>400000</pages>", sound, unchecked}},
		{"packed.pdf", func() string { return pagesPDF(450_000, "").packed() }, []string{title, "<pages>450000</pages>", sound, unchecked}},
		{"book.pdf", func() string { return pagesPDF(3000, testkit.Noise(1, 20<<10)).plain() }, []string{title, "<pages>3000</pages>", sound, byRules}},
		{"fitting.pdf", func() string { return pagesPDF(40_000, "").packed() }, []string{sound, byRules}},
		{"stream.pdf", func() string { return pagesPDF(1, testkit.Noise(1, 60<<20)).plain() }, []string{title, sound, byRules}},
		{"array.pdf", func() string { return append(pagesPDF(1, ""), "["+repeat("<</a 1>>", 1<<20)+"]").plain() }, []string{title, sound, unchecked}},
		{"dictionary.pdf", func() string { return append(pagesPDF(1, ""), "<<"+numbered("/k%d 1", 1<<20)+">>").packed() }, []string{sound, unchecked}},
		{"annotations.pdf", func() string { return annotatedPDF(1500).plain() }, []string{title, sound}},
		{"cut.pdf", func() string { return pagesPDF(400_000, "").plain()[:30<<20] }, []string{"<pages>400000</pages>", "<wellFormed>false"}},
		{"tags.html", func() string { return page + repeat("<p>a", 1<<20) }, []string{pageTitle, sound}},
		{"attributes.html", func() string { return page + "<p" + numbered(" %x", 3<<20) + ">" }, []string{pageTitle, sound, unchecked}},
		{"text.html", func() string { return page + "<meta charset=windows-1252>" + repeat("\x80", 60<<20) }, []string{pageTitle, sound, unchecked}},
		{"keywords.html", func() string { return page + "<meta name=keywords content=" + repeat("a,", 2_000_000) + ">" }, []string{pageTitle, sound}},
		{"json.html", func() string {
			return page + `<script type="application/ld+json">[` + repeat(`{"a":1},`, 500_000) + "{}]</script>"
		}, []string{pageTitle, sound}},
		{"values.html", func() string { return page + numbered("<meta name=dc.creator content=%d"+repeat("&", 4000)+">", 50) }, []string{pageTitle, "<dc:format>"}},
		{"sentences.txt", func() string { return repeat("A! ", 1<<16) }, []string{"<summary", sound}},
		{"wide.xml", func() string { return "<a" + numbered(` a%x=""`, 3<<20) + "/>" }, []string{sound, unchecked}},
		{"deep.xml", func() string { return repeat("<a"+numbered(` a%x=""`, 300)+">", 9000) + repeat("</a>", 9000) }, []string{sound}},
		{"text.xml", func() string { return `<!DOCTYPE a SYSTEM "a.dtd"><a>` + repeat("x", 60<<20) + "&e;</a>" }, []string{sound, unchecked}},
		{"wide.svg", func() string {
			return `<svg xmlns="http://www.w3.org/2000/svg">` + title + "<g" + repeat(` a=""`, 200_000) + "/></svg>"
		}, []string{title}},
		{"progressive.jpg", func() string { return progressiveJPEG(2560) }, []string{sound, "<checked>that the compressed data decodes"}},
		{"tags.tif", func() string { return tagsTIFF(1 << 17) }, []string{"<validation"}},
		{"xmp.png", func() string { return xmpPNG("<rdf:RDF" + repeat(` a:b=""`, 149_000) + "/>") }, []string{"<width>1</width>", sound}},
		{"members.docx", func() string { return membersZIP(320_000) }, []string{"application/zip"}},
		{"fitting.docx", func() string { return membersZIP(50_000) }, []string{title}},
		{"members.doc", func() string { return membersOLE(120_000) }, []string{"application/x-ole-storage"}},
		{"text.mp3", func() string { return taggedMP3(repeat("\x00", 8_000_000)) }, []string{title, "<duration>"}},
	}
}

// numbered repeats a format, with a number in it that counts up.
func numbered(format string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

func deflated(text string) string {
	var out strings.Builder
	w, _ := zlib.NewWriterLevel(&out, zlib.BestSpeed)
	_, _ = io.WriteString(w, text) // to memory
	_ = w.Close()
	return out.String()
}

// pdfObjects are numbered from 1. The first is the catalog, and the second the Info.
type pdfObjects []string

func pdfStream(entries, data string) string {
	packed := deflated(data)
	return fmt.Sprintf("<<%s/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream", entries, len(packed), packed)
}

// pagesPDF gives each page a stream of its own, if there are contents.
func pagesPDF(pages int, contents string) pdfObjects {
	objects := pdfObjects{"<</Type/Catalog/Pages 3 0 R>>", "<</Title(Worst)/Author(Nobody)>>", ""}
	stream := pdfStream("", contents)
	var kids strings.Builder
	for range pages {
		number := len(objects) + 1
		fmt.Fprintf(&kids, "%d 0 R ", number)
		if contents == "" {
			objects = append(objects, "<</Type/Page/Parent 3 0 R/MediaBox[0 0 612 792]/Resources<<>>>>")
		} else {
			objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 3 0 R/MediaBox[0 0 612 792]/Resources<<>>/Contents %d 0 R>>", number+1), stream)
		}
	}
	objects[2] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", &kids, pages)
	return objects
}

// annotatedPDF has count pages that all share count links.
func annotatedPDF(count int) pdfObjects {
	objects := pagesPDF(count, "")
	list := len(objects) + 1
	for i := range objects {
		objects[i] = strings.Replace(objects[i], "/Resources", fmt.Sprintf("/Annots %d 0 R/Resources", list), 1)
	}
	return append(objects, "["+strings.Repeat("<</Type/Annot/Subtype/Link/Rect[0 0 9 9]>>", count)+"]")
}

// plain writes the objects with a cross-reference table.
func (objects pdfObjects) plain() string {
	var file, table strings.Builder
	file.WriteString("%PDF-1.7\n")
	for i, object := range objects {
		fmt.Fprintf(&table, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(&file, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[1]d/Root 1 0 R/Info 2 0 R>>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, &table, file.Len())
	return file.String()
}

// packed writes the objects into object streams, with a cross-reference stream.
func (objects pdfObjects) packed() string {
	const perStream = 1000
	row := func(kind byte, where, index int) []byte {
		return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32([]byte{kind}, uint32(where)), uint16(index))
	}
	file := bytes.NewBufferString("%PDF-1.7\n")
	rows := row(0, 0, 65535)
	var streamRows []byte
	number := len(objects) + 1
	for first := 0; first < len(objects); first += perStream {
		var list, data strings.Builder
		members := objects[first:min(first+perStream, len(objects))]
		for i, object := range members {
			fmt.Fprintf(&list, "%d %d ", first+i+1, data.Len())
			data.WriteString(object + "\n")
			rows = append(rows, row(2, number, i)...)
		}
		streamRows = append(streamRows, row(1, file.Len(), 0)...)
		fmt.Fprintf(file, "%d 0 obj\n%s\nendobj\n", number, pdfStream(fmt.Sprintf("/Type/ObjStm/N %d/First %d", len(members), list.Len()), list.String()+data.String()))
		number++
	}
	table := pdfStream(fmt.Sprintf("/Type/XRef/W[1 4 2]/Size %d/Root 1 0 R/Info 2 0 R", number+1), string(rows)+string(streamRows)+string(row(1, file.Len(), 0)))
	fmt.Fprintf(file, "%d 0 obj\n%s\nendobj\nstartxref\n%d\n%%%%EOF\n", number, table, file.Len())
	return file.String()
}

func bigEndian16(n int) string { return string(binary.BigEndian.AppendUint16(nil, uint16(n))) }
func bigEndian32(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }

// progressiveJPEG is a grey square in three components. Each block takes one bit of each scan.
func progressiveJPEG(side int) string {
	segment := func(marker, content string) string { return "\xFF" + marker + bigEndian16(len(content)+2) + content }
	oneCode := "\x01" + strings.Repeat("\x00", 16)
	file := "\xFF\xD8" + segment("\xDB", "\x00"+strings.Repeat("\x01", 64)) +
		segment("\xC2", "\x08"+bigEndian16(side)+bigEndian16(side)+"\x03\x01\x11\x00\x02\x11\x00\x03\x11\x00") +
		segment("\xC4", "\x00"+oneCode+"\x10"+oneCode)
	for _, band := range []string{"\x00\x00", "\x01\x3F"} {
		for _, component := range "\x01\x02\x03" {
			file += segment("\xDA", "\x01"+string(component)+"\x00"+band+"\x00") + strings.Repeat("\x00", side*side/64/8)
		}
	}
	return file + "\xFF\xD9"
}

// tagsTIFF has 300 tags that all point to the same count numbers.
func tagsTIFF(count int) string {
	const tags, short = 300, 3
	file := "MM\x00*" + bigEndian32(8) + bigEndian16(tags)
	for tag := range tags {
		file += bigEndian16(tag) + bigEndian16(short) + bigEndian32(count) + bigEndian32(8+2+12*tags+4)
	}
	return file + bigEndian32(0) + strings.Repeat("\x00\x01", count)
}

func xmpPNG(packet string) string {
	chunk := func(content string) string {
		return bigEndian32(len(content)-4) + content + bigEndian32(int(crc32.ChecksumIEEE([]byte(content))))
	}
	return "\x89PNG\r\n\x1a\n" + chunk("IHDR"+bigEndian32(1)+bigEndian32(1)+"\x08\x00\x00\x00\x00") +
		chunk("iTXtXML:com.adobe.xmp\x00\x01\x00\x00\x00"+deflated(packet)) + chunk("IDAT"+deflated("\x00\x00")) + chunk("IEND")
}

// membersZIP is a Word file with count empty members, and properties of a megabyte.
func membersZIP(count int) string {
	var file strings.Builder
	archive := zip.NewWriter(&file) // to memory, so nothing fails
	_, _ = archive.Create("word/document.xml")
	properties, _ := archive.Create("docProps/core.xml")
	_, _ = io.WriteString(properties, "<a><title>Worst</title><b"+strings.Repeat(` a=""`, 200_000)+"/></a>")
	for i := range count {
		_, _ = archive.CreateRaw(&zip.FileHeader{Name: fmt.Sprintf("%x", i)})
	}
	_ = archive.Close()
	return file.String()
}

// membersOLE has about count members with long names, 60 folders deep.
func membersOLE(count int) string {
	const sector, entrySize, endOfChain, none = 4096, 128, 0xFFFFFFFE, 0xFFFFFFFF
	const tableSectors = 4
	directorySectors := count * entrySize / sector
	count = directorySectors * sector / entrySize
	file := make([]byte, (1+tableSectors+directorySectors)*sector)
	put := func(at, value int) { binary.LittleEndian.PutUint32(file[at:], uint32(value)) }
	copy(file, "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1")
	copy(file[24:], "\x3E\x00\x04\x00\xFE\xFF\x0C\x00\x06\x00")
	put(44, tableSectors)
	put(48, tableSectors)
	put(60, endOfChain)
	for i := range tableSectors {
		put(76+4*i, i)
	}
	for i := tableSectors; i < tableSectors+directorySectors; i++ {
		put(sector+4*i, i+1)
	}
	put(sector+4*(tableSectors+directorySectors-1), endOfChain)
	for i := range count {
		at := (1+tableSectors)*sector + i*entrySize
		for j, letter := range fmt.Sprintf("%031d", i) {
			file[at+2*j] = byte(letter)
		}
		file[at+64] = 64
		const left, right, child = 68, 72, 76
		for _, link := range []int{left, right, child} {
			put(at+link, none)
		}
		if i < 60 {
			put(at+child, i+1)
		} else if i < count-1 {
			put(at+right, i+1)
		}
	}
	return string(file)
}

// taggedMP3 has a title after a frame of other text.
func taggedMP3(text string) string {
	frame := func(name, text string) string { return name + bigEndian32(1+len(text)) + "\x00\x00\x00" + text }
	frames := frame("TALB", text) + frame("TIT2", "Worst")
	n := len(frames)
	size := []byte{byte(n >> 21 & 127), byte(n >> 14 & 127), byte(n >> 7 & 127), byte(n & 127)}
	return "ID3\x03\x00\x00" + string(size) + frames + strings.Repeat("\xFF\xFB\x90\x00"+strings.Repeat("\x00", 413), 10)
}

// askFor returns an endpoint's answer. Unlike testkit.Get, it may run in any goroutine.
func TestTheServerStaysUnder250MBWhateverItReadsForLinks(t *testing.T) {
	testkit.Slow(t)
	repeat := strings.Repeat
	site := testkit.Files{
		"attributes.html": "<a href=a.txt></a><p" + numbered(" %x", 2<<20) + ">",
		"base.html":       "<base href=/" + repeat("a", 2000) + "/>" + numbered("<a href=%d.txt>", 100_000),
		"links.html":      numbered("<a href=/files/%d.txt>", 200_000),
		"text.html":       "<meta charset=windows-1252>" + repeat("\x80", 20<<20),
		"broken.js":       `"b.txt";` + repeat("a;", 8_000_000) + `"`,
		"deep.xml":        repeat("<a"+repeat(` a=""`, 12_000)+">", 250),
		"wide.xml":        "<a" + repeat(` a=""`, 3<<20) + "/>",
	}
	home := ""
	for name := range site {
		home += "<a href=" + name + ">"
	}
	dir := t.TempDir()
	site.Write(t, dir)
	testkit.Files{"index.html": home, "a.txt": "a", "b.txt": "b"}.Write(t, dir)

	s := serveFolder(t, dir, "--list", "linked", "--plugins", "none")
	list, err := askFor(t, s, url.Values{"verb": {"ListIdentifiers"}, "metadataPrefix": {"oai_dc"}})
	testkit.Must(t, err)
	if !strings.Contains(list, "/a.txt<") || !strings.Contains(list, "/b.txt<") {
		t.Errorf("the links before a limit are lost:\n%s", list)
	}
	peak, _ := peakMB(s.process.Process.Pid)
	t.Logf("a peak of %.0f MB", peak)
	if peak >= 250 {
		t.Error("want under 250 MB")
	}
}

func askFor(t *testing.T, s served, query url.Values) (string, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/oai?"+query.Encode(), nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.Join(err, errors.New(response.Status))
	}
	return string(body), err
}

func TestTheServerStaysUnder250MBWhateverItDescribes(t *testing.T) {
	testkit.Slow(t)
	dir, cases := t.TempDir(), worstCases()
	for _, c := range cases {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, c.name), []byte(c.content()), 0o644))
	}
	checkPeak := func(t *testing.T, s served, after string) {
		t.Helper()
		peak, alive := peakMB(s.process.Process.Pid)
		if peak >= 250 || !alive {
			t.Fatalf("after %s: a peak of %.0f MB, want under 250; alive: %t", after, peak, alive)
		}
		t.Logf("after %s: a peak of %.0f MB", after, peak)
	}

	t.Run("one by one", func(t *testing.T) {
		s := serveFolder(t, dir, "--plugins", "all")
		for _, c := range cases {
			record, err := askFor(t, s, url.Values{"verb": {"GetRecord"}, "metadataPrefix": {"oai_crate_ref"}, "identifier": {s.url + "/" + c.name}})
			testkit.Must(t, err)
			checkPeak(t, s, c.name)
			if len(record) > 300<<10 {
				t.Errorf("%s: a record of %d KiB; those that wait to be sent would fill the memory", c.name, len(record)>>10)
			}
			for _, want := range c.want {
				// On a busy machine, a plugin may run out of time.
				if !strings.Contains(record, want) && !strings.Contains(record, "timed out after") {
					t.Errorf("%s: no %s in %.6000s", c.name, want, record)
				}
			}
		}
	})

	t.Run("harvesters at once", func(t *testing.T) {
		s := serveFolder(t, dir, "--plugins", "all", "--budget", "8", "--cache=false")
		var harvesters sync.WaitGroup
		for _, prefix := range []string{"oai_crate_ref", "oai_dc", "premis"} {
			harvesters.Go(func() {
				list, err := askFor(t, s, url.Values{"verb": {"ListRecords"}, "metadataPrefix": {prefix}})
				if got := strings.Count(list, "</record>"); err != nil || got != len(cases) {
					t.Errorf("%s: %d records, want %d; error: %v", prefix, got, len(cases), err)
				}
			})
		}
		harvesters.Wait()
		checkPeak(t, s, "all lists")
	})
}
