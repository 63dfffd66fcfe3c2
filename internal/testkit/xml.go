package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// ValidateXML checks documents, by name, against the official schemas and ours.
func ValidateXML(tb testing.TB, documents Files) {
	tb.Helper()
	xmllint, schemas, dir := Program(tb, "xmllint", "Debian's libxml2-utils"), Shared(tb, "schemas"), tb.TempDir()
	Files{"all.xsd": fmt.Sprintf(`<schema xmlns="http://www.w3.org/2001/XMLSchema">
		<include schemaLocation="%s"/><import namespace="urn:sheaf:crate:1" schemaLocation="%s"/></schema>`,
		filepath.Join(schemas, "all.xsd"), filepath.Join(Root(tb), "crate", "crate.xsd"))}.Write(tb, dir)
	for name, document := range documents {
		Files{"document.xml": document}.Write(tb, dir)
		schema := "all.xsd"
		if strings.Contains(document[:min(len(document), 200)], "sitemaps.org") {
			schema = filepath.Join(schemas, "all-sitemap.xsd")
		}
		check := exec.CommandContext(tb.Context(), xmllint, "--nonet", "--huge", "--noout", "--schema", schema, "document.xml")
		check.Dir, check.Env = dir, append(os.Environ(), "XML_CATALOG_FILES="+filepath.Join(schemas, "catalog.xml"))
		if out, err := check.CombinedOutput(); err != nil {
			tb.Errorf("%s is not valid: %v\n%.2000s", name, err, out)
		}
	}
}
