package papersite

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"time"
)

func (a *author) plainText(f *file) []byte {
	return []byte(a.title + "\n\n" + strings.Join(a.lines(f.size-len(a.title)), "\n") + "\n")
}

func (a *author) html(f *file) []byte {
	var page, links bytes.Buffer
	fmt.Fprintf(&page, `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>%[1]s</title>
<meta name="DC.creator" content="%s">
<meta name="DC.date" content="%s">
<meta name="keywords" content="%s, %s">
</head>
<body>
<h1>%[1]s</h1>
`, a.title, a.creator, a.created.Format(time.DateOnly), a.topic(), a.topic())
	for _, target := range f.links {
		if reference := relative(f.path, target.path); target.kind.embedded {
			fmt.Fprintf(&page, "<img src=%q alt=%q>\n", reference, a.topic())
		} else {
			fmt.Fprintf(&links, "<li><a href=%q>%s</a></li>\n", reference, capitalized(a.topic()))
		}
	}
	end := "<ul>\n" + links.String() + "</ul>\n</body>\n</html>\n"
	const markup, longest = len("<p></p>\n"), 500
	for room := longest; room > 4*markup; room = f.size - page.Len() - len(end) {
		fmt.Fprintf(&page, "<p>%s</p>\n", a.paragraph(min(room, longest)-markup))
	}
	return append(page.Bytes(), end...)
}

// relative lets the site be read from disk, or served under any path.
func relative(from, to string) string {
	up := ""
	for dir := path.Dir(from); dir != "."; dir, up = path.Dir(dir), up+"../" {
		if rest, below := strings.CutPrefix(to, dir+"/"); below {
			return up + rest
		}
	}
	return up + to
}

func (a *author) svg(f *file) []byte {
	drawing := fmt.Appendf(nil, `<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" version="1.1" width="640" height="480">
<title>%s</title>
`, a.title)
	for len(drawing) < f.size-50 {
		drawing = fmt.Appendf(drawing, "<circle cx=\"%d\" cy=\"%d\" r=\"%d\" fill=\"#%06x\" opacity=\"0.6\"/>\n", a.IntN(640), a.IntN(480), 4+a.IntN(40), a.IntN(1<<24))
	}
	return append(drawing, "</svg>\n"...)
}
