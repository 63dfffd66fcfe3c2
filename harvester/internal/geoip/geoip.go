// Package geoip tells in which country an address is.
package geoip

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"

	"github.com/oschwald/maxminddb-golang/v2"
)

// A Database is an open file in MaxMind's format. It may be shared between goroutines.
type Database struct{ reader *maxminddb.Reader }

// Open takes a database of countries or of cities.
func Open(file string) (*Database, error) {
	reader, err := maxminddb.Open(file)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a GeoIP database (%w); give an unpacked .mmdb file of countries", file, err)
	}
	if !hasCountries(reader) {
		err := fmt.Errorf("%s names no countries, but is a %q database; give one of countries or cities", file, reader.Metadata.DatabaseType)
		return nil, errors.Join(err, reader.Close())
	}
	return &Database{reader}, nil
}

// hasCountries looks only at the first networks of a database.
func hasCountries(reader *maxminddb.Reader) bool {
	const maxNetworks = 10_000
	seen := 0
	for network := range reader.Networks() {
		if countryIn(network) != "" {
			return true
		}
		seen++
		if seen == maxNetworks {
			break
		}
	}
	return false
}

// Country returns an ISO code in capitals, or "" if the address is not listed.
func (d *Database) Country(address netip.Addr) string { return countryIn(d.reader.Lookup(address)) }

func countryIn(found maxminddb.Result) string {
	// Vendors other than MaxMind have the code at the top level. A missing path leaves its string empty.
	var nested, flat string
	_ = found.DecodePath(&nested, "country", "iso_code")
	_ = found.DecodePath(&flat, "country_code")
	return cmp.Or(nested, flat)
}

// Close ends any use of the database.
func (d *Database) Close() error { return d.reader.Close() }
