package description

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
)

// These bound what a foreign record can make a Summary hold.
const (
	maxRecord  = 16 << 20
	maxValue   = 4 << 10
	maxResults = 256
	maxDepth   = 80
)

// A Run names a result that a CRATE has.
type Run struct {
	Plugin  string `json:"p"`
	Version string `json:"v"`
	Failed  bool   `json:"failed,omitempty"`
}

// A Summary is what is indexed of a CRATE.
type Summary struct {
	// Type is the one that chose the plugins, with any parameters.
	Type string
	// SHA256 is that of the described bytes, in hexadecimal. It may be empty.
	SHA256 string
	Runs   []Run
	Facts  Facts
}

// Find returns the run of a version of a plugin.
func (s Summary) Find(plugin, version string) (run Run, found bool) {
	i := slices.IndexFunc(s.Runs, func(r Run) bool { return r.Plugin == plugin && r.Version == version })
	if i < 0 {
		return Run{}, false
	}
	return s.Runs[i], true
}

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 16<<10) }}

// Summarize reads XML that has a CRATE in it, as far as it makes sense. It builds no
// tree, because a table may need one summary for each of its rows.
func Summarize(record io.Reader, maker Maker) Summary {
	in, _ := buffers.Get().(*bufio.Reader)
	in.Reset(xmlscan.Sticky(io.LimitReader(record, maxRecord)))
	defer buffers.Put(in)

	var s summarizer
	pieces := xmlscan.NewLenient(in)
	for len(s.starts) <= maxDepth && len(s.Runs) <= maxResults {
		kind, piece, err := pieces.Next()
		if err != nil {
			break
		}
		s.take(kind, piece)
	}
	s.Facts = s.outputs.facts()
	if len(s.Runs) > 0 {
		s.Facts.Maker = maker
	}
	return s.Summary
}

// A summarizer follows the path of the current element.
type summarizer struct {
	Summary
	outputs outputs

	// path has a slash and the local name of each open element, which begins at its place in starts.
	path   []byte
	starts []int
	text   []byte
	// tagName is the attribute "name" of the image tag that is open.
	tagName string
}

func (s *summarizer) take(kind xmlscan.Kind, piece []byte) {
	switch kind {
	case xmlscan.StartTag:
		s.open(piece)
	case xmlscan.EmptyTag:
		s.open(piece)
		s.close()
	case xmlscan.EndTag:
		s.close()
	case xmlscan.Text, xmlscan.CData:
		if len(s.text) < maxValue {
			s.text = xmlscan.AppendEscaped(s.text, kind, piece)
		}
	case xmlscan.Markup:
	}
}

func (s *summarizer) open(tag []byte) {
	name := xmlscan.LocalName(tag)
	s.starts = append(s.starts, len(s.path))
	s.path = append(append(s.path, '/'), name...)
	s.text = s.text[:0]
	switch string(s.pathInItem()) {
	case resultPath:
		s.Runs = append(s.Runs, Run{})
	case "Component/Resource":
		s.Type = xmlscan.Value(xmlscan.Attributes(tag), "mimeType")
	case resultPath + "/content/exif/tag":
		s.tagName = xmlscan.Value(xmlscan.Attributes(tag), "name")
	}
}

const resultPath = "Descriptor/Statement/crateplugin"

func (s *summarizer) pathInItem() []byte {
	_, path, _ := bytes.Cut(s.path, []byte("/DIDL/Item/"))
	return path
}

func (s *summarizer) close() {
	if len(s.starts) == 0 {
		return
	}
	path := s.pathInItem()
	if string(path) == "Descriptor/Statement/fixity/sha256" {
		s.SHA256 = s.value()
	}
	if inResult, found := bytes.CutPrefix(path, []byte(resultPath+"/")); found && len(s.Runs) > 0 {
		s.closeInResult(inResult)
	}
	last := len(s.starts) - 1
	s.path = s.path[:s.starts[last]]
	s.starts = s.starts[:last]
	s.text = s.text[:0]
}

func (s *summarizer) closeInResult(path []byte) {
	run := &s.Runs[len(s.Runs)-1]
	switch string(path) {
	case "name":
		run.Plugin = s.value()
	case "version":
		run.Version = s.value()
	case "error":
		run.Failed = true
	case "content/exif/tag":
		s.outputs.takeImageTag(s.tagName, s.value())
	default:
		if inContent, found := bytes.CutPrefix(path, []byte("content/")); found {
			s.outputs.take(inContent, s.value)
		}
	}
}

func (s *summarizer) value() string { return xmlscan.Unescape(string(bytes.TrimSpace(s.text))) }
