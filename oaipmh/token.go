package oaipmh

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strconv"
	"strings"
)

// A bookmark is all that is needed to go on with a list. It travels inside
// the resumption token, so the server keeps nothing and tokens never expire.
type bookmark struct {
	request  request // the one that began the list
	cursor   int     // items sent so far
	listSize int     // 0 if unknown
	position string  // the Repository's own
}

const (
	tokenVersion = "1"
	tokenFields  = 5
)

// token holds only URL-safe characters, since some clients do not escape it.
// The checksum catches tokens that were cut short; a forged one can ask for
// nothing that a plain request could not.
func (b bookmark) token() string {
	fields := []byte(strings.Join([]string{
		tokenVersion, b.request.encode(), strconv.Itoa(b.cursor), strconv.Itoa(b.listSize), b.position,
	}, " "))
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(fields, crc32.ChecksumIEEE(fields)))
}

// bookmarkOf returns the place at which r asks a list to start.
func bookmarkOf(r request, finest Granularity) (bookmark, error) {
	if r.token == "" {
		return bookmark{request: r}, nil
	}
	b, ok := parseToken(r.token, finest)
	if !ok || b.request.verb != r.verb {
		return b, errorf(BadResumptionToken, "this token was not issued by %s; start the list again", r.verb)
	}
	return b, nil
}

func parseToken(token string, finest Granularity) (bookmark, bool) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(token)
	end := len(raw) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(raw[end:]) != crc32.ChecksumIEEE(raw[:end]) {
		return bookmark{}, false
	}
	fields := strings.SplitN(string(raw[:end]), " ", tokenFields)
	if len(fields) != tokenFields || fields[0] != tokenVersion {
		return bookmark{}, false
	}
	first, requestErr := parseRequest(fields[1], finest)
	cursor, cursorErr := strconv.ParseUint(fields[2], 10, strconv.IntSize-2)
	size, sizeErr := strconv.ParseUint(fields[3], 10, strconv.IntSize-2)
	ok := requestErr == nil && cursorErr == nil && sizeErr == nil && first.token == "" && fields[4] != ""
	return bookmark{request: first, cursor: int(cursor), listSize: int(size), position: fields[4]}, ok
}
