package builtin_test

import (
	"strings"
	"testing"

	"github.com/pdfcpu/pdfcpu/pkg/api"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// encrypted has pdfcpu write a file anew, with object streams.
func encrypted(t *testing.T, content, password string, useAES bool, keyBits int) string {
	t.Helper()
	config := model.NewStatelessConfiguration()
	config.UserPW, config.OwnerPW = password, "owner"
	config.EncryptUsingAES, config.EncryptKeyLength = useAES, keyBits
	var out strings.Builder
	testkit.Must(t, api.Encrypt(t.Context(), strings.NewReader(content), &out, config))
	return out.String()
}

func TestPDFsAreReadHoweverTheyAreStored(t *testing.T) {
	plain := ownFiles(t)[format.PDF]
	withoutTable, _, _ := strings.Cut(plain, "xref\n")
	for _, tt := range []struct{ name, content, title, pages, valid string }{
		{"RC4 of 40 bits", encrypted(t, plain, "", false, 40), "Café", "1", "true"},
		{"RC4 of 128 bits", encrypted(t, plain, "", false, 128), "Café", "1", "true"},
		{"AES of 128 bits", encrypted(t, plain, "", true, 128), "Café", "1", "true"},
		{"AES of 256 bits", encrypted(t, plain, "", true, 256), "Café", "1", "true"},
		{"with a password", encrypted(t, plain, "secret", true, 256), "error: the PDF needs a password", "error: the PDF needs a password", "true"},
		{"with a table that counts from 1", strings.Replace(plain, "xref\n0 6", "xref\n1 6", 1), "Café", "1", "true"},
		{"with a table that states too few entries", strings.Replace(plain, "xref\n0 6", "xref\n0 4", 1), "Café", "1", "true"},
		{"with every offset wrong", strings.Replace(plain, "\n", "\n%shifted\n", 1), "Café", "1", "false"},
		{"without table or trailer", withoutTable, "", "1", "false"},
	} {
		properties := describe(t, "properties", tt.content, format.PDF)
		if properties.at("title") != tt.title || properties.at("pages") != tt.pages {
			t.Errorf("%s: %s, want title %q and pages %q", tt.name, properties, tt.title, tt.pages)
		}
		if got := describe(t, "validate", tt.content, format.PDF); got.at("valid") != tt.valid {
			t.Errorf("%s: %s, want valid=%s", tt.name, got, tt.valid)
		}
	}
}

func TestAPDFsOffsetsCountFromItsHeader(t *testing.T) {
	if got := describe(t, "validate", "junk\n"+ownFiles(t)[format.PDF], format.PDF); got.at("valid") != "true" {
		t.Errorf("after a line of other text: %s", got)
	}
}

// The fixture is from cjpeg -progressive -restart 2, and has every kind of scan.
func TestAProgressiveJPEGIsFollowedThroughEveryScan(t *testing.T) {
	sound := testkit.ReadFile(t, "testdata", "progressive.jpg")
	if got := describe(t, "validate", sound, format.JPEG); got.at("valid") != "true" || !strings.Contains(got.at("checked"), "decodes") {
		t.Errorf("the sound file: %s", got)
	}
	scans := strings.Split(sound, "\xFF\xDA")
	for i := 1; i < len(scans); i++ {
		// The data before the scan's first restart marker loses its last byte.
		end := len(strings.Join(scans[:i], "\xFF\xDA")) + 2 + strings.Index(scans[i], "\xFF\xD0")
		if got := describe(t, "validate", sound[:end-1]+sound[end:], format.JPEG); got.at("wellFormed") != "false" {
			t.Errorf("without a byte of scan %d: %s", i, got)
		}
	}
}
