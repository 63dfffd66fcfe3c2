package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sheaf-archive/sheaf/"

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(succeed(t, exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...))), "\n")
}

func room(path string) string {
	path = strings.TrimPrefix(path, module)
	if strings.HasPrefix(path, "internal/archive/") {
		return "archive" // its parts, which only those who may import it may use
	}
	folder, _, _ := strings.Cut(path, "/")
	return folder
}

// The table of docs/architecture.md.
func TestImportsFollowTheArchitecture(t *testing.T) {
	everything := []string{"oaipmh", "crate", "plugins", "caddymodule", "archive", "harvester", "loadtest"}
	mayImport := map[string][]string{
		"internal": nil, "oaipmh": nil, "crate": nil, "plugins": nil,
		"caddymodule":                         {"oaipmh", "crate", "plugins"},
		room(strings.TrimSuffix(module, "/")): {"caddymodule"},
		"archive":                             {"crate", "plugins"},
		"harvester":                           {"oaipmh", "crate", "archive"},
		"loadtest":                            everything, "cmd": everything,
	}
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		paths := strings.Fields(line)
		allowed, known := mayImport[room(paths[0])]
		if !known {
			t.Errorf("%s is in no room of the architecture", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && !slices.Contains(append(allowed, "internal", room(paths[0])), room(imported)) {
				t.Errorf("%s may not import %s", paths[0], imported)
			}
		}
	}
}

func TestTheCaddyModuleLinksNothingOfTheArchivesHalf(t *testing.T) {
	for _, path := range goList(t, "-deps", strings.TrimSuffix(module, "/")) {
		for _, heavy := range []string{module + "archive", module + "internal/archive", module + "harvester", module + "loadtest", module + "internal/testkit", "gowarc", "sqlite", "pdfium", "wazero", "riverqueue", "minio", "opensearch"} {
			if strings.Contains(path, heavy) {
				t.Errorf("caddymodule links %s", path)
			}
		}
	}
}
