package browse

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"strings"
	"sync"

	"github.com/sheaf-archive/sheaf/archive/internal/replayhost"
)

// An asset is a script or a style sheet of the archive's.
type asset struct {
	source string
	// version changes with the source, so a browser may keep each version for good.
	version string
	// hash is how a policy allows it within a page.
	hash string
}

func newAsset(source string) asset {
	sum := sha256.Sum256([]byte(source))
	return asset{source: source, version: versionOf([]byte(source)), hash: "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"}
}

var frameStyle = sync.OnceValue(func() asset {
	source, _ := embedded.ReadFile("assets/style.css") // every browser test needs it
	return newAsset(string(source))
})

// joinScripts puts files of a folder under scripts together, so that they share one scope.
func joinScripts(folder string, names ...string) string {
	var out strings.Builder
	for _, name := range names {
		source, _ := embedded.ReadFile("scripts/" + folder + "/" + name + ".js") // every browser test needs them all
		out.Write(source)
	}
	return out.String()
}

// frameScript runs in the archive's page, around the frame.
var frameScript = sync.OnceValue(func() asset {
	return newAsset(`"use strict";` + "\n" + joinScripts("frame", "address", "banner", "pdfs", "login", "follow"))
})

// installer is a function that takes pageSettings. It runs first in every archived page
// and worker, and leads the URLs that scripts make into the archive. Safety does not depend on it.
var installer = sync.OnceValue(func() string {
	return "(function install(settings) {\n" + `"use strict";` + "\nif (self._sheaf_) return self._sheaf_.adopt(settings);\n" +
		joinScripts("page", "urls", "wrap", "location", "requests") +
		"if (!self.document) return;\n" +
		joinScripts("page", "elements", "storage", "messages", "navigation", "pdfs") + "})"
})

// pageScript reads its settings from its element, and leaves no trace in the document.
var pageScript = sync.OnceValue(func() asset {
	return newAsset(installer() + "(JSON.parse(document.currentScript.dataset.sheaf));\ndocument.currentScript.remove();\n")
})

// pageScriptPath is the same on every host.
const pageScriptPath = replayhost.PageScriptPath

// pageSettings are what the installer needs to know.
type pageSettings struct {
	// URL is the document's original one.
	URL string `json:"url"`
	// Prefix is set where sites are folders. Otherwise the next three make their host names.
	Prefix string `json:"prefix,omitempty"`
	Scheme string `json:"scheme,omitempty"`
	Token  string `json:"token,omitempty"`
	Domain string `json:"domain,omitempty"`
	// FontPass is set if the archive needs a login.
	FontPass string `json:"fontPass,omitempty"`
	// Stamp is the capture's, and Method that of its request unless it was GET.
	Stamp  string `json:"stamp,omitempty"`
	Method string `json:"method,omitempty"`
	// Address is where the document goes if it finds itself in a tab of its own.
	Address string `json:"address,omitempty"`
	// WantsLogin asks the archive's page for a login.
	WantsLogin bool `json:"wantsLogin,omitempty"`
}

func (s pageSettings) json() string {
	text, _ := json.Marshal(s) // strings always can be
	return string(text)
}

// element returns the markup that loads the script from a host. It is ASCII, for pages in any encoding.
func (s pageSettings) element(origin string) string {
	settings := strings.ReplaceAll(html.EscapeString(s.json()), "&#34;", `"`)
	return fmt.Sprintf(`<script src="%s%s?%s" data-sheaf='%s'></script>`, origin, pageScriptPath, pageScript().version, asciiHTML(settings))
}

func (s pageSettings) workerStart() string { return installer() + "(" + s.json() + ");" }

func (v *visit) sendScript(s asset) error {
	v.sendAsset("text/javascript", []byte(s.source), s.version)
	return nil
}
