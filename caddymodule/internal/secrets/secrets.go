// Package secrets recognises files that were surely not meant for the public.
package secrets

import (
	"io"
	"path"
	"regexp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// How much of a file is searched.
const searched = 256 << 10

// File is a resource that would be listed.
type File struct {
	Path, ContentType string
	// Content may be nil.
	Content io.ReaderAt
}

var signs = []struct {
	what    string
	pattern *regexp.Regexp
	// inPages is false for what an article may well show as an example.
	inPages bool
}{
	{"a private key", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+(?:[\w-]+: .*\s+)*[A-Za-z0-9+/]{40}`), true},
	{"an access token", regexp.MustCompile(`\b(?:gh[pousr]_[A-Za-z0-9]{36}|glpat-[\w-]{20}|sk_live_[A-Za-z0-9]{20}|xox[bp]-\d{10})`), true},
	{"PHP source with a password", regexp.MustCompile(`(?is)^\x{FEFF}?\s*<\?php.*(?:passw(?:or)?d|secret)\w*['"\]]*\s*(?:,|=>?)\s*['"][^'"]+['"]`), true},
	{"a password or a secret key", regexp.MustCompile(`(?m)^(?:export )?(?:[A-Z0-9_]*(?:PASSWORD|SECRET|API_KEY)[A-Z0-9_]*|aws_secret_access_key ?)= ?["']?[^\s"'$<]{6}`), false},
	{"a database dump", regexp.MustCompile(`(?m)^-- (?:MySQL|MariaDB|PostgreSQL database|phpMyAdmin SQL) [dD]ump|^SQLite format 3\x00`), false},
}

// In returns why a file is likely to be a secret, or "".
func In(f File) string {
	if kind := docroot.NamedLikeASecret(f.Path); kind != "" {
		return "it is named like " + string(kind)
	}
	if f.Content == nil {
		return ""
	}
	start, _ := io.ReadAll(io.NewSectionReader(f.Content, 0, searched)) // any beginning will do
	isPage := format.IsHTML(format.Essence(f.ContentType))
	for _, sign := range signs {
		if (sign.inPages || !isPage) && sign.pattern.Match(start) {
			return "it contains " + sign.what
		}
	}
	return ""
}

var randomlyNamed = regexp.MustCompile(`[A-Za-z0-9]{20}.*\.(?:zip|tar|tgz|gz|7z|csv|xlsx?|json|xml)$`)

var mixesLettersAndDigits = regexp.MustCompile(`[A-Za-z]\d+[A-Za-z]+\d`)

// HasSecretName reports whether a file that nothing links to seems to be protected only by its name.
func HasSecretName(file string) bool {
	name := path.Base(file)
	return randomlyNamed.MatchString(name) && mixesLettersAndDigits.MatchString(name)
}
