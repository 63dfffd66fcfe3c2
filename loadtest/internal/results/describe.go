package results

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
)

func (m Machine) String() string {
	text := fmt.Sprintf("%d cores of %s, %s", m.Cores, cmp.Or(m.CPU, "an unknown processor"), m.System)
	if m.Memory > 0 {
		text += ", " + bytesize.Format(m.Memory)
	}
	return text
}

func (s Site) String() string {
	return fmt.Sprintf("%s (%s files, %s)", cmp.Or(s.Path, "the paper's site"), humanize.Comma(int64(s.Files)), bytesize.Format(s.Bytes))
}

func (c Capacity) String() string {
	text := humanize.Comma(int64(c.Rate)) + " requests a second"
	switch {
	case len(c.Trials) == 0:
		return text + ", as given"
	case c.GeneratorLimited:
		return text + ". The load generator, which shares the machine, was the limit, so the server alone could handle more"
	}
	return text + ", the most at which 90% were answered within 16 ms"
}

// VersionList returns the versions on one line.
func (r *Results) VersionList() string {
	var versions []string
	for _, v := range r.Versions {
		versions = append(versions, v.Name+" "+v.Version)
	}
	return strings.Join(versions, ", ")
}
