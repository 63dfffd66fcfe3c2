package requestkey

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// pywb cuts an encoded body off here.
const maxEncoded = 4096

// CDX returns the key of a request in a CDX file, by the IIPC's guideline "CDX for
// non-GET requests". encodedBody is the result of [EncodeBody].
func CDX(method, address, encodedBody string) string {
	if method == http.MethodGet {
		return surt.Key(address)
	}
	parameters := "__wb_method=" + method
	if encodedBody != "" {
		parameters += "&" + encodedBody
	}
	return surt.KeyWith(address, parameters)
}

// EncodeBody returns a body as the parameters of a query.
func EncodeBody(contentType string, body []byte) string {
	encoded := encodeByType(contentType, body)
	return encoded[:min(len(encoded), maxEncoded)]
}

func encodeByType(contentType string, body []byte) string {
	essence := format.Essence(contentType)
	switch {
	case essence == formType && utf8.Valid(body):
		return encodeForm(string(body))
	case essence == jsonType, essence == plainType && json.Valid(body):
		return encodeJSON(body)
	case IsMultipart(contentType):
		return encodeMultipart(contentType, body)
	}
	return encodeBinary(body)
}

func encodeBinary(body []byte) string {
	return "__wb_post_data=" + base64.StdEncoding.EncodeToString(body[:min(len(body), maxEncoded)])
}

func encodeForm(form string) string {
	fields := strings.Split(form, "&")
	for i, field := range fields {
		name, value, hasValue := strings.Cut(field, "=")
		fields[i] = escapeAgain(name)
		if hasValue {
			fields[i] += "=" + escapeAgain(value)
		}
	}
	return strings.Join(fields, "&")
}

func escapeAgain(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		text = plain
	}
	return url.QueryEscape(text)
}

func encodeMultipart(contentType string, body []byte) string {
	parts, err := partsOf(contentType, body)
	if err != nil {
		return encodeBinary(body)
	}
	var fields []string
	for _, p := range parts {
		fields = append(fields, url.QueryEscape(p.name)+"="+url.QueryEscape(string(p.content)))
	}
	return strings.Join(fields, "&")
}

// encodeJSON returns as much as could be parsed.
func encodeJSON(body []byte) string {
	f := flattener{decoder: json.NewDecoder(bytes.NewReader(body)), counts: map[string]int{}}
	f.decoder.UseNumber()
	f.value("", 0)
	return strings.TrimPrefix(f.out.String(), "&")
}

// A flattener lists the scalars of a JSON text, each under the name of its member.
type flattener struct {
	decoder *json.Decoder
	counts  map[string]int
	out     strings.Builder
}

// value reads one value, and reports whether to go on.
func (f *flattener) value(name string, depth int) bool {
	const maxDepth = 200
	token, err := f.decoder.Token()
	if err != nil || depth > maxDepth || f.out.Len() > maxEncoded {
		return false
	}
	opening, isNested := token.(json.Delim)
	if !isNested {
		f.scalar(name, token)
		return true
	}
	for f.decoder.More() {
		if opening == '{' {
			member, _ := f.decoder.Token() // an error comes again with the value
			name, _ = member.(string)
		}
		if !f.value(name, depth+1) {
			return false
		}
	}
	_, err = f.decoder.Token() // the closing bracket
	return err == nil
}

func (f *flattener) scalar(name string, token json.Token) {
	f.counts[name]++
	if count := f.counts[name]; count > 1 {
		name = fmt.Sprintf("%s.%d_", name, count)
	}
	// The guideline spells these three as Python does.
	switch token {
	case true:
		token = "True"
	case false:
		token = "False"
	case nil:
		token = "None"
	}
	fmt.Fprintf(&f.out, "&%s=%s", url.QueryEscape(name), url.QueryEscape(fmt.Sprint(token)))
}
