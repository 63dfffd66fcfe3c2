package warc

import (
	"bufio"
	"io"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

// URL, address, date, type and length. Version 2 has five more fields before the
// length, and in practice URLs and types have spaces.
var arcLine = regexp.MustCompile(`^([a-zA-Z][\w+.-]*:\S.*?) (\S*) (\d{12,17}) (?:(\S*).*? )?(\d{1,18})\r?\n$`)

func arcLength(line []string) int64 {
	length, _ := strconv.ParseInt(line[5], 10, 64) // it is up to 18 digits
	return length
}

func hasStatusLine(block *io.SectionReader) bool {
	start := io.NewSectionReader(block, 0, httpmsg.MinBuffer)
	head, _ := httpmsg.ReadHead(bufio.NewReaderSize(start, httpmsg.MinBuffer)) // writing the record meets the same error
	return !head.Oddities.Has(httpmsg.NoStatusLine)
}

// fromARC makes the WARC record that says the same. Its id follows from its
// content, so a second conversion is known for the same record.
func fromARC(line []string, block *io.SectionReader) Record {
	address, server, mime := line[1], line[2], line[4]
	date, err := time.Parse("20060102150405", (line[3] + "00")[:14])
	kind := gowarc.Resource
	if strings.HasPrefix(address, "filedesc:") {
		kind, address = gowarc.Warcinfo, ""
	} else if hasStatusLine(block) {
		kind, mime = gowarc.Response, "application/http;msgtype=response"
	}
	r := New(kind, date, block)
	if err != nil {
		r.Fields.Delete(gowarc.WarcDate)
	}
	r.Set(gowarc.WarcTargetURI, strings.ReplaceAll(address, " ", "%20"))
	r.Set(gowarc.ContentType, mime)
	digest, _, _ := DigestOf(r.Open()) // writing the record meets the same error
	r.Set(gowarc.WarcBlockDigest, digest)
	r.Fields.SetId(gowarc.WarcRecordID, uuid.NewSHA1(uuid.NameSpaceURL, []byte(line[0]+digest)).URN())
	if kind != gowarc.Warcinfo {
		r.Set(gowarc.WarcPayloadDigest, SHA1Of(ReadResponse(r.Fields, r.Open()).Body))
		if ip, err := netip.ParseAddr(server); err == nil && !ip.IsUnspecified() {
			r.Set(gowarc.WarcIPAddress, server)
		}
	}
	return r
}
