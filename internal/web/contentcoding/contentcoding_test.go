package contentcoding_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
)

func TestGzipEndsWithItsLastMember(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := io.WriteString(zip, "page")
	testkit.Must(t, err)
	testkit.Must(t, zip.Close())
	member := packed.String()

	tests := []struct {
		name, body, want string
		isBroken         bool
	}{
		{"one member", member, "page", false},
		{"two members", member + member, "pagepage", false},
		{"a line end after it", member + "\n", "page", false},
		{"a comment after it", member + "<!-- served from the cache -->", "page", false},
		{"cut off", member[:len(member)-4], "page", true},
	}
	for _, tt := range tests {
		decoded, err := contentcoding.Decode(strings.NewReader(tt.body), []string{"gzip"})
		testkit.Must(t, err)
		got, err := io.ReadAll(decoded)
		if string(got) != tt.want || (err != nil) != tt.isBroken {
			t.Errorf("%s: got %q, %v; want %q", tt.name, got, err, tt.want)
		}
	}
}
