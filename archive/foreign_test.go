package archive_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// recordOfAnyProtocol takes more fields, each ended by CRLF.
func recordOfAnyProtocol(kind, target, contentType, fields, block string) string {
	id := sha256.Sum256([]byte(kind + target + fields + block))
	return fmt.Sprintf("WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: <urn:test:%x>\r\nWARC-Date: 2006-01-01T00:00:00Z\r\nWARC-Target-URI: %s\r\n"+
		"Content-Type: %s\r\n%sContent-Length: %d\r\n\r\n%s\r\n\r\n", kind, id, target, contentType, fields, len(block), block)
}

func digestField(name, content string) string {
	return "WARC-" + name + "-Digest: " + warc.Digest(sha256.Sum256([]byte(content))) + "\r\n"
}

func TestSoundRecordsOfOtherProtocolsAreImported(t *testing.T) {
	const (
		lookup  = "20060101000000\na.test.\t300\tIN\tA\t192.0.2.1\n"
		capsule = "20 text/gemini\r\n# Hello\n"
		article = "220 1 <1@a.test>\r\nSubject: Hello\r\n\r\nText\r\n"
		stream  = "ICY 200 OK\r\nicy-name: Radio\r\n\r\nsound"
		proxied = "HTTP/1.1 200 OK\r\n\r\nfile"
	)
	tests := []struct{ name, kind, target, contentType, fields, block string }{
		{"DNS", "response", "dns:a.test", "text/dns", digestField("Payload", lookup), lookup},
		{"DNS with no digest", "response", "dns:a.test?type=AAAA", "text/dns", "", lookup},
		{"WHOIS", "response", "whois://whois.a.test/a.test", "text/plain", digestField("Block", "Domain: a.test"), "Domain: a.test"},
		{"an FTP file", "resource", "ftp://a.test/f", "application/octet-stream", digestField("Payload", "file"), "file"},
		{"FTP through an HTTP proxy", "response", "ftp://a.test/f", "application/http;msgtype=response", digestField("Payload", "file"), proxied},
		{"an FTP dialogue", "metadata", "ftp://a.test/f", "text/x-ftp-control-conversation", "", "> RETR f\r\n"},
		{"a Gemini request", "request", "gemini://a.test/", "application/gemini; msgtype=request", digestField("Payload", ""), "gemini://a.test/\r\n"},
		{"a Gemini response", "response", "gemini://a.test/", "application/gemini; msgtype=response", digestField("Payload", "# Hello\n"), capsule},
		{"a Gemini response that is all payload", "response", "gemini://a.test/", "application/gemini", digestField("Payload", capsule), capsule},
		{"a protocol with a payload of its own", "response", "nntp://a.test/1", "message/news", digestField("Payload", "Text\r\n"), article},
		{"a scheme that only begins like HTTP", "response", "httpu://a.test/", "text/plain", digestField("Payload", proxied), proxied},
		{"SHOUTcast at an HTTP URL", "response", "http://a.test/radio", "application/http;msgtype=response", digestField("Payload", "sound"), stream},
		{"another protocol at an HTTP URL", "response", "http://a.test/rtsp", "application/x-rtsp-tunnelled", digestField("Payload", "sound"), "$\x00\x00\x05sound"},
		{"HTTP/0.9", "response", "http://a.test/old", "text/html", digestField("Payload", "<p>Old"), "<p>Old"},
		{"a WebSocket", "response", "wss://a.test/", "application/http;msgtype=response", digestField("Payload", "frames"), "HTTP/1.1 101 Switching Protocols\r\n\r\nframes"},
		{"a revisit", "revisit", "gemini://a.test/", "application/gemini", "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest\r\n" + digestField("Payload", "x"), ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			a := archivetest.New(t)
			found, damage, err := importText(t, a, recordOfAnyProtocol(tt.kind, tt.target, tt.contentType, tt.fields, tt.block))
			if err != nil || damage != nil || found.Records != 1 {
				t.Errorf("imported %+v with damage %v, error %v; want the record kept", found, damage, err)
			}
			if damage, _ := verify(t, a.Dir()); damage != nil {
				t.Errorf("verify: %+v", damage)
			}
		})
	}
}

func TestDamageIsFoundInRecordsOfOtherProtocols(t *testing.T) {
	const http = "application/http;msgtype=response"
	tests := []struct{ name, kind, target, contentType, fields, block string }{
		{"any block", "response", "nntp://a.test/1", "message/news", digestField("Block", "sound"), "spoilt"},
		{"a resource", "resource", "sftp://a.test/f", "text/plain", digestField("Payload", "sound"), "spoilt"},
		{"a DNS payload", "response", "dns:a.test", "text/dns", digestField("Payload", "sound"), "spoilt"},
		{"a Gemini payload", "response", "gemini://a.test/", "application/gemini", digestField("Payload", "sound"), "20 text/plain\r\nspoilt"},
		{"an HTTP payload", "response", "http://a.test/x", "text/plain", digestField("Payload", "sound"), "HTTP/1.1 200 OK\r\n\r\nspoilt"},
		{"an HTTP status line", "response", "http://a.test/x", http, digestField("Payload", "sound"), "\x00\x00\x00\x00\x00\x00spoilt"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			file := archivetest.WARC(archivetest.Page{URL: "http://a.test/"}) + recordOfAnyProtocol(tt.kind, tt.target, tt.contentType, tt.fields, tt.block)
			found, damage, err := importText(t, archivetest.New(t), file)
			if err != nil || found.Records != 1 || len(damage) != 1 || !strings.Contains(damage[0].Reason, "digest") {
				t.Errorf("imported %+v with damage %v, error %v; want the second record refused for its digest", found, damage, err)
			}
		})
	}
}

func TestARevisitFindsAnOriginalWithAnotherKindOfDigest(t *testing.T) {
	const missing = "error: http://b.test/ is a revisit, and the record that holds its bytes is not in the archive; import the file that has it"
	same := archivetest.Page{URL: "http://a.test/", Body: "same"}
	tests := []struct {
		name, date string
		originals  []archivetest.Page
		want       string
	}{
		{"its second", "2005-01-01T00:00:00Z", []archivetest.Page{same}, "same"},
		{"a more precise date", "2005-01-01T00:00:00.250Z", []archivetest.Page{same}, "same"},
		{"after a redirect of the same key and second", "2005-01-01T00:00:00Z", []archivetest.Page{{URL: "http://www.a.test/", Status: 301, Body: "moved"}, same}, "same"},
		{"another date", "2005-01-01T00:00:01Z", []archivetest.Page{same}, missing},
		{"only another URL of the same key", "2005-01-01T00:00:00Z", []archivetest.Page{{URL: "http://www.a.test/", Body: "other"}}, missing},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			fields := "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest\r\n" + digestField("Payload", "same") +
				"WARC-Refers-To-Target-URI: http://a.test/\r\nWARC-Refers-To-Date: " + tt.date + "\r\n"
			a := archivetest.New(t, tt.originals...)
			_, _, err := importText(t, a, recordOfAnyProtocol("revisit", "http://b.test/", "application/http;msgtype=response", fields, "HTTP/1.1 200 OK\r\n\r\n"))
			testkit.Must(t, err)
			if got := archivetest.Contents(t, a)["20060101000000 http://b.test/"]; got != tt.want {
				t.Errorf("the revisit has %q, want %q", got, tt.want)
			}
		})
	}
}
