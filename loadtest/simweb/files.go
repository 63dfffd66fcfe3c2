package simweb

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
)

// WriteFiles gives dir what a national library would have, and replaces nothing:
//
//	TLD.zone, domains.txt    the registry's names, some of them dead
//	countries.mmdb           a GeoIP database
//	hosts.txt                the hosts that an earlier crawl found
//	government.txt, large.txt, excluded.txt, news.txt, civic.txt, election.txt
//	sample.txt               URLs by which to judge coverage
func (w *Web) WriteFiles(dir string) error {
	nation := w.config.Nation
	if nation == nil {
		return errors.New("only a nation has files to write")
	}
	countries, err := w.countries()
	if err != nil {
		return err
	}
	files := w.lists()
	files[nation.TLD+".zone"], files["domains.txt"], files["countries.mmdb"] = w.zoneFile(), []byte(strings.Join(w.zone, "\n")+"\n"), countries
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, content := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists; name a new folder for the nation's files", filepath.Join(dir, name))
		} else if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (w *Web) zoneFile() []byte {
	tld := w.config.Nation.TLD
	zone := fmt.Appendf(nil, "$ORIGIN %s.\n$TTL 1d\n@ IN SOA ns1.dns hostmaster.dns (\n\t1 ; serial\n\t900 300 604800 3600 )\n\tIN NS ns1.dns\nns1.dns IN A 127.0.0.1\n", tld)
	for _, domain := range w.zone {
		zone = fmt.Appendf(zone, "%s IN NS ns1.dns\n\tIN NS ns2.dns\n", strings.TrimSuffix(domain, "."+tld))
	}
	return zone
}

func (w *Web) lists() map[string][]byte {
	const chosen = 3
	lists, nation := map[string][]byte{}, w.config.Nation
	add := func(list, line string, fits bool) {
		if lists[list+".txt"] = append(lists[list+".txt"], ""...); fits {
			lists[list+".txt"] = append(lists[list+".txt"], line+"\n"...)
		}
	}
	plain := 0
	for i, s := range w.registered {
		front, suffixes := w.origin(s.home)+"/", nation.suffixes()
		add("hosts", s.home, true)
		add("government", front, len(suffixes) > 1 && (strings.HasSuffix(s.domain, "."+suffixes[0]) || strings.HasSuffix(s.domain, "."+suffixes[1])))
		add("large", s.home, len(s.fetched) > nation.Largest/2)
		add("excluded", s.domain, s.excluded)
		add("sample", w.origin(s.home)+s.path(len(s.fetched)/2), i%5 == 0)
		isPlain := i >= 3 && len(s.fetched) > fanOut+1 && !s.locked && !s.excluded && !s.isFaulty && s.trap == NoTrap && !s.hasFilm
		for n, list := range []string{"news", "civic", "election"} {
			add(list, front, isPlain && plain/chosen == n)
		}
		if isPlain {
			plain++
		}
	}
	return lists
}

func (w *Web) countries() ([]byte, error) {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Simulated-Country", IncludeReservedNetworks: true, Description: map[string]string{"en": "A simulated nation"}})
	if err != nil {
		return nil, err
	}
	for place, country := range map[byte]string{atHome: w.config.Nation.country(), abroad: w.foreignCountry()} {
		network := &net.IPNet{IP: net.IP{127, place, 0, 0}, Mask: net.CIDRMask(12, 32)}
		if err := tree.Insert(network, mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String(country)}}); err != nil {
			return nil, err
		}
	}
	var file bytes.Buffer
	_, err = tree.WriteTo(&file)
	return file.Bytes(), err
}

func (w *Web) foreignCountry() string {
	if w.config.Nation.country() == "US" {
		return "CA"
	}
	return "US"
}
