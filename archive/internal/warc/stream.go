package warc

import (
	"bufio"
	"fmt"
	"io"
	"net/textproto"

	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"
)

// Stream opens the record with which r begins. Unlike a Reader it checks no
// digest, and so reads no more than its caller does.
func Stream(r io.Reader) (fields *gowarc.WarcFields, block io.Reader, err error) {
	member, err := gzip.NewReader(r)
	if err != nil {
		return nil, nil, err
	}
	member.Multistream(false)
	in := textproto.NewReader(bufio.NewReader(member))
	if version, err := in.ReadLine(); err != nil {
		return nil, nil, err
	} else if version != gowarc.V1_1.String() && version != gowarc.V1_0.String() {
		return nil, nil, fmt.Errorf("%.20q does not begin a WARC record", version)
	}
	header, err := in.ReadMIMEHeader()
	if err != nil {
		return nil, nil, err
	}
	fields = &gowarc.WarcFields{}
	for name, values := range header {
		fields.Add(name, values[0])
	}
	length, err := fields.GetInt64(gowarc.ContentLength)
	return fields, io.LimitReader(in.R, length), err
}
