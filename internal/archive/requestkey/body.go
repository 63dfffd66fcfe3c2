package requestkey

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/sessionid"
)

// MaxParsed is the size of the largest body that is parsed.
const MaxParsed = 1 << 20

const (
	formType  = "application/x-www-form-urlencoded"
	jsonType  = "application/json"
	plainType = "text/plain"
)

// A Body is what the index keeps of a request's body. It is zero if there was none.
type Body struct {
	// Digest tells apart all bodies.
	Digest string
	// Encoded is the result of EncodeBody, and Loose that of LooseBody.
	Encoded, Loose string
}

// ReadBody identifies a body that breaks off by as much as there is.
func ReadBody(contentType string, body io.Reader) Body {
	sum := sha256.New()
	start, _ := io.ReadAll(io.LimitReader(io.TeeReader(body, sum), MaxParsed))
	if len(start) == 0 {
		return Body{}
	}
	unparsed, _ := io.Copy(sum, body)
	result := Body{Digest: warc.Digest([sha256.Size]byte(sum.Sum(nil))), Encoded: EncodeBody(contentType, start)}
	if unparsed > 0 {
		result.Loose = result.Digest
	} else {
		result.Loose = LooseBody(contentType, start)
	}
	return result
}

// LooseBody returns the digest of a body less its cache busters, or of a multipart
// form less its boundary. Unlike EncodeBody it keeps letter case and nesting.
func LooseBody(contentType string, body []byte) string {
	switch {
	case IsMultipart(contentType):
		body = withoutBoundary(contentType, body)
	case json.Valid(body): // scripts send it under any type
		body = looseJSON(body)
	case format.Essence(contentType) == formType:
		body = looseForm(body)
	}
	return warc.Digest(sha256.Sum256(body))
}

// IsMultipart reports whether a body of some type has a boundary, which a browser
// makes up for each request.
func IsMultipart(contentType string) bool {
	return strings.HasPrefix(format.Essence(contentType), "multipart/")
}

func looseForm(body []byte) []byte {
	form, _ := sessionid.CutFromQuery(string(body))
	fields := slices.DeleteFunc(strings.Split(form, "&"), func(field string) bool {
		return strings.Contains(field, "=") && cacheBuster.MatchString(field) // a bare number may be all that is sent
	})
	return []byte(strings.Join(fields, "&"))
}

// looseJSON looks only at the outermost object. A time further in is an argument.
func looseJSON(body []byte) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(body, &members) != nil {
		return body
	}
	maps.DeleteFunc(members, func(name string, value json.RawMessage) bool {
		isScalar := value[0] != '{' && value[0] != '['
		return isScalar && cacheBuster.MatchString(name+"="+strings.Trim(string(value), `"`))
	})
	loose, _ := json.Marshal(members) // they have just been parsed
	return loose
}

func withoutBoundary(contentType string, body []byte) []byte {
	parts, err := partsOf(contentType, body)
	if err != nil {
		return body
	}
	var out []byte
	for _, p := range parts {
		out = fmt.Appendf(out, "%q %q %d %s", p.name, p.filename, len(p.content), p.content)
	}
	return out
}

// A part is a field of a multipart form.
type part struct {
	name, filename string
	content        []byte
}

func partsOf(contentType string, body []byte) ([]part, error) {
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, err
	}
	reader := multipart.NewReader(bytes.NewReader(body), parameters["boundary"])
	var parts []part
	for {
		next, err := reader.NextRawPart()
		if errors.Is(err, io.EOF) && len(parts) > 0 {
			return parts, nil
		}
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(next)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part{next.FormName(), next.FileName(), content})
	}
}
