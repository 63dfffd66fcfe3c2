// Package crate writes and reads the record formats of a Sheaf endpoint.
//
// A CRATE is an MPEG-21 DIDL Item that holds a web resource, by value or by
// reference, after descriptors that say what it is. The resource streams
// through [Item.WriteInline] and [Read] and is never held whole. Neither checks
// it against its [Fixity]: the caller has the bytes, and must.
package crate

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"time"

	"github.com/beevik/etree"
)

// The metadataPrefix of each format.
const (
	PrefixDC       = "oai_dc"        // [DublinCore]
	PrefixHeaders  = "http_header"   // [Headers]
	PrefixDIDL     = "oai_didl"      // an [Item] by value, without plugins' output
	PrefixCrate    = "oai_crate"     // an [Item] by value
	PrefixCrateRef = "oai_crate_ref" // an [Item] by reference
	PrefixPREMIS   = "premis"        // [PREMIS]
)

// Namespaces, and where the schemas of those that are not ours are published.
const (
	Namespace       = "urn:sheaf:crate:1"
	NamespaceDIDL   = "urn:mpeg:mpeg21:2002:02-DIDL-NS"
	NamespaceDC     = "http://www.openarchives.org/OAI/2.0/oai_dc/"
	NamespacePREMIS = "http://www.loc.gov/premis/v3"

	SchemaPREMIS = "http://www.loc.gov/standards/premis/v3/premis.xsd"
	SchemaDIDL   = "http://standards.iso.org/ittf/PubliclyAvailableStandards/MPEG-21_schema_files/did/didl.xsd"
	SchemaDC     = "http://www.openarchives.org/OAI/2.0/oai_dc.xsd"

	namespaceDII = "urn:mpeg:mpeg21:2002:01-DII-NS"
	namespaceXSI = "http://www.w3.org/2001/XMLSchema-instance"
)

//go:embed crate.xsd
var schema string

// Schema returns the XSD of [Namespace].
func Schema() string { return schema }

// Item is all of a CRATE but the resource's bytes.
type Item struct {
	// Identifier is the resource's URL.
	Identifier string
	MIMEType   string
	// Ref is where the resource can be fetched, if it is not inline.
	Ref string
	// Headers and Fixity may be absent from a DIDL made by other software.
	Headers *Headers
	Fixity  *Fixity
	// Volatile says that the resource differs on every request, so that Fixity
	// holds for the bytes of this item alone.
	Volatile bool
	Plugins  []PluginResult
}

// Fixity identifies a resource's bytes.
type Fixity struct {
	Length int64
	SHA256 [sha256.Size]byte
}

// Check returns an error that says how actual differs from f.
func (f Fixity) Check(actual Fixity) error {
	switch {
	case actual.Length != f.Length:
		return fmt.Errorf("%d bytes arrived, but the record describes %d", actual.Length, f.Length)
	case actual.SHA256 != f.SHA256:
		return fmt.Errorf("the bytes have SHA-256 %x, but the record says %x", actual.SHA256, f.SHA256)
	}
	return nil
}

// PluginResult is what one metadata plugin said about the resource.
type PluginResult struct {
	Name      string
	Version   string
	Generated time.Time
	// The content is Text, or XML if that is not nil. If the plugin failed,
	// there is an Error instead.
	Text  string
	XML   *etree.Element
	Error string
	// Markup is written in place of XML, unchecked, so it must be one
	// well-formed element. It spares a writer who has it the parsing.
	Markup []byte
}
