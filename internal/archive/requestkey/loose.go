// Package requestkey says which requests are the same, or nearly so.
//
// [EncodeBody] gives a body the form that it has in the keys of CDX files. [Loose]
// is a key without what a page makes up anew each time it runs: session ids, cache
// busters and the names of JSONP callbacks.
//
// The capture index stores both. A change to their rules needs a migration that
// sets warcs.lacks_keys.
package requestkey

import (
	"crypto/sha256"
	"encoding/binary"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/web/sessionid"
)

const (
	// Unix times from 2001 to 2065, and what Math.random returns.
	seconds      = `[12]\d{9}`
	milliseconds = `[12]\d{12}`
	fraction     = `0\.\d{6,}`
)

var (
	// A name that also has other uses counts only with a value that looks made up.
	// On a forum, t=1234 is a topic.
	cacheBuster = regexp.MustCompile(`(?i)^(?:` +
		`(?:_|__|_?cb|_dc|_?rnd|_?rand|_?no_?cache|bust|cache[_-]?bust(?:er)?|(?:dojo\.|request\.)?preventcache)=.*|` +
		`(?:_t|_ts|t|random)=(?:` + seconds + `|` + milliseconds + `|` + fraction + `)|` +
		`(?:_?r|ts|timestamp)=(?:` + milliseconds + `|` + fraction + `)|` +
		`(?:` + seconds + `|` + milliseconds + `|` + fraction + `)=?)$`)
	// A version counts only on an asset. In /watch?v=abc it names the video.
	version = regexp.MustCompile(`(?i)^(?:_?v|ver|version|rev)=`)
	asset   = regexp.MustCompile(`(?i)\.(?:css|m?js|map|png|jpe?g|gif|webp|avif|svg|ico|woff2?|[ot]tf|eot|wasm)$`)

	callback = regexp.MustCompile(`^((?i:_?callback|jsonp|jsonp?_?callback|cb))=([A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*)$`)
)

// WithoutSession returns a URL less its session ids.
func WithoutSession(u *url.URL) *url.URL {
	bare := *u
	if path, name := sessionid.CutFromPath(u.Path); name != "" {
		bare.Path = path
		bare.RawPath, _ = sessionid.CutFromPath(u.RawPath)
	}
	bare.RawQuery, _ = sessionid.CutFromQuery(u.RawQuery)
	return &bare
}

// LooseURL returns a URL less its session ids and cache busters. A callback loses only
// its value, since without the parameter a server answers JSON and not a script.
func LooseURL(u *url.URL) *url.URL {
	loose := WithoutSession(u)
	if loose.RawQuery == "" {
		return loose
	}
	isAsset := asset.MatchString(loose.Path)
	var kept []string
	for parameter := range strings.SplitSeq(loose.RawQuery, "&") {
		if cacheBuster.MatchString(parameter) || isAsset && version.MatchString(parameter) {
			continue
		}
		if name, function := cutCallback(parameter); function != "" {
			parameter = name + "="
		}
		kept = append(kept, parameter)
	}
	loose.RawQuery = strings.Join(kept, "&")
	return loose
}

// Callback returns the JSONP function that a URL names, if that is a plain
// identifier or several joined by dots.
func Callback(u *url.URL) string {
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		if _, function := cutCallback(parameter); function != "" {
			return function
		}
	}
	return ""
}

func cutCallback(parameter string) (name, function string) {
	match := callback.FindStringSubmatch(strings.ReplaceAll(parameter, "%24", "$"))
	if match == nil {
		return "", ""
	}
	return match[1], match[2]
}

// A LooseKey is the same for requests that may stand in for each other. It is a
// hash of a SURT key, so the URLs of what it finds must still be compared.
type LooseKey int64

// Loose returns the key of a request. body is the result of [LooseBody].
func Loose(method string, u *url.URL, body string) LooseKey {
	sum := sha256.Sum256([]byte(method + " " + surt.Key(LooseURL(u).String()) + " " + body))
	return LooseKey(binary.BigEndian.Uint64(sum[:]) | 1)
}

// LooseToStore is Loose, but 0 for a GET that has nothing to leave out. That is
// nearly every request, and its own SURT key finds it.
func LooseToStore(method, address, body string) LooseKey {
	isPlain := method == http.MethodGet && body == ""
	if isPlain && !strings.ContainsAny(address, "?;(%") {
		return 0
	}
	u, err := url.Parse(address)
	if err != nil {
		// Browsers send a % that begins no escape.
		u, err = url.Parse(strings.ReplaceAll(address, "%", "%25"))
	}
	if err != nil || isPlain && *LooseURL(u) == *u {
		return 0
	}
	return Loose(method, u, body)
}
