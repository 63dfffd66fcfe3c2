package pull

import (
	"bufio"
	"errors"
	"io"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltext"
)

// readLeniently reads a ResourceSync document that may be only almost XML. If
// repairing it does not help, the error is about the document as it came.
func readLeniently(spools *spool.Pool, body io.Reader) (*sitemap.Document, error) {
	original := spools.New()
	defer original.Close()
	document, syntaxErr := sitemap.Read(io.TeeReader(body, original))
	if _, isMalformed := errors.AsType[*sitemap.SyntaxError](syntaxErr); !isMalformed {
		return document, syntaxErr
	}
	if _, err := io.Copy(original, io.LimitReader(body, sitemap.MaxSize)); err != nil {
		return nil, syntaxErr
	}
	repaired := spools.New()
	defer repaired.Close()
	if err := repair(repaired, original.Reader()); err != nil {
		return nil, err
	}
	document, err := sitemap.Read(repaired.Reader())
	if err != nil || repaired.Size() == 0 {
		return nil, syntaxErr
	}
	return document, nil
}

// repair drops what comes before the root element, and escapes all text and values anew.
func repair(to io.Writer, from io.Reader) error {
	pieces := xmlscan.NewLenient(bufio.NewReaderSize(from, 64<<10))
	out := bufio.NewWriter(to) // Flush returns any error
	var text []byte
	hasBegun := false
	for {
		kind, piece, err := pieces.Next()
		if err != nil {
			return out.Flush()
		}
		if !hasBegun && kind == xmlscan.StartTag {
			name := string(xmlscan.LocalName(piece))
			hasBegun = name == "urlset" || name == "sitemapindex"
		}
		switch {
		case !hasBegun || kind == xmlscan.Markup:
		case kind == xmlscan.Text || kind == xmlscan.CData:
			text = xmlscan.AppendEscaped(text, kind, piece)
		default:
			_, _ = out.WriteString(xmltext.Escape(xmlscan.Unescape(string(text))) + repairedTag(kind, piece))
			text = text[:0]
		}
	}
}

func repairedTag(kind xmlscan.Kind, original []byte) string {
	name := string(xmlscan.Name(original))
	if kind == xmlscan.EndTag {
		return "</" + name + ">"
	}
	tag := "<" + name
	for _, a := range xmlscan.Attributes(original) {
		tag += " " + a.Name + `="` + xmltext.Escape(a.Value) + `"`
	}
	if kind == xmlscan.EmptyTag {
		tag += "/"
	}
	return tag + ">"
}
