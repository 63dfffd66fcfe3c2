package weburl

import (
	"fmt"
	"strings"
)

// ParseSite reads a host, a suffix such as govt.nz, an address, or the URL of a front page.
func ParseSite(text string) (string, error) {
	name := strings.TrimLeft(strings.TrimSpace(text), "*.")
	if !strings.Contains(name, "://") {
		if IsAddress(name) {
			return name, nil
		}
		name = "http://" + name
	}
	u, err := Parse(name)
	switch {
	case err != nil || strings.ContainsAny(u.Host, "*,;") || strings.Trim(text, "0123456789") == "":
		return "", fmt.Errorf("%q is not a site; write it like example.org", text)
	case u.Path != "/" || u.RawQuery != "":
		return "", fmt.Errorf("%q is only a part of a site; write %s for all of it, or use a pattern", text, u.Hostname())
	}
	host := strings.TrimSuffix(u.Hostname(), ".")
	if bare, found := strings.CutPrefix(host, "www."); found && Domain(host) != host {
		return bare, nil
	}
	return host, nil
}
