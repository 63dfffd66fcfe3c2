package document

import (
	"io"
	"strconv"
	"time"
)

// The GUIDs of ASF's header objects, as they are stored.
const (
	asfFile     = "\xA1\xDC\xAB\x8C\x47\xA9\xCF\x11\x8E\xE4\x00\xC0\x0C\x20\x53\x65"
	asfStream   = "\x91\x07\xDC\xB7\xB7\xA9\xCF\x11\x8E\xE6\x00\xC0\x0C\x20\x53\x65"
	asfVideo    = "\xC0\xEF\x19\xBC\x4D\x5B\xCF\x11\xA8\xFD\x00\x80\x5F\x5C\x44\x2B"
	asfContent  = "\x33\x26\xB2\x75\x8E\x66\xCF\x11\xA6\xD9\x00\xAA\x00\x62\xCE\x6C"
	asfExtended = "\x40\xA4\xD0\xD2\x07\xE3\xD2\x11\x97\xF0\x00\xA0\xC9\x5E\xA8\x50"
)

func (p *Properties) readASF(content *io.SectionReader) error {
	start := make(fields, 30)
	if _, err := io.ReadFull(content, start); err != nil || start.number(16, 8) < 30 || start.number(16, 8) > uint64(content.Size()) {
		return errCutOff
	}
	objects := make(fields, min(start.number(16, 8)-30, maxMember))
	if _, err := io.ReadFull(content, objects); err != nil {
		return err
	}
	for ; len(objects) >= 24 && objects.number(16, 8) >= 24; objects = objects.from(objects.number(16, 8)) {
		body := objects.slice(24, objects.number(16, 8)-24)
		switch string(objects[:16]) {
		case asfFile:
			// The play duration includes the time for buffering.
			p.Created = fileTime(body.number(24, 8))
			p.Duration = max(0, time.Duration(body.number(40, 8))*100-time.Duration(body.number(56, 8))*time.Millisecond)
		case asfStream:
			if string(body.slice(0, 16)) == asfVideo {
				p.Width, p.Height = strconv.FormatUint(body.number(54, 4), 10), strconv.FormatUint(body.number(58, 4), 10)
			}
		case asfContent:
			texts := body.from(10)
			for i, name := range []string{"title", "creator", "rights", "description"} {
				length := body.number(2*uint64(i), 2)
				p.set(name, fromUTF16(texts.slice(0, length)))
				texts = texts.from(length)
			}
		case asfExtended:
			p.readASFAttributes(body.from(2))
		}
	}
	return nil
}

func (p *Properties) readASFAttributes(rest fields) {
	names := map[string]string{"WM/ToolName": "Application", "WM/EncodingSettings": "Producer", "WM/Year": "created", "WM/Language": "language"}
	for count := 0; len(rest) > 0 && count < 1000; count++ {
		name := rest.slice(2, rest.number(0, 2))
		rest = rest.from(2 + uint64(len(name)))
		value := rest.slice(4, rest.number(2, 2))
		if isText := rest.number(0, 2) == 0; isText {
			p.set(names[fromUTF16(name)], fromUTF16(value))
		}
		rest = rest.from(4 + uint64(len(value)))
	}
}
