package oaipmh

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// ErrNotOAI means that a reply is something else, such as an HTML error page.
var ErrNotOAI = errors.New("the reply is not OAI-PMH")

// PageInfo is what a reply says beside its items.
type PageInfo struct {
	ResponseDate time.Time // zero if the server gives no valid one
	Token        string    // empty on the last page
	ListSize     int       // 0 if the server does not say
}

// Received is a record as it arrives from a server.
type Received struct {
	Header
	// Metadata reads one XML element as the server wrote it, with the
	// namespace declarations that it inherited. It is empty if the record has
	// none, and is not checked for being well-formed.
	Metadata io.Reader
	// Fault, if not nil, says that the header has no valid datestamp, which is then zero.
	Fault error

	reply *decoder
	depth int // of the record element; 0 once it has been left
	about [][]byte
	err   error
}

// About skips what is left of the metadata and returns the record's about
// elements. A nil error also shows that the record arrived whole.
func (r *Received) About() ([][]byte, error) {
	depth := r.depth
	if r.depth = 0; depth == 0 {
		return r.about, r.err
	}
	if _, r.err = io.Copy(io.Discard, r.Metadata); r.err != nil || len(r.reply.open) < depth {
		return r.about, r.err
	}
	if r.err = r.reply.leaveTo(depth); r.err != nil {
		return nil, r.err
	}
	r.err = r.reply.children(func(name string) error {
		if name == "about" {
			return r.reply.appendFragment(&r.about)
		}
		return nil
	})
	return r.about, r.err
}

// readReply calls item inside each child of the verb's element.
func readReply(body io.Reader, v verb, item func(d *decoder, name string) error) (PageInfo, error) {
	var info PageInfo
	d := newDecoder(body)
	if err := d.enterRoot(); err != nil {
		return info, err
	}
	var refusals []error
	answered := false
	err := d.children(func(name string) error {
		switch name {
		case "responseDate":
			return d.date(&info.ResponseDate)
		case "error":
			refusal := &Error{Code: Code(d.attribute("code"))}
			refusals = append(refusals, refusal)
			return d.text(&refusal.Message)
		case string(v):
			answered = true
			return d.children(func(name string) error {
				if name != "resumptionToken" {
					return item(d, name)
				}
				info.ListSize, _ = strconv.Atoi(d.attribute("completeListSize")) // only a hint
				return d.text(&info.Token)
			})
		}
		return nil
	})
	switch {
	case err != nil:
		return info, err
	case len(refusals) > 0:
		return info, errors.Join(refusals...)
	case !answered:
		return info, fmt.Errorf("the reply holds neither %s nor an error", v)
	}
	// Reading to the end checks a compressed reply's checksum.
	_, err = io.Copy(io.Discard, io.LimitReader(d.in, maxEnvelopeText))
	if errors.Is(err, gzip.ErrHeader) { // something was printed after the compressed reply
		return info, nil
	}
	return info, err
}

// date leaves the zero time for what is no date.
func (d *decoder) date(into *time.Time) error {
	var text string
	err := d.text(&text)
	*into, _ = parseReplyTime(text)
	return err
}

func (d *decoder) identityField(id *Identity, name string) error {
	switch name {
	case "repositoryName":
		return d.text(&id.Name)
	case "baseURL":
		return d.text(&id.BaseURL)
	case "adminEmail":
		return d.appendText(&id.AdminEmails)
	case "earliestDatestamp":
		return d.date(&id.Earliest)
	case "deletedRecord":
		return d.text((*string)(&id.Deletions))
	case "granularity":
		return d.text((*string)(&id.Granularity))
	case "compression":
		return d.appendText(&id.Compressions)
	case "description":
		return d.appendFragment(&id.Descriptions)
	}
	return nil
}

func (d *decoder) format() (f Format, err error) {
	err = d.children(func(name string) error {
		switch name {
		case "metadataPrefix":
			return d.text(&f.Prefix)
		case "schema":
			return d.text(&f.Schema)
		case "metadataNamespace":
			return d.text(&f.Namespace)
		}
		return nil
	})
	return f, err
}

func (d *decoder) set() (s Set, err error) {
	err = d.children(func(name string) error {
		switch name {
		case "setSpec":
			return d.text(&s.Spec)
		case "setName":
			return d.text(&s.Name)
		case "setDescription":
			return d.appendFragment(&s.Descriptions)
		}
		return nil
	})
	return s, err
}

func (r *Received) readHeader() error {
	d := r.reply
	r.Deleted = d.attribute("status") == "deleted"
	var datestamp string
	err := d.children(func(name string) error {
		switch name {
		case "identifier":
			return d.text(&r.Identifier)
		case "datestamp":
			return d.text(&datestamp)
		case "setSpec":
			return d.appendText(&r.Sets)
		}
		return nil
	})
	r.Datestamp, r.Fault = parseReplyTime(datestamp)
	if r.Fault != nil {
		r.Fault = fmt.Errorf("its datestamp %.40q is not a date", datestamp)
	}
	return err
}

// recordsTo returns a reader of items that passes records and bare headers to
// visit. They may lack an identifier.
func recordsTo(visit func(*Received) error) func(*decoder, string) error {
	return func(d *decoder, name string) (err error) {
		r := &Received{Metadata: strings.NewReader(""), reply: d}
		switch name {
		case "header":
			err = r.readHeader()
		case "record":
			err = r.readToMetadata()
		default:
			return nil
		}
		if err == nil {
			err = visit(r)
		}
		if err == nil {
			_, err = r.About()
		}
		return err
	}
}

func (r *Received) readToMetadata() error {
	d := r.reply
	r.depth = len(d.open)
	for {
		name, err := d.child(nil)
		switch name {
		case "":
			return err
		case "metadata":
			r.Metadata = d.fragment()
			return nil
		case "header":
			err = r.readHeader()
		case "about":
			err = d.appendFragment(&r.about)
		}
		if err != nil {
			return err
		}
		if err := d.leaveTo(r.depth); err != nil {
			return err
		}
	}
}
