package demo

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"time"
)

func page(title, body string) string {
	return fmt.Sprintf(`<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><title>%s</title><link rel="stylesheet" href="/style.css"></head>
<body><h1>%[1]s</h1>%s</body>
</html>
`, title, body)
}

func banner() string {
	picture := image.NewRGBA(image.Rect(0, 0, 256, 64))
	for y := range 64 {
		for x := range 256 {
			picture.Set(x, y, color.RGBA{R: uint8(x), G: uint8(160 + y), B: 60, A: 255})
		}
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture) // memory cannot fail
	return encoded.String()
}

type file struct{ name, content string }

func writeFiles(root string, modified time.Time, files ...file) error {
	for _, f := range files {
		path := filepath.Join(root, filepath.FromSlash(f.name))
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(f.content), 0o644), os.Chtimes(path, modified, modified))
		if err != nil {
			return err
		}
	}
	return nil
}

// writeSite writes six public files, and one that must stay private.
func writeSite(root string) error {
	return writeFiles(root, time.Now().AddDate(0, 0, -7),
		file{"index.html", page("Example town", `<img src="banner.png" alt=""><p><a href="news.html">News</a> <a href="council/minutes.txt">Minutes</a></p>`)},
		file{"news.html", page("News", `<p>The <a href="fair.html">autumn fair</a> is on Saturday.</p>`)},
		file{"fair.html", page("Autumn fair", "<p>Stalls open at nine.</p>")},
		file{"council/minutes.txt", "The council voted to mend the bridge.\n"},
		file{"style.css", "body { font-family: serif; max-width: 40em; margin: auto }\n"},
		file{"banner.png", banner()},
		file{".env", "PASSWORD=not-for-archives\n"},
	)
}

// changeSite edits one page, adds one and deletes one.
func changeSite(root string) error {
	return errors.Join(os.Remove(filepath.Join(root, "fair.html")), writeFiles(root, time.Now(),
		file{"news.html", page("News", `<p>The <a href="bridge.html">bridge</a> is open again.</p>`)},
		file{"bridge.html", page("The bridge", "<p>It took three weeks.</p>")},
	))
}
