package format

import (
	"archive/zip"
	"io"
	"regexp"

	"github.com/richardlehane/mscfb"
)

var mimeSyntax = regexp.MustCompile(`^application/[\w.+-]+$`)

func zipType(content *io.SectionReader) string {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return ZIP
	}
	found := ZIP
	for _, member := range archive.File {
		switch member.Name {
		case "mimetype": // OpenDocument and EPUB
			if declared := declaredType(member); mimeSyntax.MatchString(declared) {
				return declared
			}
		case "word/document.xml":
			return DOCX
		case "ppt/presentation.xml":
			return PPTX
		case "xl/workbook.xml":
			return XLSX
		case "META-INF/MANIFEST.MF":
			found = "application/java-archive"
		}
	}
	return found
}

func declaredType(member *zip.File) string {
	r, err := member.Open()
	if err != nil {
		return ""
	}
	defer r.Close()
	declared, _ := io.ReadAll(io.LimitReader(r, 128)) // the caller checks what came
	return string(declared)
}

func oleType(content *io.SectionReader) string {
	storage, err := mscfb.New(content)
	if err != nil {
		return OLE
	}
	for _, stream := range storage.File {
		if len(stream.Path) > 0 {
			continue // part of an embedded object
		}
		switch stream.Name {
		case "WordDocument":
			return DOC
		case "PowerPoint Document":
			return PPT
		case "Workbook", "Book":
			return XLS
		case "VisioDocument":
			return "application/vnd.visio"
		case "__properties_version1.0":
			return "application/vnd.ms-outlook"
		}
	}
	return OLE
}
